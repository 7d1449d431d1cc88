// The hook loads this file around every tool call, so it imports nothing: a built-in module costs less this way.
const { readFileSync, statSync } = process.getBuiltinModule('node:fs')
const { dirname, join, resolve } = process.getBuiltinModule('node:path')

export const USUAL_DATA_FOLDER = '.interlock'
export const ADDRESS_FILE = 'server.json'
export const LOCK_FILE = 'server.lock'

/** Where a running server can be reached. */
export interface ServerAddress {
  url: string
  pid: number
  /** Tells the process from a later one with the same id. */
  birth?: string
  /** The stamp of the deployment file, if that file itself named the folder. */
  namedBy?: string
}

/** Only Linux tells this for the price of reading a file. */
export function birthOf(pid: number): string | undefined {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ')
    const [state, startTick] = [fields?.[0], fields?.[19]]
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()
    return state === 'Z' ? undefined : `${boot} ${pid} ${startTick}`
  } catch {
    return undefined
  }
}

/** Changes whenever the file does. */
export function stampOf(file: string): string | undefined {
  try {
    const { ino, size, ctimeMs } = statSync(file)
    return `${resolve(file)} ${ino} ${size} ${ctimeMs}`
  } catch {
    return undefined
  }
}

function isLocked(folder: string): boolean {
  const Sqlite: typeof import('better-sqlite3') = process
    .getBuiltinModule('node:module')
    .createRequire(import.meta.url)('better-sqlite3')
  const lock = new Sqlite(join(folder, LOCK_FILE), { timeout: 0, readonly: true })
  try {
    lock.pragma('user_version')
    return false
  } catch (error) {
    return error instanceof Sqlite.SqliteError && error.code === 'SQLITE_BUSY'
  } finally {
    lock.close()
  }
}

/**
 * The address of the folder's server, if it is alive. A credential is never sent to a dead one's port. Process ids
 * are used again, so the process must also be the same by its birth, or the folder's lock must be held.
 */
export function serverOf(folder: string): ServerAddress | undefined {
  const announced = (): ServerAddress => JSON.parse(readFileSync(join(folder, ADDRESS_FILE), 'utf8'))
  try {
    const address = announced()
    process.kill(address.pid, 0)
    if (address.birth !== undefined && address.birth === birthOf(address.pid)) return address
    // The lock's holder removed any older address first, so only a reading made after this check is its own.
    return isLocked(folder) ? announced() : undefined
  } catch {
    return undefined
  }
}

/**
 * The usual data folder, if its server was led there by the deployment file as that file now is. Loading the
 * deployment's format is half of a short command's time, and this spares it.
 */
export function servedUsualFolder(config: string): string | undefined {
  const folder = resolve(dirname(config), USUAL_DATA_FOLDER)
  const namedBy = serverOf(folder)?.namedBy
  return namedBy !== undefined && namedBy === stampOf(config) ? folder : undefined
}
