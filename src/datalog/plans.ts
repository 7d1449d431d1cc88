import { newDispatch, type Subscription, subscribe } from './dispatch.js'
import type { JoinOrder } from './join-order.js'
import {
  type AtomCondition,
  atomsOf,
  type Condition,
  inPattern,
  isBound,
  patternOf,
  type Relation,
  type Rule,
  type Slot,
} from './rules.js'
import type { Query, TablePlan, Trigger } from './run.js'
import { askedScan, computedScan, latestStep, matcher, tableScan } from './scans.js'
import {
  aggregateStep,
  BLAME_ALL,
  bindStep,
  compareStep,
  type Link,
  reader,
  STOP,
  type Step,
  testStep,
  withinStep,
} from './steps.js'
import type { Row, Value } from './syntax.js'
import { Table } from './table.js'

/** Scans after this one share its bit, which only makes them give up later. */
const LAST_BIT = 29

/** For each bound slot, the scans that its value came from. */
type Sources = Map<Slot, number>

function blameFor(slots: readonly Slot[], sources: Sources): number {
  return slots.reduce((blame, slot) => blame | (sources.get(slot) ?? 0), 0)
}

/** Compiles the goals of a checked program, and all that they read, to closures. */
export class Plans {
  readonly goals = new Map<string, Query>()
  readonly tables = new Map<Relation, TablePlan>()
  /** Rules of stored relations that no insert sets off. */
  readonly seeds: Trigger[] = []
  readonly #subscriptions: Subscription[] = []
  readonly #queries = new Map<Relation, Map<number, Query>>()
  readonly #cycleSeeds = new Map<Relation['cycle'], Trigger[]>()

  constructor(
    readonly order: JoinOrder,
    goals: readonly Relation[],
  ) {
    for (const goal of goals) this.goals.set(goal.name, this.#goal(goal))
    // This loop also visits the tables that it adds.
    for (const [relation, plan] of this.tables) if (relation.mode !== 'facts') this.#addRules(relation, plan)
    subscribe(this.#subscriptions)
    // Only now are all indexes known.
    for (const [relation, plan] of this.tables) {
      if (relation.mode !== 'facts') continue
      plan.shared = new Table(plan)
      for (const { head } of relation.rules) {
        const row: Row = head.map((slot) => slot.constant as Value)
        if (!plan.shared.has(row)) plan.shared.push(row, Number.POSITIVE_INFINITY)
      }
    }
  }

  #goal(relation: Relation): Query {
    if (relation.mode === 'asked') return this.#query(relation, 1)
    const slots = relation.columns.map((type, index) => ({ index, name: '_', constant: undefined, type }))
    const atom: Condition = { kind: 'atom', relation, slots, inputs: [], outputs: slots, span: undefined }
    return this.#rule({ relation, head: slots, body: [atom], slots, span: undefined }, slots.slice(0, 1))
  }

  #table(relation: Relation): TablePlan {
    const plan = this.tables.get(relation) ?? {
      name: relation.name,
      indexes: relation.mode === 'base' ? [] : [[...relation.columns.keys()]],
      stamped: false,
      dispatch: newDispatch(),
      feeds: new Set(),
      shared: undefined,
      seeds: undefined,
    }
    this.tables.set(relation, plan)
    return plan
  }

  #addRules({ mode, cycle, rules }: Relation, head: TablePlan): void {
    let seeds = this.seeds
    if (mode === 'recomputed') {
      seeds = this.#cycleSeeds.get(cycle) ?? []
      this.#cycleSeeds.set(cycle, seeds)
      head.seeds = seeds
    }
    const grows = ({ relation }: AtomCondition) =>
      mode === 'recomputed' ? cycle?.has(relation) : relation.mode === 'base' || relation.mode === 'stored'
    for (const rule of rules) {
      const sources = atomsOf(rule.body)
        .filter(grows)
        .map((atom) => ({ atom, slots: atom.slots, plan: this.#table(atom.relation) }))
      if (sources.length === 0) seeds.push({ head, query: this.#rule(rule, []) })
      for (const source of sources) {
        const rest = { ...rule, body: rule.body.filter((condition) => condition !== source.atom) }
        const trigger = { head, query: this.#rule(rest, source.slots) }
        source.plan.feeds.add(head)
        this.#subscriptions.push({ trigger, source, siblings: sources.filter((other) => other !== source) })
      }
    }
  }

  #query(relation: Relation, pattern: number): Query {
    const byPattern = this.#queries.get(relation) ?? new Map<number, Query>()
    this.#queries.set(relation, byPattern)
    const existing = byPattern.get(pattern)
    if (existing) return existing
    const givenIn = (rule: Rule) =>
      rule.head.map((slot, column) => (inPattern(pattern, column) ? slot : undefined))
    const rules = relation.rules.map((rule) => this.#rule(rule, givenIn(rule)))
    const query: Query = (given, run, emit) => {
      for (const rule of rules) if (rule(given, run, emit)) return true
      return false
    }
    byPattern.set(pattern, query)
    return query
  }

  /** `givenSlots` says where each column of the query's given row goes. */
  #rule({ head, body, slots }: Rule, givenSlots: readonly (Slot | undefined)[]): Query {
    const initial = slots.map((slot) => slot.constant ?? false)
    const load = matcher(givenSlots, (slot) => slot.constant !== undefined)
    const readHead = reader(head)
    const bound = givenSlots.filter((slot) => slot !== undefined)
    const start = this.#body(body, bound, (sources) => {
      const blame = blameFor(head, sources)
      return (frame) => (frame.emit(readHead(frame.values)) ? STOP : blame)
    })
    return (given, run, emit) => {
      run.step()
      const values = initial.slice()
      return load(given, values) && start({ values, run, emit }) === STOP
    }
  }

  #body(body: readonly Condition[], bound: readonly Slot[], finish: (sources: Sources) => Step): Step {
    const sources: Sources = new Map(bound.map((slot) => [slot, 0]))
    let scans = 0
    const links = this.order.arrange(body, new Set(bound)).map((condition) => {
      const slots = 'relation' in condition ? condition.slots : [...condition.inputs, ...condition.outputs]
      const known = new Set(slots.filter((slot) => isBound(slot, sources)))
      const blame = blameFor(slots, sources)
      const fresh = condition.outputs.filter((slot) => !known.has(slot))
      const isScan =
        fresh.length > 0 && (condition.kind === 'atom' || (condition.kind === 'bind' && condition.each))
      const bit = isScan ? 1 << Math.min(scans++, LAST_BIT) : 0
      for (const slot of fresh) sources.set(slot, isScan ? bit : blame)
      return { condition, known, blame, bit }
    })
    return links.reduceRight(
      (next, { condition, ...link }) => this.#step(condition, body, { ...link, next }),
      finish(sources),
    )
  }

  #step(condition: Condition, body: readonly Condition[], link: Link): Step {
    switch (condition.kind) {
      case 'atom': {
        const binds = (slot: Slot) => condition.slots.includes(slot) && !link.known.has(slot)
        const windowsMs = body.flatMap((each) =>
          each.kind === 'within' && binds(each.subject) ? [each.ms] : [],
        )
        return this.#scan(condition, Math.min(...windowsMs), link)
      }
      case 'not': {
        const { blame, next } = link
        const search = this.#scan(condition, Number.POSITIVE_INFINITY, { ...link, next: () => STOP })
        return (frame) => (frame.run.exists(() => search(frame) === STOP) ? blame : next(frame))
      }
      case 'latest':
        return latestStep(condition, this.#table(condition.relation), link)
      case 'compare':
        return compareStep(condition, link)
      case 'test':
        return testStep(condition, link)
      case 'bind':
        return bindStep(condition, link)
      case 'within':
        return withinStep(condition, link)
      case 'aggregate': {
        const collect: Step = (frame) => (frame.emit(frame.values) ? STOP : BLAME_ALL)
        const inner = this.#body(condition.body, condition.inputs, () => collect)
        return aggregateStep(condition, inner, link)
      }
    }
  }

  #scan(atom: AtomCondition, windowMs: number, link: Link): Step {
    const { relation, slots } = atom
    if (relation.computed) return computedScan(atom, relation.computed, link)
    if (relation.mode === 'asked')
      return askedScan(atom, this.#query(relation, patternOf(slots, link.known)), link)
    return tableScan(atom, this.#table(relation), windowMs, link)
  }
}
