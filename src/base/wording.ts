const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`

/** A length of time as a person would say it, rounded down. */
export function roughly(ms: number): string {
  const [unit, sizeMs] = UNITS.find(([, sizeMs]) => ms >= 2 * sizeMs) ?? UNITS[3]
  return counted(Math.max(0, Math.floor(ms / sizeMs)), unit)
}

/** The first few items as a phrase, which says how many it leaves out. */
export function listed(items: readonly string[], most = 3): string {
  const shown = items.length > most ? [...items.slice(0, most), `${items.length - most} more`] : items
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join('')
}
