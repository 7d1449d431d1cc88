import { homedir } from 'node:os'
import { isAbsolute, resolve, sep } from 'node:path'
import { fileURLToPath } from 'node:url'
import { MAX_PATH_LENGTH } from '../../contracts/possible-paths.js'
import { hasLinkInOtherForm, realPath } from '../../deployment/real-path.js'
import type { PathEvidence } from '../../history/events.js'
import { absolutePath } from '../../policy/folders.js'

const OWN_CODE = fileURLToPath(new URL('../..', import.meta.url))

/** Case and Unicode form are folded because some file systems fold them. */
const comparable = (path: string) => `${path.normalize('NFC').toLowerCase()}${path.endsWith(sep) ? '' : sep}`

/** Resolves agents' paths, and knows which of them are Interlock's own. */
export class Paths {
  readonly #home = homedir()
  #guarded: string[] = []

  /** Gives every spelling of what it now guards. */
  guard(paths: readonly string[]): string[] {
    const all = [...paths, OWN_CODE].flatMap((path) => [resolve(path), realPath(resolve(path))])
    this.#guarded = [...new Set(all.map(comparable))]
    return [...new Set(all)]
  }

  /** A relative path is taken from the first base, and is guarded if it would be so from any. */
  resolve(given: string, bases: readonly string[]): PathEvidence {
    if (given.length > MAX_PATH_LENGTH || given.includes('\0'))
      throw new Error('A path is too long, or holds a NUL.')
    const text = /^file:\/\//i.test(given) ? fileURLToPath(given) : given
    const readings = (isAbsolute(text) ? bases.slice(0, 1) : bases).map((base) => this.#reading(text, base))
    const guards = readings.flatMap(({ absolute, real }) => [this.#guardOn(absolute), this.#guardOn(real)])
    const guarded = guards.includes('inside') ? 'inside' : guards.find(Boolean)
    const { absolute, real } = readings[0] as PathEvidence
    const slashed = (path: string) => path.split(sep).join('/')
    return { absolute: slashed(absolute), real: slashed(real), guarded }
  }

  #reading(text: string, folder: string): PathEvidence {
    const absolute = absolutePath(text, { folder, home: this.#home })
    const real = realPath(absolute)
    // After a link, ".." means one folder to the system and another to a program that tidies paths first.
    const untidied = isAbsolute(text)
      ? text
      : text.startsWith('~')
        ? `${this.#home}${text.slice(1)}`
        : `${folder}${sep}${text}`
    if (/(^|[\\/])\.\.([\\/]|$)/.test(text) && realPath(untidied) !== real) {
      throw new Error('A path has ".." after a link, so it could mean two files. Write it without "..".')
    }
    if (hasLinkInOtherForm(real))
      throw new Error('A path spells the name of a link in another Unicode form, so it could mean two files.')
    return { absolute, real }
  }

  #guardOn(path: string): PathEvidence['guarded'] {
    const asked = comparable(path)
    if (this.#guarded.some((guarded) => asked.startsWith(guarded))) return 'inside'
    return this.#guarded.some((guarded) => guarded.startsWith(asked)) ? 'above' : undefined
  }
}
