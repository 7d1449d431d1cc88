import type { Atom, Clause, Literal, Term } from '../../datalog/syntax.js'
import { BASE_RELATIONS } from '../../history/relations.js'
import type { Selectors } from './selectors.js'

/** How much of a principal's or tenant's history a rule can look at. */
export interface Needs {
  selectors: Selectors[]
  windowMs: number
}

const SELECTOR_OF: Record<string, keyof Selectors> = { tool: 'tools', does: 'does', label: 'labels' }
const OVER_CALLS = new Set([...BASE_RELATIONS.map(({ name }) => name), 'running'])

const nameOf = (term: Term | undefined) => (term?.kind === 'variable' ? term.name : undefined)

export function atomsIn(body: readonly Literal[]): (Literal & Atom)[] {
  return body.flatMap((literal) => {
    if (literal.kind === 'aggregate') return atomsIn(literal.body)
    return 'relation' in literal ? [literal] : []
  })
}

export function reachableFrom(goal: string, clauses: readonly Clause[]): Clause[] {
  const relations = new Set([goal])
  for (const relation of relations) {
    for (const clause of clauses.filter(({ head }) => head.relation === relation)) {
      for (const used of atomsIn(clause.body)) relations.add(used.relation)
    }
  }
  return clauses.filter(({ head }) => relations.has(head.relation))
}

export function usesMessages(clauses: readonly Clause[]): Literal | undefined {
  return clauses.flatMap(({ body }) => atomsIn(body)).find(({ relation }) => relation === 'message')
}

/**
 * Reads the needs off the clauses: every call that they can reach is covered by a selector and by the
 * window, so that leaving other calls out of memory changes no answer.
 */
export function needsOf(goal: string, clauses: readonly Clause[]): Needs {
  const narrowing = narrowingRelations(goal, clauses)
  const needs: Needs = { selectors: [], windowMs: 0 }
  const goalIsUsed = clauses.some(({ body }) => atomsIn(body).some(({ relation }) => relation === goal))

  const visit = (body: readonly Literal[], known: Set<string | undefined>, windowed?: string) => {
    const sources = body.filter(
      (literal): literal is Literal & Atom =>
        'relation' in literal && (OVER_CALLS.has(literal.relation) || narrowing.has(literal.relation)),
    )
    const seen = new Set(known)
    for (const source of sources) {
      const name = nameOf(source.terms[0])
      if (name !== '_' && seen.has(name)) continue
      const own = name === '_' ? [source] : sources.filter((other) => nameOf(other.terms[0]) === name)
      const binding = name === '_' ? own : own.filter(({ kind }) => kind !== 'not')
      if (binding.length === 0) continue
      seen.add(name)
      if (!binding.some(({ relation }) => narrowing.has(relation))) needs.selectors.push(selectorsOf(binding))
      const window = body.find((literal) => literal.kind === 'within' && literal.variable === name)
      const ms = window?.kind === 'within' ? window.ms : Infinity
      if (name !== windowed) needs.windowMs = Math.max(needs.windowMs, ms)
    }
    for (const literal of body) if (literal.kind === 'aggregate') visit(literal.body, seen)
  }
  for (const { head, body } of clauses) {
    const first = nameOf(head.terms[0])
    const isPending = head.relation === goal && !goalIsUsed
    // Whoever uses a narrowing relation answers for the window on its call.
    visit(body, new Set(isPending ? [first] : []), narrowing.has(head.relation) ? first : undefined)
  }
  return needs
}

/** Relations that pick calls out of the base relations, one at a time, and put each in their first column. */
function narrowingRelations(goal: string, clauses: readonly Clause[]): Set<string> {
  const narrows = ({ head, body }: Clause) => {
    const atoms = atomsIn(body)
    const onOwnCall = (each: Atom) =>
      OVER_CALLS.has(each.relation) && nameOf(each.terms[0]) === nameOf(head.terms[0])
    return body.some(({ kind }) => kind === 'atom') && atoms.every(onOwnCall)
  }
  const relations = new Set(clauses.map(({ head }) => head.relation))
  relations.delete(goal)
  for (const clause of clauses) if (!narrows(clause)) relations.delete(clause.head.relation)
  return relations
}

function selectorsOf(atoms: readonly Atom[]): Selectors {
  const selectors: Selectors = {}
  for (const { relation, terms } of atoms) {
    const selector = SELECTOR_OF[relation]
    if (selector && terms[1]?.kind === 'constant') selectors[selector] = [String(terms[1].value)]
  }
  return selectors
}
