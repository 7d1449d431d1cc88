import { browserStatement, type Countersignature, type Signature } from '../../src/authority/statements.js'
import { InterlockError } from '../../src/base/errors.js'

const KEYS = 'keys'
const SIGNING = 'signing'

const base64 = (bytes: ArrayBuffer) => btoa(String.fromCharCode(...new Uint8Array(bytes)))
const publicTextOf = async ({ publicKey }: CryptoKeyPair) =>
  base64(await crypto.subtle.exportKey('raw', publicKey))
const signatureBy = async (key: CryptoKey, statement: string) =>
  base64(await crypto.subtle.sign('Ed25519', key, new TextEncoder().encode(statement)))

const answerTo = <Result>(request: IDBRequest<Result>) =>
  new Promise<Result>((resolve, reject) => {
    request.onsuccess = () => resolve(request.result)
    request.onerror = () => reject(request.error)
  })

/** IndexedDB is the one place that can keep a key which cannot be read out. */
async function withKeys<Result>(work: (keys: IDBObjectStore) => IDBRequest<Result>): Promise<Result> {
  const opening = indexedDB.open('interlock')
  opening.onupgradeneeded = () => opening.result.createObjectStore(KEYS)
  const database = await answerTo(opening)
  return answerTo(work(database.transaction(KEYS, 'readwrite').objectStore(KEYS))).finally(() =>
    database.close(),
  )
}

/** Makes this browser's key. `vouch` comes from a link that the approver's own key signed. */
export async function newKey(
  vouch: string | null,
): Promise<{ key: string; countersigned?: Countersignature }> {
  const pair = (await crypto.subtle.generateKey('Ed25519', false, ['sign', 'verify'])) as CryptoKeyPair
  await withKeys((keys) => keys.put(pair, SIGNING))
  const key = await publicTextOf(pair)
  if (!vouch) return { key }
  const { own, linkKey, secret, until } = JSON.parse(vouch)
  const bytes = Uint8Array.from(atob(secret), (character) => character.charCodeAt(0))
  const signer = await crypto.subtle.importKey('pkcs8', bytes, 'Ed25519', false, ['sign'])
  const link = { key: linkKey, signature: await signatureBy(signer, browserStatement(key)) }
  return { key, countersigned: { own, link, until } }
}

export async function signed(statement: string): Promise<Signature> {
  const pair: CryptoKeyPair | undefined = await withKeys((keys) => keys.get(SIGNING))
  if (!pair) throw new InterlockError('refused', 'This browser has no key to sign with. Sign in again.')
  return { key: await publicTextOf(pair), signature: await signatureBy(pair.privateKey, statement) }
}

export const forgetKey = () => withKeys((keys) => keys.delete(SIGNING))
