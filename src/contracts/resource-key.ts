/** Case is folded because one resource under two keys would lose its labels; the reverse only holds more. */
export function resourceKey(space: string, text: string): string {
  const key = text.normalize('NFC').toLowerCase()
  return `${space}:${key.endsWith('/') ? key.slice(0, -1) : key}`
}
