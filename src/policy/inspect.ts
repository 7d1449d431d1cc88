import { suggest } from '../base/suggest.js'
import { type Contract, REVERSIBILITIES, type ToolDefinition } from '../contracts/contract.js'
import type { Report } from './cel/compiler.js'
import type { Access, Reference } from './cel/references.js'
import { type Document, qualify } from './documents.js'
import { checkArgument } from './input-schemas.js'
import type { Names } from './site.js'
import type { Vocabulary } from './vocabulary.js'

const STATUSES = ['running', 'ok', 'error', 'unknown']

/** The calls that a variable can stand for. */
export interface Subject {
  tools: readonly string[]
  facts(): Names
}

export function subjectOf(tools: readonly string[], contracts: ReadonlyMap<string, Contract>): Subject {
  return {
    tools,
    facts: () => new Set(tools.flatMap((tool) => contracts.get(tool)?.facts ?? []).map(({ name }) => name)),
  }
}

/** Checks what one document's expressions and contracts say about calls against what exists. */
export class Inspector {
  constructor(
    private readonly vocabulary: Vocabulary,
    private readonly document: Document,
  ) {}

  call(reference: Reference, subject: Subject, report: Report): void {
    const [field, ...path] = reference.path
    if (field?.name === 'args') this.argument(subject.tools, { ...reference, path }, report)
    else if (field?.name === 'facts') this.fact(path[0], subject, report)
    else this.#literal(reference, report)
  }

  argument(tools: readonly string[], use: Parameters<typeof checkArgument>[1], report: Report): void {
    // A pack serves many versions of its tools.
    if (this.document.kind !== 'policy') return
    const definitions = new Map<string, ToolDefinition>()
    for (const tool of tools) {
      const definition = this.vocabulary.definitions.get(tool)
      if (definition) definitions.set(tool, definition)
      else if (!this.vocabulary.isAbsent(tool)) return
    }
    if (definitions.size > 0) checkArgument(definitions, use, report)
  }

  fact(access: Access | undefined, subject: Subject, report: Report): void {
    if (access?.name === undefined || subject.tools.length === 0) return
    const known = subject.facts()
    if (!known.has(access.name))
      report(access.offset, `Unknown fact "${access.name}"`, suggest(access.name, known.keys()))
  }

  #literal({ path, literal, isOrdered }: Reference, report: Report): void {
    if (typeof literal?.args !== 'string' || isOrdered) return
    const [kind, known] = this.#choicesAt(path.map(({ name }) => name ?? '[]').join('')) ?? []
    if (!known) return
    // A pack does not know its upstream's name, so the literal itself is given the prefix.
    const text = kind === 'tool' ? qualify(this.document, literal.args) : literal.args
    Object.assign(literal, { args: text })
    if (!known.has(text)) report(literal.start, `Unknown ${kind} "${text}"`, suggest(text, known.keys()))
  }

  #choicesAt(path: string): [string, Names] | undefined {
    switch (path) {
      case 'tool':
        return ['tool', this.vocabulary.tools]
      case 'agent':
        return ['agent', this.vocabulary.agents]
      case 'labels[]':
      case 'carries[]':
        return ['label', this.vocabulary.labels]
      case 'does[]':
        return ['verb', this.vocabulary.verbs]
      case 'reversibility':
        return ['reversibility', new Set(REVERSIBILITIES)]
      case 'status':
        return ['status', new Set(STATUSES)]
      default:
        return undefined
    }
  }
}
