import { unescape as percentDecoded } from 'node:querystring'

const rotated = (letter: string) =>
  String.fromCharCode(letter.charCodeAt(0) + (letter.toLowerCase() < 'n' ? 13 : -13))

/** The text as each of the common encodings would read it. */
export function decodingsOf(text: string): string[] {
  const joined = text.replace(/\s+/g, '')
  const runs = (pattern: RegExp) => [...new Set([text, joined].flatMap((each) => each.match(pattern) ?? []))]
  const hex = text.replace(/\\x|\\u00|0x|[\s:,]/g, '').match(/[0-9a-f]{16,}/gi) ?? []
  return [
    // A run may begin with letters of the word before it.
    ...runs(/[\w+/-]{11,}/g).flatMap((run) => [0, 1, 2, 3].map((at) => Buffer.from(run.slice(at), 'base64'))),
    ...hex.flatMap((run) => [0, 1].map((at) => Buffer.from(run.slice(at), 'hex'))),
    Buffer.from((text.match(/\d+/g) ?? []).map(Number)),
    percentDecoded(text),
    [...text].reverse().join(''),
    text.replace(/[a-z]/gi, rotated),
    text.replace(/[ "'`,+]/g, ''),
  ].map(String)
}
