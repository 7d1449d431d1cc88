import { hash, type KeyObject, sign, verify } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { Fault } from './fault.js'
import type { Keys, PublicKey } from './keys.js'
import { FILES } from './layout.js'

const MAX_NOTE_BYTES = 1_000_000
const SIGNATURE_TYPES = { checkpoint: 1, cosignature: 4 }
const HEAD = /^interlock\/([\w-]{1,64})\n([1-9]\d{0,14})\n([A-Za-z0-9+/]{43}=)\n/
const BESIDE = /^beside ([\w-]{1,64}) ([1-9]\d{0,14})$/
const SIGNATURE = /^— ([^\s+]+) ([A-Za-z0-9+/]+={0,2})$/

/** A C2SP checkpoint of one chain, in its signed note. */
export interface Checkpoint {
  log: string
  size: number
  root: string
  /** The other chains, as they stood. */
  beside: { log: string; size: number }[]
  body: string
  signatures: { name: string; bytes: Buffer }[]
}

function readCheckpoint(file: string): Checkpoint {
  const note = statSync(file).size > MAX_NOTE_BYTES ? '' : readFileSync(file, 'utf8')
  const end = note.lastIndexOf('\n\n') + 1
  const body = note.slice(0, end)
  const matches = (text: string, pattern: RegExp) =>
    text
      .split('\n')
      .slice(0, -1)
      .map((line) => pattern.exec(line) ?? malformed(file))
  const [head, log = '', size, root = ''] = HEAD.exec(body) ?? malformed(file)
  if (!note.endsWith('\n')) malformed(file)
  return {
    ...{ log, size: Number(size), root, body },
    beside: matches(body.slice(head.length), BESIDE).map(([, log = '', size]) => ({
      log,
      size: Number(size),
    })),
    signatures: matches(note.slice(end + 1), SIGNATURE).map(([, name = '', text = '']) => ({
      name,
      bytes: Buffer.from(text, 'base64'),
    })),
  }
}

function malformed(file: string): never {
  throw new Fault(`${file} is not a checkpoint.`)
}

/** The checkpoints of an export or of a witness's state, or the one in a file. */
export function readCheckpoints(path: string): Checkpoint[] {
  if (statSync(path).isFile()) return [readCheckpoint(path)]
  const folder = join(path, FILES.checkpoints)
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith('.note')) : []
  return names.sort().map((name) => readCheckpoint(join(folder, name)))
}

function noteKeyId(name: string, type: number, publicKey: Buffer): Buffer {
  const identity = Buffer.concat([Buffer.from(`${name}\n`), Buffer.of(type), publicKey])
  return hash('sha256', identity, 'buffer').subarray(0, 4)
}

const cosigned = (body: string, seconds: bigint) => Buffer.from(`cosignature/v1\ntime ${seconds}\n${body}`)

/** Signatures by other keys are passed over. A bad one by this key spoils the note. */
function isSignedBy({ log, body, signatures }: Checkpoint, { role, name, bytes, key }: PublicKey): boolean {
  const isWitness = role === 'witness'
  const signer = isWitness ? name : `interlock/${log}`
  const keyId = noteKeyId(signer, SIGNATURE_TYPES[isWitness ? 'cosignature' : 'checkpoint'], bytes)
  const own = signatures.filter((each) => each.name === signer && keyId.equals(each.bytes.subarray(0, 4)))
  const holds = (signature: Buffer) =>
    isWitness
      ? signature.length === 76 &&
        verify(null, cosigned(body, signature.readBigUInt64BE(4)), key, signature.subarray(12))
      : verify(null, Buffer.from(body), key, signature.subarray(4))
  if (own.every((each) => holds(each.bytes))) return own.length > 0
  throw new Fault(`The ${role}'s signature on the checkpoint of chain ${log} is wrong.`)
}

export function signersOf(checkpoint: Checkpoint, keys: Keys, role: 'recorder' | 'witness'): string[] {
  return keys.of(role).flatMap((key) => (isSignedBy(checkpoint, key) ? key.name : []))
}

export interface Cosigner {
  name: string
  publicKey: Buffer
  privateKey: KeyObject
}

/** The note with this witness's cosignature, in place of any that it made before. */
export function cosign({ body, signatures }: Checkpoint, witness: Cosigner, timeMs: number): string {
  const { name, publicKey, privateKey } = witness
  const seconds = BigInt(Math.floor(timeMs / 1000))
  const timestamp = Buffer.alloc(8)
  timestamp.writeBigUInt64BE(seconds)
  const keyId = noteKeyId(name, SIGNATURE_TYPES.cosignature, publicKey)
  const bytes = Buffer.concat([keyId, timestamp, sign(null, cosigned(body, seconds), privateKey)])
  const others = signatures.filter((each) => each.name !== name || !keyId.equals(each.bytes.subarray(0, 4)))
  const lines = [...others, { name, bytes }].map(
    (each) => `— ${each.name} ${each.bytes.toString('base64')}\n`,
  )
  return `${body}\n${lines.join('')}`
}
