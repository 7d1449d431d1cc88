import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { brotliDecompressSync } from 'node:zlib'
import Sqlite from 'better-sqlite3'
import { Api } from '../../src/server/api/api.js'

export const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))

/** A store's long evidence as it is compressed. */
export function packedIn(file) {
  const database = new Sqlite(file, { readonly: true })
  try {
    return database.prepare('SELECT packed FROM bodies').pluck().all()
  } finally {
    database.close()
  }
}

/** Which of the texts stand anywhere in the bytes of the folders' files, or compressed in a store. */
export function foundIn(folders, texts) {
  const files = folders.flatMap(filesUnder)
  const packed = files.filter((file) => file.endsWith('interlock.db')).flatMap(packedIn)
  const contents = [
    ...files.map((file) => readFileSync(file)),
    ...packed.map((each) => brotliDecompressSync(each)),
  ]
  return texts.filter((text) => contents.some((bytes) => bytes.includes(text)))
}

export const OPERATOR = { role: 'operator', name: 'operator' }

export const ask = (stage, identity, name, input = {}) =>
  new Api(stage.faces, () => {}).run(identity, name, input)

export const erase = (stage, principal) => ask(stage, OPERATOR, 'evidence/erase', { principal })

export const POLICY = {
  organisation: { domains: ['example.com'] },
  labels: { customers: { audience: 'internal' } },
  tools: {
    'crm.list': { does: 'read', inert: ['query'], returns: { labels: 'customers', trusted: 'all' } },
    'web.read': { does: 'read', inert: ['page'] },
    'notes.save': { does: 'write', reversibility: 'reversible', steers: ['topic'], content: ['text'] },
    'mail.send': { does: 'send', target: { to: 'email' }, content: ['body'] },
  },
  agents: { clerk: { tools: ['crm.list', 'web.read', 'notes.save', 'mail.send'] } },
  approvers: { lead: { may: ['disclosure', 'untrusted-steering'] } },
}
