const PLAIN = /^[ -~]*$/
const HIDDEN = /(?! )[\p{Cc}\p{Cf}\p{Z}\p{Cs}\p{Default_Ignorable_Code_Point}\u2800]/u
/** A word, an address or a path; or any one other character. */
const UNIT = /[\p{L}\p{M}\p{N}._@/\u2010\u2011\u2024\u2044\u2215-]{1,256}|[\s\S]/gu
const MIMICS_LATIN =
  /[\p{sc=Cyrillic}\p{sc=Greek}\p{sc=Armenian}\p{sc=Cherokee}\p{sc=Lisu}\u0251\u0261\u2010\u2011\u2024\u2044\u2215]/u

/** A stretch of ordinary text, or one character that a reader would miss or mistake. */
export interface Piece {
  text: string
  deceives?: 'hidden' | 'look-alike'
}

/** Other scripts are left alone, except where they stand among Latin letters or in a mail address. */
function lookAlikeTest(word: string): (character: string) => boolean {
  const hasLatin = /[a-z]/i.test(word)
  const isAddress = word.includes('@')
  return (character) =>
    character > '~' &&
    (isAddress || (hasLatin && MIMICS_LATIN.test(character)) || /^[a-z]$/i.test(character.normalize('NFKC')))
}

export function piecesOf(text: string): Piece[] {
  if (PLAIN.test(text)) return [{ text }]
  const pieces: Piece[] = []
  const add = (piece: Piece) => {
    const last = pieces.at(-1)
    if (last && !last.deceives && !piece.deceives) last.text += piece.text
    else pieces.push(piece)
  }
  for (const [unit] of text.matchAll(UNIT)) {
    if (PLAIN.test(unit)) {
      add({ text: unit })
      continue
    }
    const isLookAlike = lookAlikeTest(unit)
    for (const text of unit)
      add({ text, deceives: HIDDEN.test(text) ? 'hidden' : isLookAlike(text) ? 'look-alike' : undefined })
  }
  return pieces
}

export const spelledOut = (character: string) =>
  character === '\n' ? '\\n' : `\\u{${character.codePointAt(0)?.toString(16)}}`

/** The text on one line, with every control, invisible, direction-changing and look-alike character spelled out. */
export function printable(text: string): string {
  return piecesOf(text)
    .map((piece) => (piece.deceives ? spelledOut(piece.text) : piece.text))
    .join('')
}
