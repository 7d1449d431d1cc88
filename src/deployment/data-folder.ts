import {
  chmodSync,
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { ADDRESS_FILE, birthOf, LOCK_FILE, type ServerAddress, serverOf } from './running-server.js'

export type { ServerAddress }

/** Replaces the file in one step, so that a crash leaves the old text or the new. */
export function writeDurably(file: string, text: string, mode = 0o600): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  const draft = `${file}.${process.pid}.tmp`
  writeFileSync(draft, text, { mode, flush: true })
  renameSync(draft, file)
  syncFolder(dirname(file))
}

/** Otherwise a power cut could lose a new key, and keep the receipts that it sealed. */
function syncFolder(path: string): void {
  try {
    const folder = openSync(path, 'r')
    try {
      fsyncSync(folder)
    } finally {
      closeSync(folder)
    }
  } catch (error) {
    // Windows and some network file systems cannot do it.
    const { code = '' } = error as NodeJS.ErrnoException
    if (!['EISDIR', 'EPERM', 'EACCES', 'EINVAL', 'ENOTSUP'].includes(code)) throw error
  }
}

export function readIfPresent(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined
}

/** The layout of one deployment's data folder. Everything in it is for its owner only. */
export class DataFolder {
  readonly storeFile: string
  readonly lockFile: string
  readonly logFile: string
  readonly snapshotsFolder: string
  readonly #addressFile: string

  /** `namedBy` is the stamp of the deployment file that leads here, if one does. */
  constructor(
    readonly path: string,
    private readonly namedBy?: string,
  ) {
    this.storeFile = join(path, 'interlock.db')
    this.lockFile = join(path, LOCK_FILE)
    this.logFile = join(path, 'server.log')
    this.snapshotsFolder = join(path, 'snapshots')
    this.#addressFile = join(path, ADDRESS_FILE)
  }

  create(): void {
    mkdirSync(this.path, { recursive: true, mode: 0o700 })
    if (existsSync(this.lockFile)) return
    chmodSync(this.path, 0o700)
    // The folder often lies in a repository, and it holds keys.
    writeFileSync(join(this.path, '.gitignore'), '*\n', { mode: 0o600 })
    closeSync(openSync(this.lockFile, 'a', 0o600))
  }

  keyFolder(role: string): string {
    return join(this.path, 'keys', role)
  }

  /** `operator`, `desktop`, or `approvers/NAME`. */
  credentialFile(name: string): string {
    return join(this.path, 'credentials', name)
  }

  address(): ServerAddress | undefined {
    return serverOf(this.path)
  }

  announce(address: ServerAddress | undefined): void {
    const proofs = address && { birth: birthOf(address.pid), namedBy: this.namedBy }
    if (address) writeDurably(this.#addressFile, JSON.stringify({ ...address, ...proofs }))
    else rmSync(this.#addressFile, { force: true })
  }
}
