import type { Mistake } from '../datalog/syntax.js'
import type { PolicySources } from './policy.js'

export interface Problem {
  severity: 'error' | 'warning'
  file: string
  /** Counted from 1, as is the column. */
  line: number
  column: number
  message: string
  help?: string
  /** The line of source that it points into. */
  excerpt?: string
}

const MAX_EXCERPT_CHARS = 140

/** An error at a character offset of a source text. */
export function problemIn(
  file: string,
  text: string,
  offset: number,
  message: string,
  help?: string,
): Problem {
  let line = 1
  let start = text.startsWith('\uFEFF') ? 1 : 0
  let end = text.indexOf('\n')
  while (end >= 0 && end < offset) {
    line++
    start = end + 1
    end = text.indexOf('\n', start)
  }
  const excerpt = text.slice(start, end < 0 ? undefined : end).trimEnd()
  const column = Math.max(offset - start, 0) + 1
  return {
    severity: 'error',
    file,
    line,
    column,
    message,
    ...(help && { help }),
    ...(excerpt && { excerpt }),
  }
}

/** A mistake without a span is put at the start of the policy file. */
export function problemOfMistake(sources: PolicySources, { span, message, help }: Mistake): Problem {
  const file = span?.file ?? sources.main
  return problemIn(file, sources.files[file] ?? '', span?.start ?? 0, message, help)
}

/** Without repeats, by position, with files in the order in which they first appear. */
export function sortProblems(problems: readonly Problem[]): Problem[] {
  const files = [...new Set(problems.map(({ file }) => file))]
  const distinct = new Map(
    problems.map((each) => [`${each.file}:${each.line}:${each.column}:${each.message}`, each]),
  )
  return [...distinct.values()].sort(
    (a, b) => files.indexOf(a.file) - files.indexOf(b.file) || a.line - b.line || a.column - b.column,
  )
}

export function formatProblem({ severity, file, line, column, message, help, excerpt }: Problem): string {
  const lines = [`${file}:${line}:${column}: ${severity}: ${message}`]
  if (excerpt !== undefined) {
    const skipped = column > MAX_EXCERPT_CHARS ? column - MAX_EXCERPT_CHARS / 2 : 0
    lines.push(`  ${line} | ${excerpt.slice(skipped, skipped + MAX_EXCERPT_CHARS)}`)
    lines.push(`  ${' '.repeat(String(line).length)} | ${' '.repeat(column - 1 - skipped)}^`)
  }
  if (help) lines.push(`  ${help}`)
  // One space for each control character keeps the caret in place and the terminal safe.
  return lines.map((text) => text.replace(/\p{Cc}/gu, ' ')).join('\n')
}
