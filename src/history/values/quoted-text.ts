const ESCAPE = /\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))/gs

/** Resolves hexadecimal escapes and the given single-character ones. Undefined when there is any other. */
export function resolveEscapes(text: string, escapes: Readonly<Record<string, string>>): string | undefined {
  if (!text.includes('\\')) return text
  let isValid = true
  const resolved = text.replace(ESCAPE, (_, byte?: string, unit?: string, point?: string, char?: string) => {
    const code = Number.parseInt(byte ?? unit ?? point ?? '', 16)
    const meant = code <= 0x10ffff ? String.fromCodePoint(code) : escapes[char ?? '']
    if (meant === undefined) isValid = false
    return meant ?? ''
  })
  return isValid ? resolved : undefined
}

/** The offset of the quote that closes the one at `open`, passing over backslash escapes, or -1. */
export function closingQuote(text: string, open: number): number {
  const quote = text.charAt(open)
  for (let at = text.indexOf(quote, open + 1); at >= 0; at = text.indexOf(quote, at + 1)) {
    let backslashes = 0
    while (text[at - 1 - backslashes] === '\\') backslashes++
    if (backslashes % 2 === 0) return at
  }
  return -1
}
