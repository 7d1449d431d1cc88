import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { InterlockError } from '../base/errors.js'
import { type DataFolder, readIfPresent, writeDurably } from '../deployment/data-folder.js'
import type { Deployment } from '../deployment/deployment.js'
import type { Head, Seal } from '../receipts/chain.js'
import { SqliteStore } from '../store/sqlite/sqlite-store.js'
import type { Store } from '../store/store.js'

const pointerIn = ({ path }: DataFolder) => join(path, 'postgres')

/** The configuration that names this folder's PostgreSQL store. The address can hold a password, so it is not copied. */
export const sharedStoreConfigOf = (data: DataFolder) => readIfPresent(pointerIn(data))

export function noteSharedStore({ data, file }: Deployment): void {
  if (sharedStoreConfigOf(data) !== file) writeDurably(pointerIn(data), file)
}

/** The password runs up to the first `@` after which a host, a database and a query can follow. */
const WITH_PASSWORD =
  /^(\w+:\/\/[^:/?]*:)(?!\d+(?:\/[\w-]*)?\?\w+=)(.*?)(@[^@/?#]*(?:\/[^@?]*)?(?:\?\w+=.*)?)$/s

/** Generated passwords often hold `/`, `#` or `?`, and are pasted in as they are. */
export function withEncodedPassword(url: string): string {
  return url.replace(
    WITH_PASSWORD,
    (_, before, password: string, after) =>
      before + password.replace(/[/?#@\s\\]|%(?![\da-f]{2})/gi, encodeURIComponent) + after,
  )
}

export function postgresAddressOf(deployment: Deployment): string {
  const { settings, file } = deployment
  const url = deployment.expand(settings.store ?? '', ['store'])
  const address = withEncodedPassword(url)
  // The driver takes an address with a user and no host, for a socket.
  if (/^postgres(?:ql)?:\/\//.test(url) && URL.canParse(address.replace('@/', '@host/'))) return address
  throw new InterlockError(
    'invalid',
    `Set "store" in ${file} to an address such as postgres://host/interlock.`,
  )
}

/** A change of store never starts a clean history beside the one that the folder has. */
export async function openStore(
  deployment: Deployment,
  seal: (head: Head) => Seal,
  isScratch?: boolean,
): Promise<Store> {
  const { data, settings, file } = deployment
  if (settings.store === undefined) {
    if (sharedStoreConfigOf(data) === undefined) return new SqliteStore(data.storeFile, seal, { isScratch })
    throw new InterlockError(
      'invalid',
      `The history of ${data.path} is in PostgreSQL, and ${file} has no "store".`,
    )
  }
  const url = postgresAddressOf(deployment)
  if (existsSync(data.storeFile))
    throw new InterlockError(
      'refused',
      `${data.storeFile} holds a history. Move it with "interlock migrate".`,
    )
  const { PostgresStore } = await import('../store/postgres/postgres-store.js')
  const store = await PostgresStore.open(url, seal)
  noteSharedStore(deployment)
  return store
}

/** A SQLite store as a server has it, for a report that is made beside that server. Any write fails. */
export function openToRead({ storeFile }: DataFolder): Store {
  const sealNothing = () => {
    throw new Error('The store is open for reading only.')
  }
  return new SqliteStore(storeFile, sealNothing, { readonly: true })
}
