const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const

/** Milliseconds in a text such as `45s`, `1.5h` or `30d`; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  const match = /^(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(text.trim())
  return match ? Math.round(Number(match[1]) * UNIT_MS[match[2] as keyof typeof UNIT_MS]) : undefined
}

/** The largest unit that states the duration exactly. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(UNIT_MS).find(([, size]) => ms >= size && ms % size === 0) ?? ['ms', 1]
  return `${ms / size}${unit}`
}
