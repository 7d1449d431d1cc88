import { closeSync, openSync, readSync } from 'node:fs'
import { parse } from 'jsonc-parser'
import { statOf } from './machine.js'

const HEAD_BYTES = 4096

/** The session that a conversation was forked from. No event names it, but the first line of Codex's transcript does. */
export function parentIn(transcript: string | undefined): string | undefined {
  if (!transcript || !statOf(transcript)?.isFile()) return undefined
  const [head, file] = [Buffer.alloc(HEAD_BYTES), openSync(transcript, 'r')]
  const length = readSync(file, head)
  closeSync(file)
  // This parser reads as much as there is of a line that is cut short.
  const entry = parse(head.toString('utf8', 0, length))
  const parent = entry?.type === 'session_meta' && entry.payload?.forked_from_id
  return typeof parent === 'string' ? parent : undefined
}
