import { parse, stringify } from 'smol-toml'
import { configIn, valueAt } from '../hook/codex-config.js'

const HEADING = /^\s*\[/
const nested = (path: readonly string[], value: unknown) =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value) as Record<string, unknown>

function parses(text: string): boolean {
  try {
    return Boolean(parse(text, { integersAsBigInt: 'asNeeded' }))
  } catch {
    return false
  }
}

/** Changes to the tables of a TOML file, which leave the lines of all others, comments included. */
export class TomlEditor {
  constructor(
    private readonly file: string,
    public text: string,
  ) {}

  /** The member as tables of its own, whichever way it is written. */
  valueText(list: readonly string[], name: string): string | undefined {
    const value = this.#valueIn(this.text, [...list, name])
    return value === undefined ? undefined : stringify(nested([...list, name], value))
  }

  has(path: readonly string[]): boolean {
    return this.#valueIn(this.text, path) !== undefined
  }

  remove(list: readonly string[], name: string): void {
    const others = Object.keys(this.#valueIn(this.text, list) ?? {}).filter((each) => each !== name)
    const before = new TomlEditor(this.file, this.text)
    const mark = this.text.startsWith('\uFEFF') ? '\uFEFF' : ''
    let heading = ''
    const kept = this.#statements(this.text.slice(mark.length)).filter((statement) => {
      if (/^\s*(#|$)/.test(statement)) return true
      if (HEADING.test(statement)) heading = `${statement}\n`
      return (
        this.#valueIn(heading + (HEADING.test(statement) ? '' : statement), [...list, name]) === undefined
      )
    })
    this.text = mark + kept.join('')
    // One inline table may have held the others too.
    for (const other of others.filter((each) => !this.has([...list, each])))
      this.add(list, other, before.valueText(list, other) as string)
  }

  add(list: readonly string[], name: string, value: object | string): void {
    const lineEnd = this.text.includes('\r\n') ? '\r\n' : '\n'
    const tables = typeof value === 'string' ? value : stringify(nested([...list, name], value))
    const text = this.text.trimEnd() + `\n\n${tables.trimEnd()}\n`.replaceAll('\n', lineEnd)
    configIn(text.replace(/^\uFEFF/, ''), this.file)
    this.text = text
  }

  #valueIn(text: string, path: readonly string[]): unknown {
    return valueAt(configIn(text.replace(/^\uFEFF/, ''), this.file), [...path])
  }

  /** The parser tells where a value of several lines ends. */
  #statements(text: string): string[] {
    const statements: string[] = []
    let open = ''
    for (const line of text.split(/(?<=\n)/)) {
      open += line
      if (!parses(open)) continue
      statements.push(open)
      open = ''
    }
    return statements
  }
}
