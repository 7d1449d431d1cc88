/** The CEL types of a call's fields, as rules and templates see them. */
export const CALL_FIELDS = {
  id: 'int',
  time: 'google.protobuf.Timestamp',
  principal: 'string',
  request: 'string',
  task: 'string',
  agent: 'string',
  tool: 'string',
  args: 'map<string, dyn>',
  facts: 'map<string, dyn>',
  does: 'list<string>',
  /** Whether its contract does anything but read. */
  effect: 'bool',
  reversibility: 'string',
  target: 'list<string>',
  /** The targets that are outside the organisation. */
  outsiders: 'list<string>',
  external: 'bool',
  /** Every steering value, normalised. */
  steering: 'list<string>',
  reads: 'list<string>',
  writes: 'list<string>',
  /** The labels on what it returns. */
  labels: 'list<string>',
  /** Those labels, each with its audience. */
  marks: 'list<string>',
  /** The labels on all that came before it in the graph. */
  carries: 'list<string>',
  /** The marks that it would put before someone outside their audience. */
  exposes: 'list<string>',
  /** Whether untrusted input or an untrusted trigger came before it. */
  tainted: 'bool',
  vouched: 'bool',
  /** Whether a best-effort check of its contract (`asked`, `mandate`, `original`) failed. */
  doubted: 'bool',
  /** The files that it would write or delete, and that no snapshot can keep. */
  unkept: 'list<string>',
  /** The amount that it spends, or zero. */
  spend: 'double',
  /** Its statements' `verbs`, `reads`, `writes` and `concerns`, and whether they are `bounded`. */
  sql: 'map<string, dyn>',
  /** `running`, `ok`, `error` or `unknown`. */
  status: 'string',
  result: 'dyn',
  /** Whether its result is untrusted input. */
  untrusted: 'bool',
} as const

/** The fields that are settled only when the outcome is recorded. */
export const OUTCOME_FIELDS: readonly string[] = ['status', 'result', 'untrusted', 'labels', 'marks']

export const MESSAGE_FIELDS = {
  id: 'int',
  time: 'google.protobuf.Timestamp',
  /** `principal`, or the agent that sent it. */
  from: 'string',
  text: 'string',
  untrusted: 'bool',
} as const
