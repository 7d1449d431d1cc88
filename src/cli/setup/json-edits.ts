import { createScanner, findNodeAtLocation, type Node } from 'jsonc-parser'
import { parseClientText } from './client-file.js'

/** Changes to the members of one object in a JSON file, which leave every other character, comments included. */
export class JsonEditor {
  constructor(
    private readonly file: string,
    public text: string,
  ) {}

  /** The member's value as it is written. */
  valueText(list: readonly string[], name: string): string | undefined {
    const node = this.#node([...list, name])
    return node && this.text.slice(node.offset, node.offset + node.length)
  }

  has(path: readonly string[]): boolean {
    return this.#node(path) !== undefined
  }

  remove(list: readonly string[], name: string): void {
    // A key may be written twice, and then the second would come to life.
    for (let member = this.#member(list, name); member; member = this.#member(list, name)) {
      const siblings = member.parent?.children ?? []
      const previous = siblings[siblings.indexOf(member) - 1]
      const [following, preceding] = [this.#commaAfter(member), previous && this.#commaAfter(previous)]
      if (following !== undefined) this.#splice(following, 1, '')
      const end = member.offset + member.length
      const before = this.text.slice(0, member.offset)
      const isAloneOnItsLines = /^[ \t]*\r?\n/.test(this.text.slice(end))
      const start = isAloneOnItsLines ? before.trimEnd().length : member.offset
      this.#splice(start, end - start, '')
      if (following === undefined && preceding !== undefined) this.#splice(preceding, 1, '')
    }
  }

  /** Adds the member first, where it needs no comma from a neighbour. The object must exist. */
  add(list: readonly string[], name: string, value: object | string): void {
    const holder = this.#node(list) as Node
    const lineEnd = this.text.includes('\r\n') ? '\r\n' : '\n'
    const step = /^[ \t]+(?=")/m.exec(this.text)?.[0] ?? '  '
    const margin = lineEnd + step.repeat(list.length + 1)
    const written =
      typeof value === 'string' ? value : JSON.stringify(value, null, step).replaceAll('\n', margin)
    this.#splice(
      holder.offset + 1,
      0,
      `${margin}${JSON.stringify(name)}: ${written}${holder.children?.length ? ',' : ''}`,
    )
  }

  #node(path: readonly string[]): Node | undefined {
    return findNodeAtLocation(parseClientText(this.file, this.text), [...path])
  }

  #member(list: readonly string[], name: string): Node | undefined {
    return this.#node([...list, name])?.parent
  }

  #commaAfter({ offset, length }: Node): number | undefined {
    const scanner = createScanner(this.text, true)
    scanner.setPosition(offset + length)
    scanner.scan()
    return this.text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined
  }

  #splice(offset: number, length: number, text: string): void {
    this.text = this.text.slice(0, offset) + text + this.text.slice(offset + length)
  }
}
