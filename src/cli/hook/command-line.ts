import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

/** Every client runs hooks in PowerShell on Windows, or can be told to. */
export type Shell = 'posix' | 'powershell'
export const SHELL: Shell = process.platform === 'win32' ? 'powershell' : 'posix'

const MAIN = fileURLToPath(new URL('../main.js', import.meta.url))

const SYNTAX = {
  posix: {
    quoted: (word: string) =>
      /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`,
    unquoted: (text: string) => text.replaceAll(String.raw`'\''`, "'"),
    call: '',
    guard: ' || exit 2',
  },
  powershell: {
    // PowerShell takes curly quotes for straight ones.
    quoted: (word: string) => (/^[a-z-]+$/.test(word) ? word : `'${word.replace(/['‘-‛]/g, '$&$&')}'`),
    unquoted: (text: string) => text.replace(/(['‘-‛])\1/g, '$1'),
    call: '& ',
    // A program that was not found leaves no code at all, and Cursor's wrapper would swallow any other.
    guard: '; if ($LASTEXITCODE -ne 0) { exit 2 }',
  },
}
const WORD = String.raw`'((?:'\\''|''|[^'])*)'|"([^"]*)"|(\S+)`
const PROGRAM = new RegExp(`^(?:& )?(?:${WORD}) (?:${WORD}) hook `)

export const quoted = (word: string, shell = SHELL) => SYNTAX[shell].quoted(word)

/** With `blocks`, the line exits with 2 if Node or Interlock is gone. The shell's own code would let the call run. */
export function commandLine(words: string[], blocks: boolean, shell = SHELL): string {
  const { call, quoted, guard } = SYNTAX[shell]
  return call + words.map(quoted).join(' ') + (blocks ? guard : '')
}

/** The Node and the script that a line of `commandLine` starts. */
export function programIn(line: string, shell = SHELL): string[] {
  const [, ...words] = PROGRAM.exec(line) ?? []
  return words.flatMap((word) => (word === undefined ? [] : SYNTAX[shell].unquoted(word)))
}

/** This Node and this Interlock. Homebrew deletes a version's folder at each upgrade, and keeps a link to the newest. */
export function thisProgram(): string[] {
  const lasting = process.execPath.replace(/\/Cellar\/([^/]+)\/[^/]+\//, '/opt/$1/')
  return [existsSync(lasting) ? lasting : process.execPath, MAIN]
}
