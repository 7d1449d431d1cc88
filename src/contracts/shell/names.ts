// The name of a command: its text as a person would type it, short enough to be a target.
import { hash } from 'node:crypto'
import { OPAQUE } from './words.js'

const MAX_NAME_CHARS = 500
/** Stands for text that is known only when the command runs. */
const UNKNOWN = '…'

export function nameOf(text: string): string {
  const plain = text
    .trim()
    .replaceAll(UNKNOWN, '...')
    .replaceAll(OPAQUE, UNKNOWN)
    .replace(/\p{Cc}/gu, '⏎')
  return plain.length > MAX_NAME_CHARS
    ? `${plain.slice(0, MAX_NAME_CHARS)} [${hash('sha256', plain).slice(0, 32)}]`
    : plain
}

/** One word alone would have the person as its origin whenever they mention the program. */
export const asTyped = (name: string) => (name.includes(' ') ? name : `run ${name}`)

/** Whether the command that runs is the one that was foreseen, whatever its unknown parts came to. */
export function fitsName(foreseen: string, name: string): boolean {
  if (!foreseen.includes(UNKNOWN)) return foreseen === name
  const [first = '', ...parts] = foreseen.replaceAll('"', '').split(UNKNOWN)
  const text = name.replaceAll('"', '')
  const last = parts.pop() ?? ''
  let end = text.startsWith(first) ? first.length : -1
  for (const part of parts) {
    const at = end < 0 ? -1 : text.indexOf(part, end)
    end = at < 0 ? -1 : at + part.length
  }
  return end >= 0 && text.slice(end).endsWith(last)
}
