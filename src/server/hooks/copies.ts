// Contained code can put a link in a file's place at any moment. So a program that runs outside is given copies of
// the files that it was judged to read, in a folder that no sandbox sees.
import { constants, createWriteStream, mkdirSync, readdirSync, readlinkSync, writeFileSync } from 'node:fs'
import { open, rm, utimes } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { InterlockError } from '../../base/errors.js'
import { makePrivateFolder } from '../../containment/ticket.js'
import { isFileToGh } from '../../contracts/shell/gh.js'
import { thisMachine } from './machine.js'

const MAX_FILES = 10_000
/** The flag with which macOS follows no link in any part of a path. */
const O_NOFOLLOW_ANY = 0x20000000
const IS_LINUX = process.platform === 'linux'
/** Where a path can begin in a word. */
const PATH_STARTS = /^|(?<=^-\w|[=@]|fileb?:\/\/)/g
const KUBECTL_FILE = /^(?:-f|--filename|--from-(?:env-)?file)$/

export const keptOutside = (path: string, why = 'is kept outside the sandbox') =>
  new InterlockError('refused', `${path} ${why}. To ask the user, begin the line with INTERLOCK_OUTSIDE=1.`)

export class Copies {
  #folder: string | undefined
  #count = 0

  constructor(private readonly hides: (path: string) => boolean) {}

  /** The words, with a copy in the place of each path. Throws if a path is not as it was when it was judged. */
  async inPlaceOf(paths: readonly string[], words: readonly string[], cwd: string): Promise<string[]> {
    const left = new Set(paths)
    const replaced = async (word: string) => {
      // Gh takes what follows a "#" for a label.
      for (const { index } of paths.length > 0 ? word.matchAll(PATH_STARTS) : [])
        for (const name of [word.slice(index), word.slice(index).replace(/#.*/s, '')]) {
          const real = thisMachine.realPath(resolve(cwd, name))
          if (name === '' || !paths.includes(real)) continue
          for (const each of [real, resolve(cwd, name)]) left.delete(each)
          const copy = this.#placeFor(resolve(cwd, name))
          await this.#copy(real, copy)
          return word.slice(0, index) + copy + (/\/$/.exec(name)?.[0] ?? '') + word.slice(index + name.length)
        }
      return word
    }
    const copied = words.slice(0, 1)
    for (const [at, word] of words.slice(1).entries()) {
      // A namespace or a config map is often named after its folder.
      const options = [words[at] as string, word.replace(/=.*/s, '')]
      const isName =
        words[0] === 'gh'
          ? !isFileToGh(words.slice(1), at)
          : words[0] === 'kubectl' && !options.some((each) => KUBECTL_FILE.test(each))
      copied.push(isName ? word : await replaced(word))
    }
    for (const path of left) throw keptOutside(path, 'has changed since it was judged')
    return copied
  }

  /** A file with the path's name and this text. */
  withText(path: string, text: string): string {
    const copy = this.#placeFor(path)
    writeFileSync(copy, text)
    return copy
  }

  async remove(): Promise<void> {
    if (this.#folder) await rm(this.#folder, { recursive: true, force: true })
  }

  #placeFor(path: string): string {
    this.#folder ??= makePrivateFolder()
    const folder = `${this.#folder}/${++this.#count}`
    mkdirSync(folder)
    return `${folder}/${basename(path)}`
  }

  async #copy(path: string, copy: string): Promise<void> {
    if (this.hides(path) || path.startsWith('/proc/')) throw keptOutside(path)
    if (++this.#count > MAX_FILES) throw keptOutside(path, `is one of over ${MAX_FILES} files`)
    const flags = constants.O_NONBLOCK | (IS_LINUX ? constants.O_NOFOLLOW : O_NOFOLLOW_ANY)
    const file = await open(path, flags).catch(() => undefined)
    try {
      const stats = await file?.stat()
      const isThere = file && (!IS_LINUX || readlinkSync(`/proc/self/fd/${file.fd}`) === path)
      if (isThere && stats?.isDirectory()) {
        mkdirSync(copy)
        for (const name of readdirSync(path)) await this.#copy(`${path}/${name}`, `${copy}/${name}`)
      } else if (isThere && stats?.isFile()) {
        await pipeline(file.createReadStream(), createWriteStream(copy))
        await utimes(copy, stats.atime, stats.mtime)
      } else throw keptOutside(path, 'is missing, a link or a pattern')
    } finally {
      await file?.close()
    }
  }
}
