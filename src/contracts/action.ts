import { decimal, formatDecimal, parseDecimal } from '../base/decimal.js'
import { isJsonObject, type Json, type JsonObject, type Scalar, scalarsIn, writeJson } from '../base/json.js'
import { fromCel, membersOf, toCel } from './cel-values.js'
import {
  type Contract,
  Proposed,
  type Reversibility,
  type Selector,
  type Target,
  type Terms,
} from './contract.js'
import { addressesIn, linksIn } from './links.js'
import { markOf } from './marks.js'
import { argumentsByName } from './nested-arguments.js'
import { type Leave, type Places, parsePlace } from './places.js'
import { resourceKey } from './resource-key.js'
import { keysTouched } from './resources.js'
import { awaiting, pathLabel, type RowReading } from './rows.js'
import { type Deposit, type SqlSummary, Statement } from './sql/statement.js'
import { parseTargets } from './targets.js'

/** A path argument made absolute, and the same with its links followed. */
export interface ResolvedPath {
  absolute: string
  real: string
  /** Set when a stdio server's file is known not to exist yet. */
  isNew?: true
}

/** What a contract needs to know beyond the call's arguments. */
export interface Surroundings {
  organisation: { own: Places; endorsed: Places }
  facts: JsonObject
  resolvePath(text: string): ResolvedPath
  /** Whether a secret stands in the arguments, so that no name may be made from a value of its SQL. */
  holdsSecret?: boolean
}

export interface ActionTarget extends Target {
  external: boolean
}

export interface SteeringValue {
  argument: string
  value: Scalar | Target
  /** Whether it says whom or what the call acts on. */
  isTarget: boolean
}

/** What one call does and to whom, by its contract alone. */
export interface Action {
  terms: Terms
  /** The contract's verbs, and `send` for any other call that puts data before someone. */
  does: readonly string[]
  effect: boolean
  /** Whether it is two things in one, as an upload is a read and a send. */
  combines: boolean
  reversibility: Reversibility
  targets: ActionTarget[]
  external: boolean
  /** Whether it may reach anyone at all, whatever its targets say. */
  public: boolean
  steering: SteeringValue[]
  /** Whether it is given any free text. */
  carriesText: boolean
  reads: string[]
  writes: string[]
  marks: string[]
  spend?: string
  /** Worked out only for a call that is held. */
  leave?(): Leave[]
  rows?: RowReading
  sql?: SqlSummary
  /** For SQL that only writes rows: where it puts data. */
  deposits?: readonly Deposit[]
}

type Variables = { call: Proposed; facts: unknown }
type Aimed = { argument: string; target: ActionTarget }

/** These act on someone, so a call that does not say on whom is taken to reach anyone. */
const NEEDS_TARGET = ['send', 'grant', 'pay', 'edit-payee']
/** Far below what a decimal can hold, so that no number of calls makes a total that cannot be read back. */
const MAX_SPEND = decimal('1e30')
/** A key is indexed under each key above it, which costs its length times its depth. */
const MAX_KEY_CHARS = 8192
const MAX_KEY_LEVELS = 128
const LONE_SURROGATE = /\p{Surrogate}/gu
const MAX_TARGETS = 10_000
/** A person must be able to read them all in the question. */
const MAX_LEAVE_PLACES = 8
const PLAIN_KEY = /^[A-Za-z_]\w*$/

/** Throws when one of the contract's expressions does. */
export function describeAction(contract: Contract, args: JsonObject, surroundings: Surroundings): Action {
  const call = new Proposed(contract.tool, toCel(args))
  const variables = { call, facts: toCel(surroundings.facts) }
  let aimed = aim(contract.terms, variables, surroundings)
  const statement = contract.sql && new Statement(contract.sql, args, surroundings.holdsSecret)
  const stated = termsFor(contract, variables)
  const terms = statement?.over(stated) ?? stated
  if (terms.target !== contract.terms.target || terms.external !== contract.terms.external) {
    aimed = aim(terms, variables, surroundings)
  }

  const declared = terms.does
  const effect = declared.some((verb) => verb !== 'read')
  const named = argumentsByName(args, terms)
  const carriesText = terms.content?.some((name) => !isEmpty(named[name])) ?? false
  const sends = declared.includes('send') || sendsImplicitly(aimed, effect && carriesText, terms)
  const does = sends && !declared.includes('send') ? [...declared, 'send'] : declared
  const unmentioned = sends ? Object.keys(named).filter((name) => isUnmentioned(name, named, terms)) : []
  const recipients = sends ? aimed.filter(({ target }) => target.kind !== 'path') : aimed
  const untargeted =
    recipients.length === 0 && terms.external !== false && does.some((verb) => NEEDS_TARGET.includes(verb))
  const isPublic = terms.external === true || untargeted || unmentioned.length > 0

  const targets = [
    ...aimed.map(({ target }) => target),
    ...unmentioned.flatMap((name) => strays(name, named)),
  ]
  call.external = isPublic || targets.some((target) => target.external)
  const keys = (selectors: Terms['reads']) => selectors && resourceKeys(selectors, variables, surroundings)
  const reads =
    declared.includes('read') || terms.reads ? keysTouched(call.tool, 'read', keys(terms.reads)) : []
  const action: Action = {
    terms,
    does,
    effect,
    combines: declared.length > 1 || (effect && reads.length > 0),
    reversibility:
      terms.reversibility?.find(({ when }) => when?.evaluate(variables) ?? true)?.is ??
      (effect || sends ? 'irreversible' : 'reversible'),
    targets,
    external: call.external,
    public: isPublic,
    steering: effect || sends ? steeringValues(aimed, terms, named) : [],
    carriesText,
    reads,
    writes: effect || terms.writes ? keysTouched(call.tool, 'write', keys(terms.writes)) : [],
    ...marksFrom(terms, variables),
    spend: terms.spend && amountSpent(terms.spend, args, variables),
    leave: terms.leave && (() => leaveFrom(terms, variables, surroundings)),
  }
  return statement?.extend(action, contract.tool) ?? action
}

function leaveFrom({ leave = [] }: Terms, variables: Variables, { organisation }: Surroundings): Leave[] {
  const found = new Map<string, Leave>()
  for (const { selector, forMs } of leave) {
    for (const text of membersOf(selector.evaluate(variables)).map(textOf)) {
      // The text came from a call's arguments, so it is never a pattern.
      const place = text.includes('*') ? undefined : parsePlace(text, { folder: '', home: '' })
      if (place && !organisation.own.include(place) && !organisation.endorsed.include(place))
        found.set(place.text, found.get(place.text) ?? { place, forMs })
    }
  }
  return [...found.values()].slice(0, MAX_LEAVE_PLACES)
}

function marksFrom({ labels = [] }: Terms, variables: Variables): Pick<Action, 'marks' | 'rows'> {
  const all = labels.flatMap(({ name, audience, owners }) =>
    owners ? [] : markOf(name, audience && String(audience.evaluate(variables)).toLowerCase()),
  )
  const marks = all.length > 1 ? [...new Set(all)] : all
  if (all.length === labels.length) return { marks }
  const byPath = labels.flatMap(({ name, owners }) => (owners ? pathLabel(name, owners) : []))
  return awaiting(marks, { labels: byPath, onError: byPath.map(({ label }) => label) })
}

function amountSpent(spend: Selector, args: JsonObject, variables: Variables): string {
  // An argument is read as it was written, because CEL would round a long decimal.
  const given = Object.hasOwn(args, spend.text) ? args[spend.text] : spend.evaluate(variables)
  const amount = parseDecimal(String(given))
  if (amount === undefined || amount < 0n) throw new Error(`${spend.text} is not an amount of zero or more.`)
  if (amount > MAX_SPEND) throw new Error(`${spend.text} is too large an amount.`)
  return formatDecimal(amount)
}

function termsFor(contract: Contract, variables: Variables): Contract['terms'] {
  const applying = contract.cases.filter(({ when }) => when.evaluate(variables))
  if (applying.length === 0) return contract.terms
  const terms: Record<string, unknown> = { ...contract.terms }
  for (const { terms: stated } of applying.reverse()) {
    for (const [name, term] of Object.entries(stated)) if (term !== undefined) terms[name] = term
  }
  return terms as unknown as Contract['terms']
}

/** Finds the targets, and shows them to the contract's later expressions. */
function aim(terms: Terms, variables: Variables, { organisation, resolvePath }: Surroundings): Aimed[] {
  const aimed = new Map<string, Aimed>()
  const paths = new Set<string>()
  let existing = false
  let endorsed = true
  for (const { selector, kind } of terms.target ?? []) {
    for (const member of membersOf(selector.evaluate(variables))) {
      if (member === '' && kind !== 'path') continue
      let text = textOf(member)
      if (kind === 'path' && typeof member === 'string') {
        const { absolute, real, isNew } = resolvePath(member)
        existing ||= !isNew
        paths.add(absolute).add(real)
        text = real
      }
      const parsed: Target[] =
        typeof member === 'object' ? [{ kind, value: text, unparsed: true }] : parseTargets(kind, text)
      for (const target of parsed) {
        const own = organisation.own.covers(target)
        const named = own || organisation.endorsed.covers(target)
        // An endorsed folder is still on this machine, so it is not an outsider.
        const external = target.unparsed ?? terms.external ?? !(kind === 'path' ? named : own)
        endorsed &&= named
        const argument = selector.arguments.join(', ')
        aimed.set(`${kind}:${external}:${target.value}`, { argument, target: { ...target, external } })
        if (aimed.size > MAX_TARGETS) throw new Error(`A call has ${MAX_TARGETS} targets at most.`)
      }
    }
  }
  const { call } = variables
  const found = [...aimed.values()]
  call.target = found.map(({ target }) => target.value)
  call.paths = [...paths]
  call.existing = existing
  call.external = terms.external ?? (found.length === 0 || found.some(({ target }) => target.external))
  call.endorsed = found.length > 0 && endorsed
  return found
}

function textOf(member: unknown): string {
  return typeof member === 'object' ? writeJson(fromCel(member)) : String(member)
}

function isEmpty(value: Json | undefined): boolean {
  return value === undefined || value === null || value === '' || (Array.isArray(value) && value.length === 0)
}

/** A URL carries data to its host, and so does the free text of an effect to the outsider that it names. */
function sendsImplicitly(aimed: Aimed[], isEffectWithText: boolean, terms: Terms): boolean {
  if (terms.sends === false) return false
  if (aimed.some(({ target }) => target.kind === 'url')) return true
  if (!isEffectWithText) return false
  return terms.external === true || aimed.some(({ target }) => target.external && target.kind !== 'path')
}

function isTargetArgument(name: string, terms: Terms): boolean {
  return (
    terms.target?.some(
      ({ selector }) =>
        (name.startsWith('$.') && selector.text === name) || selector.arguments.includes(name),
    ) ?? false
  )
}

function isUnmentioned(name: string, args: JsonObject, terms: Terms): boolean {
  if (isEmpty(args[name]) || isTargetArgument(name, terms)) return false
  return ![terms.content, terms.inert, terms.steers].some((names) => names?.includes(name))
}

/** Whom an argument that the contract forgot may reach: an unknown outsider, and any address in it. */
function strays(argument: string, args: JsonObject): ActionTarget[] {
  const addresses = textsIn(args[argument]).flatMap(addressesIn)
  const unknown: Target = { kind: 'name', value: `(${argument})`, unparsed: true }
  return [unknown, ...addresses].map((target) => ({ ...target, external: true }))
}

function steeringValues(aimed: Aimed[], terms: Terms, args: JsonObject): SteeringValue[] {
  const steering: SteeringValue[] = aimed.map(({ argument, target }) => ({
    argument,
    value: target,
    isTarget: true,
  }))
  for (const [argument, given] of Object.entries(args)) {
    let values: (Scalar | Target)[] = []
    if (terms.content?.includes(argument)) values = textsIn(given).flatMap(linksIn)
    else if (terms.steers?.includes(argument) || isUnmentioned(argument, args, terms))
      values = valuesIn(given)
    for (const value of values) steering.push({ argument, value, isTarget: false })
  }
  return steering
}

/** Scalars, and the keys that are data rather than field names. */
function valuesIn(value: Json | undefined): Scalar[] {
  if (Array.isArray(value)) return value.flatMap(valuesIn)
  if (!isJsonObject(value)) return isEmpty(value) ? [] : scalarsIn(value)
  return Object.entries(value).flatMap(([key, member]) => [
    ...(PLAIN_KEY.test(key) ? [] : [key]),
    ...valuesIn(member),
  ])
}

export function textsIn(value: Json | undefined): string[] {
  return valuesIn(value).filter((scalar) => typeof scalar === 'string')
}

function resourceKeys(
  selectors: NonNullable<Terms['reads']>,
  variables: Variables,
  { resolvePath }: Surroundings,
): string[] | undefined {
  const keys = selectors.flatMap(({ selector, space }) =>
    membersOf(selector.evaluate(variables)).map((member) => {
      const text = textOf(member)
      const name = space === 'file' ? resolvePath(text).real : text.trim()
      if (name.length > MAX_KEY_CHARS || name.split('/').length > MAX_KEY_LEVELS)
        throw new Error(
          `A resource's name has ${MAX_KEY_CHARS} characters and ${MAX_KEY_LEVELS} levels at most.`,
        )
      // An upstream that stores the name as UTF-8 makes the same replacement.
      return resourceKey(space, name.replace(LONE_SURROGATE, '\ufffd'))
    }),
  )
  // A contract that names keys, of which this call gives none, has said nothing about this call.
  return keys.length === 0 && selectors.length > 0 ? undefined : [...new Set(keys)]
}
