import type { Json } from '../base/json.js'
import type { Action } from '../contracts/action.js'
import { toCel } from '../contracts/cel-values.js'
import { labelsOf } from '../contracts/marks.js'
import { resourceKey } from '../contracts/resource-key.js'
import { isNamedKey } from '../contracts/resources.js'
import { holdsDigest } from '../contracts/secrets.js'
import { ERASED } from './erased.js'
import type { CallEvidence, CallRecord, OutcomeRecord, PathEvidence } from './events.js'
import { guarded, MissingEvidence } from './guarded.js'
import { marksOf } from './influence.js'

export { MissingEvidence }

const NO_SQL = { verbs: [], reads: [], writes: [], bounded: true, concerns: [] }

export interface EvidenceSource {
  callEvidence(seq: number): CallEvidence | undefined
  result(outcomeSeq: number): Json | undefined
}

/** A call as rules see it: see `CALL_FIELDS`. Arguments and results stay in the archive until asked for. */
export class Call {
  outcome: OutcomeRecord | undefined
  /** For a pending call that holds secrets: the call as history will have it. */
  kept: Call | undefined
  /** For a pending call: what a yes to it would also endorse. */
  leave: Action['leave']
  readonly #source: EvidenceSource
  /** At hand from the proposal to the outcome, which is when conditions mostly ask. */
  #evidence: CallEvidence | undefined
  #args: unknown
  #statusIsOpen = false
  #digestsShown: 'secret-arguments' | 'all' | undefined

  constructor(
    readonly record: CallRecord,
    source: EvidenceSource,
    evidence?: CallEvidence,
  ) {
    this.#source = source
    this.#evidence = evidence
  }

  /** Lets go of the evidence once the archive has it. */
  release(): void {
    this.#evidence = undefined
    this.#args = undefined
  }

  /** The same call, except that its status is missing evidence while it runs, or if only the agent says so. */
  get unsettled(): Call {
    if (this.outcome && (!this.record.selfReported || this.outcome.reconciled)) return this
    const copy = this.#copy()
    copy.#statusIsOpen = true
    return copy
  }

  /** The call as it is kept, with these digests to be read as values, so that they can be compared. */
  withDigests(shown: 'secret-arguments' | 'all'): Call {
    const copy = (this.kept ?? this).#copy()
    copy.#digestsShown = shown
    return copy
  }

  #copy(): Call {
    const copy = new Call(this.record, this.#source, this.#evidence)
    copy.outcome = this.outcome
    copy.kept = this.kept
    return copy
  }

  get evidence(): CallEvidence {
    const evidence = this.#evidence ?? this.#source.callEvidence(this.record.seq)
    if (!evidence) throw new MissingEvidence(`The arguments of call ${this.record.seq} were erased.`)
    return evidence
  }

  /** The last event that changed what rules can know of it, its result aside. */
  get changedAt(): number {
    const { record, outcome } = this
    return outcome && (outcome.marks || this.marks.length > record.marks.length) ? outcome.seq : record.seq
  }

  get id(): number {
    return this.record.seq
  }
  get time(): Date {
    return new Date(this.record.time)
  }
  get principal(): string {
    return this.record.principal
  }
  get request(): string {
    return this.record.request
  }
  get task(): string {
    return this.record.task
  }
  get agent(): string {
    return this.record.agent
  }
  get tool(): string {
    return this.record.tool
  }
  get args(): unknown {
    if (this.#args) return this.#args
    const { args, secret } = this.evidence
    const seen =
      secret && this.#digestsShown !== 'all' ? guarded(args, this.#digestsShown ? secret : []) : toCel(args)
    if (this.#evidence) this.#args = seen
    return seen
  }
  get facts(): unknown {
    const { facts = {}, secret } = this.evidence
    return secret ? guarded(facts) : toCel(facts)
  }
  get does(): readonly string[] {
    return this.record.does
  }
  get effect(): boolean {
    return this.record.effect
  }
  get reversibility(): string {
    return this.record.reversibility
  }
  get target(): string[] {
    return this.record.targets.map(({ value }) => value)
  }
  get outsiders(): string[] {
    return this.record.targets.filter(({ external }) => external).map(({ value }) => value)
  }
  get external(): boolean {
    return this.record.external
  }
  get steering(): string[] {
    const values = this.record.steering.map(({ value }) => value)
    if (values.some((value) => value === ERASED || holdsDigest(value)))
      throw new MissingEvidence(`What steered call ${this.record.seq} was not kept.`)
    return [...new Set([...this.target, ...values])]
  }
  get reads(): string[] {
    return this.record.reads.filter(isNamedKey)
  }
  get writes(): string[] {
    return this.record.writes.filter(isNamedKey)
  }
  get labels(): string[] {
    return labelsOf(this.marks)
  }
  get marks(): readonly string[] {
    return marksOf(this.record, this.outcome)
  }
  get carries(): readonly string[] {
    return this.record.carries
  }
  get exposes(): readonly string[] {
    return this.record.exposes
  }
  get tainted(): boolean {
    return this.record.taintedBy !== undefined
  }
  get vouched(): boolean {
    return this.record.vouched
  }
  get doubted(): boolean {
    return this.record.doubts !== undefined
  }
  get unkept(): string[] {
    return unkeptBy(this)
  }
  get spend(): number {
    return Number(this.record.spend ?? 0)
  }
  get sql(): unknown {
    return this.record.sql ?? NO_SQL
  }
  get status(): string {
    if (this.#statusIsOpen) throw new MissingEvidence(`Call ${this.record.seq} has no outcome.`)
    const status = this.outcome?.status ?? 'running'
    return status === 'unsent' ? 'error' : status
  }
  get result(): unknown {
    const isKnown = this.outcome?.status === 'ok' && !this.record.selfReported
    const result = isKnown && this.outcome ? this.#source.result(this.outcome.seq) : undefined
    if (result === undefined) throw new MissingEvidence(`Call ${this.record.seq} has no result.`)
    return guarded(result)
  }
  /** Until the outcome is recorded, the worst that its contract allows. */
  get untrusted(): boolean {
    const { trusted, inherited } = this.record
    return this.outcome?.untrusted ?? (trusted !== 'all' || inherited?.untrusted !== undefined)
  }
}

export function pathsWrittenBy({ record, evidence }: Call): PathEvidence[] {
  const written = new Set(record.writes)
  return Object.values(evidence.paths ?? {}).filter(({ real }) => written.has(resourceKey('file', real)))
}

/** Writing into a folder loses nothing that it holds, and deleting it does. */
export function unkeptBy(call: Call, around = ({ unkept = [] }: PathEvidence) => unkept): string[] {
  const deletes = call.record.does.includes('delete')
  const lost = pathsWrittenBy(call).flatMap((path) =>
    around(path).filter((unkept) => deletes || unkept.length <= path.real.length),
  )
  return [...new Set(lost)]
}
