import { styleText } from 'node:util'
import { writeJson } from '../base/json.js'
import { printable } from '../base/printable.js'

type Style = Parameters<typeof styleText>[0]

/** A line of output: plain text, and text in a style. Whatever is in it is shown, and never obeyed by the terminal. */
export type Line = string | readonly (string | { style: Style; text: string })[]

export const styled = (style: Style, text: string) => ({ style, text })

export const VERDICT_STYLES = { permit: 'green', hold: 'yellow', deny: 'red' } as const

function render(line: Line, stream: NodeJS.WriteStream): string {
  const inColour = stream.isTTY && stream.hasColors()
  const pieces = (typeof line === 'string' ? [line] : line).map((piece) => {
    if (typeof piece === 'string') return printable(piece)
    return inColour ? styleText(piece.style, printable(piece.text)) : printable(piece.text)
  })
  return `${pieces.join('')}\n`
}

export function print(...lines: readonly Line[]): void {
  process.stdout.write(lines.map((line) => render(line, process.stdout)).join(''))
}

/** To standard error. It is Interlock's own message, so its line breaks are kept. */
export function warn(message: string): void {
  process.stderr.write(
    message
      .split('\n')
      .map((line) => render(line.replaceAll('\t', ' '), process.stderr))
      .join(''),
  )
}

/** One line of JSON. Characters that a terminal would obey are escaped, which leaves the value the same. */
export function printJson(value: unknown, stream: NodeJS.WriteStream = process.stdout): void {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  stream.write(`${writeJson(value).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, escaped)}\n`)
}

/** The result as JSON if that was asked for, and otherwise as lines for a person. */
export function report<Result>(
  options: { json?: boolean },
  result: Result,
  linesOf: (result: Result) => readonly Line[],
): void {
  if (options.json) printJson(result)
  else print(...linesOf(result))
}
