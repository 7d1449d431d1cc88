import { canonicalJson } from '../base/json.js'
import { type ToolDefinition, VERBS } from '../contracts/contract.js'
import { SECRET } from '../contracts/sql/database.js'
import type { Wording } from '../history/values/requests.js'
import { Compiler } from './cel/compiler.js'
import { type Document, type Entry, entriesOf, namesIn, type PolicyInput, qualify } from './documents.js'
import type { Names, Site } from './site.js'

/** Every name that a policy's parts may use, and what is known of the real tools. */
export class Vocabulary {
  readonly tools: Names
  readonly labels: ReadonlySet<string>
  readonly agents: ReadonlySet<string>
  readonly verbs: ReadonlySet<string>
  readonly things: ReadonlySet<string>
  readonly compiler: Compiler
  readonly definitions: ReadonlyMap<string, ToolDefinition>
  readonly #listedUpstreams: ReadonlySet<string>

  constructor(documents: readonly Document[], input: PolicyInput, wording: Wording) {
    const tools = new Set(
      documents.flatMap((each) => namesIn(each, 'tools').map((tool) => qualify(each, tool))),
    )
    // A pack that could not be read is one mistake, not one for each use of its tools.
    const unread = new Set(documents.flatMap((each) => namesIn(each, 'packs')))
    for (const { upstream } of documents) unread.delete(upstream ?? '')
    this.tools = { has: (tool) => tools.has(tool) || unread.has(upstreamOf(tool)), keys: () => tools }
    this.labels = new Set([
      ...documents.flatMap((each) => namesIn(each, 'labels')),
      ...(takesSql(documents) ? [SECRET] : []),
    ])
    this.agents = new Set(documents.flatMap((each) => namesIn(each, 'agents')))
    this.verbs = new Set([...VERBS, ...documents.flatMap(({ written }) => written.effects ?? [])])
    this.things = new Set([...wording.things.values()].flat())
    const values = new Map(merged(documents, 'values').map(({ name, written }) => [name, written]))
    if (documents[0]?.written.builtins?.['untrusted-steering'] === 'strict')
      values.set('strictSteering', true)
    this.compiler = new Compiler(values)
    this.definitions = input.tools ?? new Map()
    this.#listedUpstreams = new Set([...this.definitions.keys()].map(upstreamOf))
  }

  /** Whether its upstream has listed its tools, and this is not among them. */
  isAbsent(tool: string): boolean {
    return !this.definitions.has(tool) && this.#listedUpstreams.has(upstreamOf(tool))
  }

  /** Whether the tool has a contract. It is an error if not. */
  expectTool(site: Site, tool: string): boolean {
    if (this.tools.has(tool)) return true
    if (tool.includes('*')) site.error(`"${tool}" is a wildcard`, 'Name each tool in full.')
    else if (!this.definitions.has(tool)) site.expect('tool', tool, this.tools)
    else site.error(`The tool "${tool}" has no contract`, 'Give it one under "tools", or use a pack.')
    return false
  }
}

export const takesSql = (documents: readonly Document[]) =>
  documents.some((each) => entriesOf(each, 'tools').some(({ written }) => written.sql))

export function upstreamOf(tool: string): string {
  return tool.slice(0, Math.max(tool.indexOf('.'), 0))
}

/** The entries of a section over all documents. The policy's own replace the others, which must agree. */
export function merged<S extends 'tools' | 'labels' | 'values'>(documents: readonly Document[], section: S) {
  const entries = new Map<string, ReturnType<typeof entriesOf<S>>[number]>()
  for (const entry of documents.flatMap((each) => entriesOf(each, section))) {
    const name = section === 'tools' ? qualify(entry.document, entry.name) : entry.name
    const first: Entry<unknown> | undefined = entries.get(name)
    if (!first) entries.set(name, { ...entry, name })
    else if (
      first.document.kind !== 'policy' &&
      canonicalJson(first.written) !== canonicalJson(entry.written)
    ) {
      const help = `Settle it with an entry in the policy's own "${section}".`
      entry.site.error(`Two packs define "${name}" differently`, help, { key: true })
    }
  }
  return [...entries.values()]
}
