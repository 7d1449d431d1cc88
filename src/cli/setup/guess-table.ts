import type { Guess } from '../../drafts/draft.js'

const MAX_ROWS = 12
const MAX_NAME_CHARS = 48

/** The first guesses as aligned rows, and a count of the rest by what they do. */
export function guessTable(guesses: readonly Guess[]): string[] {
  const rows = [
    ['Tool', 'Does', 'Unsure because'],
    ...guesses.slice(0, MAX_ROWS).map(({ tool, does, doubt = '' }) => [tool, does.join(', '), doubt]),
  ]
  const widthOf = (column: number) =>
    Math.min(MAX_NAME_CHARS, Math.max(...rows.map((row) => row[column]?.length ?? 0)))
  const lines = rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widthOf(column)))
      .join('  ')
      .trimEnd(),
  )
  const rest = guesses.slice(MAX_ROWS)
  if (rest.length === 0) return lines
  const reads = rest.filter(({ does }) => does.join() === 'read').length
  const unsure = rest.filter(({ doubt }) => doubt).length
  return [
    ...lines,
    `And ${rest.length} more: ${reads} that read, ${rest.length - reads} with effects, ${unsure} unsure.`,
  ]
}
