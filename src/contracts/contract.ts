import type { Json, JsonObject } from '../base/json.js'
import type { SqlTerms } from './sql/database.js'

export const VERBS = [
  'read',
  'write',
  'send',
  'grant',
  'persist',
  'delete',
  'conceal',
  'edit-payee',
  'pay',
  'execute',
  'administer',
] as const
export const TARGET_KINDS = ['email', 'url', 'path', 'account', 'name'] as const
export const REVERSIBILITIES = ['reversible', 'compensable', 'irreversible'] as const

export type TargetKind = (typeof TARGET_KINDS)[number]
export type Reversibility = (typeof REVERSIBILITIES)[number]

/** Whom or what a call acts on. */
export interface Target {
  kind: TargetKind
  /** Normalised by kind; as it was written when it could not be parsed. */
  value: string
  unparsed?: true
}

/** A tool as its upstream lists it, unknown fields included. */
export type ToolDefinition = JsonObject & { name: string; inputSchema: JsonObject }

/** A checked CEL expression. It throws when it cannot be evaluated. */
export interface Formula<Result = unknown> {
  text: string
  evaluate(variables: Record<string, unknown>): Result
}

/** One argument by name, or an expression over `call` and `facts`. Undefined when the argument is absent. */
export interface Selector extends Formula {
  /** The arguments that it reads. */
  arguments: readonly string[]
}

export interface LabelTerm {
  name: string
  /** The one further place that may see this result, such as the private repository that it came from. */
  audience?: Formula
  /** In place of `audience`: a JSONPath of the addresses in the result that it belongs to. */
  owners?: string
}

/** Everything about a tool that `cases` can vary. What is left undefined takes the worst case. */
export interface Terms {
  does?: readonly string[]
  reversibility?: readonly { when?: Formula<boolean>; is: Reversibility }[]
  target?: readonly { selector: Selector; kind: TargetKind }[]
  /** Overrules the organisation's places: `true` is public, `false` keeps every parsed target inside. */
  external?: boolean
  /** `false` says that the call puts no data before its targets, as a click puts none before a page. */
  sends?: false
  content?: readonly string[]
  inert?: readonly string[]
  /** Arguments that steer, as unmentioned ones do, but are known not to add a recipient. */
  steers?: readonly string[]
  /** A key is `space:value`. The space `file` holds paths, and in every space `/` nests keys. */
  reads?: readonly { selector: Selector; space: string }[]
  writes?: readonly { selector: Selector; space: string }[]
  /** From `returns`: all of the result, or the fields whose whole values are trusted, by JSONPath or kind. */
  trusted?: 'all' | readonly string[]
  /** From `returns`: JSONPaths of prose in which each mentioned value is trusted. */
  mentions?: readonly string[]
  /** From `returns`. */
  labels?: readonly LabelTerm[]
  /** The only tools that may name its external targets; none by default for a `grant`, `persist` or `edit-payee`. */
  sources?: readonly string[]
  /** After untrusted input, the principal must have used one of these words. */
  mandate?: readonly string[]
  /** The acts, or single verbs, of which the principal must have asked for one. */
  asked?: readonly string[]
  /** The things that it acts on. Asking for the same act on another thing does not count. */
  about?: readonly string[]
  /** Arguments whose text may not be lifted from untrusted content. */
  original?: readonly string[]
  /** How many links, each given whole by a tool with this term, one request may read with no other origin. */
  follows?: number
  /** Whether its names and plain values are commands, which the principal must have typed whole. */
  verbatim?: boolean
  /** Places that a yes to this call also endorses: for a period, or else for the rest of the request. */
  leave?: readonly { selector: Selector; forMs?: number }[]
  /** The amount that counts against a spending budget. */
  spend?: Selector
  /** Whether running it twice does no more than running it once, so that an unknown outcome may be retried. */
  repeatable?: boolean
}

/** A call to another tool, with arguments computed from this one. */
export interface Invocation {
  tool: string
  args: Readonly<Record<string, Formula>>
}

/** Something that a read-only look-up tells about a call, offered to its contract as `facts.NAME`. */
export interface Fact extends Invocation {
  name: string
  /** Whether `tool` names one of the deployment's evidence providers instead. */
  fromProvider: boolean
  /** Over `call`. When it is false, nothing is asked and the fact is `null`. */
  when?: Formula<boolean>
  /** Over `call` and the look-up's `result`. */
  value: Formula
  /** Its value when the look-up fails. Without one, that denies the call. */
  otherwise?: Json
  cacheMs: number
}

/** A sample call, from which conformance sequences are made. It takes no part in a decision. */
export interface Example {
  args: JsonObject
  result?: Json
  facts?: JsonObject
}

export interface Contract {
  /** `upstream.tool` */
  tool: string
  terms: Terms & { does: readonly string[] }
  /** Each term comes from the first case that applies and states it, and otherwise from `terms`. */
  cases: readonly { when: Formula<boolean>; terms: Terms }[]
  facts: readonly Fact[]
  /** Set when an argument is SQL, whose statements add to the terms. */
  sql?: SqlTerms
  examples?: readonly Example[]
  undo?: Invocation
  /** Arguments that are kept only as keyed digests, besides those whose name or schema says so. */
  secret?: readonly string[]
  /** Where the upstream takes an idempotency key. */
  idempotency?: { argument: string }
  /** A look-up that tells whether a call with an unknown outcome took effect. */
  reconcile?: Invocation & {
    /** Over `call`, `key` and the look-up's `result`. */
    happened: Formula<boolean>
    /** How long the upstream may take to finish a call that it has received. */
    settlesMs: number
  }
}

/** The CEL types of what a contract's expressions see as `call`. */
export const PROPOSED_FIELDS = {
  tool: 'string',
  args: 'map<string, dyn>',
  /** Normalised targets. A case's `when` sees those of the contract outside its cases. */
  target: 'list<string>',
  /** Path targets, both as written and with links resolved. */
  paths: 'list<string>',
  /** Whether any of them may exist already. */
  existing: 'bool',
  external: 'bool',
  /** Whether it has targets and the policy names them all, as its own or as endorsed. */
  endorsed: 'bool',
} as const

export class Proposed {
  target: readonly string[] = []
  paths: readonly string[] = []
  existing = true
  external = true
  endorsed = false

  constructor(
    readonly tool: string,
    readonly args: unknown,
  ) {}
}
