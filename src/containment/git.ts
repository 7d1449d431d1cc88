// What the server asks git about a repository that contained commands can write.
import { execFile } from 'node:child_process'
import { createHash } from 'node:crypto'
import { readFileSync, readlinkSync, realpathSync } from 'node:fs'
import { basename, dirname, resolve } from 'node:path'
import { entryAt, exists, foldersAbove, isFolder } from './paths.js'
import { programPath, systemFirst } from './programs.js'

const PATIENCE_MS = 10_000
const MAX_OUTPUT_BYTES = 256 << 20
const MAX_READ_BYTES = 1 << 20

/** Variables that tell git which repository to use, so that it follows no pointer that a command has written since. */
export interface Pins {
  GIT_DIR: string
  GIT_COMMON_DIR: string
}

export function pinsOf(checkout: string): Pins | undefined {
  const dotGit = `${checkout}/.git`
  const found = isFolder(dotGit) ? { own: dotGit, common: dotGit } : gitFoldersOf(checkout)[0]
  return found && { GIT_DIR: found.own, GIT_COMMON_DIR: found.common }
}

/** What git printed, or nothing if it failed. */
export const git = async (...asked: Parameters<typeof runGit>) => (await runGit(...asked)).printed

/** `isUnfinished` says that git gave no answer of its own: it was killed, cut off or could not be started just then. */
export function runGit(
  where: string | { checkout: string; pins: Pins },
  args: string[],
  input = '',
  encoding: BufferEncoding = 'utf8',
): Promise<{ printed?: string; isUnfinished?: boolean }> {
  const { checkout: folder, pins } = typeof where === 'string' ? { checkout: where, pins: {} } : where
  const env = {
    ...process.env,
    ...pins,
    PATH: systemFirst(),
    GIT_TERMINAL_PROMPT: '0',
    GIT_NO_LAZY_FETCH: '1',
    GIT_GRAFT_FILE: '/dev/null/none',
  }
  const options = { env, encoding, timeout: PATIENCE_MS, maxBuffer: MAX_OUTPUT_BYTES }
  const words = [
    '-C',
    folder,
    '-c',
    'core.fsmonitor=false',
    '-c',
    'core.commitGraph=false',
    '--no-replace-objects',
    ...args,
  ]
  return new Promise((done) => {
    execFile(programPath('git') ?? 'git', words, options, (error, stdout) =>
      done(
        error
          ? { isUnfinished: error.killed || (typeof error.code !== 'number' && error.code !== 'ENOENT') }
          : { printed: stdout },
      ),
    )
      .stdin?.on('error', () => {})
      .end(input)
  })
}

export type Setting = [key: string, value: string]

/** The output of `git config --list -z`. */
export const settingsIn = (listed = ''): Setting[] =>
  listed
    .split('\0')
    .filter(Boolean)
    .map((entry) => [entry.replace(/\n.*/s, ''), /\n(.*)/s.exec(entry)?.[1] ?? 'true'])

/** A small regular file's bytes. A command may have put a pipe or a huge file under the name. */
export function bytesOf(path: string): Buffer | undefined {
  const entry = entryAt(path)
  try {
    return entry?.isFile() && entry.size <= MAX_READ_BYTES ? readFileSync(path) : undefined
  } catch {
    return undefined
  }
}

export function realOrNothing(path: string): string | undefined {
  try {
    return realpathSync.native(path)
  } catch {
    return undefined
  }
}

/** As git reads a `.git` file or a `commondir`. */
export function targetIn(file: string, bytes = bytesOf(realOrNothing(file) ?? file)): string | undefined {
  const written = bytes?.toString()
  const line = written?.slice(0, written.search(/(?<![\r\n])[\r\n]*$/)).replace(/\0.*/s, '')
  return basename(file) === '.git' ? line?.replace(/^gitdir: /, '') : line
}

export function pointedTo(file: string, from: string): string | undefined {
  const target = targetIn(file)
  // The path is not tidied, because ".." after a link must mean what it does to git.
  return target && realOrNothing(target.startsWith('/') ? target : `${from}/${target}`)
}

/** Where git keeps a checkout's state, and the settings that it shares with its other worktrees. */
export function gitFoldersOf(checkout: string): { own: string; common: string }[] {
  const dotGit = `${checkout}/.git`
  const own = [pointedTo(dotGit, checkout) ?? realOrNothing(dotGit), checkout]
  // A command may take HEAD away for a while, to have the settings left unguarded.
  const isGits = (folder: string) =>
    exists(`${folder}/HEAD`) || (folder === dotGit && exists(`${dotGit}/config`))
  return own
    .filter((folder): folder is string => folder !== undefined && isGits(folder))
    .map((folder) => ({ own: folder, common: pointedTo(`${folder}/commondir`, folder) ?? folder }))
    .filter(({ own, common }) => own !== checkout || exists(`${common}/refs`))
}

/** The files that tell git what to run. */
export const controlsIn = ({ own, common }: { own: string; common: string }) => [
  `${common}/config`,
  `${own}/config.worktree`,
  `${common}/hooks`,
]

export const controlsOf = (checkout: string) => gitFoldersOf(checkout).flatMap(controlsIn)

export const checkoutOf = (path: string) =>
  [path, ...foldersAbove(path)].find((each) => exists(`${each}/.git`))

/** The checkout that a worktree was made from, by what its `.git` says. */
export function mainCheckoutOf(checkout: string): string {
  const common = gitFoldersOf(checkout)[0]?.common
  return common && basename(common) === '.git' ? dirname(common) : checkout
}

/** Whether one of the revisions has exactly this text at this path. The index is the revision ``. */
export async function isCommitted(path: string, revisions: readonly string[]): Promise<boolean> {
  const checkout = checkoutOf(dirname(path))
  const bytes = entryAt(path)?.isSymbolicLink() ? readlinkSync(path, 'buffer') : bytesOf(path)
  if (!checkout || !bytes || path.includes('\n')) return false
  const asked = revisions.map((each) => `${each}:${resolve(path).slice(checkout.length + 1)}\n`).join('')
  const ids = (await git(checkout, ['cat-file', '--batch-check=%(objectname)'], asked))?.split('\n') ?? []
  const idBy = (hash: string) => createHash(hash).update(`blob ${bytes.length}\0`).update(bytes).digest('hex')
  return ids.includes(idBy('sha1')) || ids.includes(idBy('sha256'))
}
