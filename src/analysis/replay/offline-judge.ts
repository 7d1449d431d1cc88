import { posix } from 'node:path'
import { canonicalJson, type JsonObject, writeJson } from '../../base/json.js'
import { type Decision, decide, denial } from '../../decision/decide.js'
import type { Call } from '../../history/call.js'
import type { Actor, CallEvidence, OutcomeStatus } from '../../history/events.js'
import { History } from '../../history/history.js'
import { influenceOf } from '../../history/influence.js'
import { MemoryArchive } from '../../history/memory-archive.js'
import { absolutePath } from '../../policy/folders.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import type { Policy } from '../../policy/program/compile.js'

export const SOLE_ACTOR: Actor = {
  tenant: DEFAULT_TENANT,
  principal: 'principal',
  request: 'request',
  task: 'task',
  agent: 'agent',
  context: 'request',
}

/** Judges calls through `decide()` with no store, token or upstream. Each judge has a history of its own. */
export class OfflineJudge {
  readonly history: History
  readonly #archive = new MemoryArchive()
  #seq = 0

  /** Set `time` to let time pass. */
  constructor(
    readonly policy: Policy,
    public time: number,
    /** Whether a tool's results are only the agent's word. */
    private readonly isSelfReported?: (tool: string) => boolean,
  ) {
    this.history = new History(this.#archive, policy.plans)
  }

  /** The principal's own words. */
  addWords(text: string, actor = SOLE_ACTOR): void {
    this.#addMessage('principal', text, true, actor)
  }

  /** Anything else that reached the agent outside a known call's result, such as an untrusted trigger. */
  addInput(from: string, text: string, actor = SOLE_ACTOR): void {
    this.#addMessage(from, text, false, actor)
  }

  /** Changes no history: pass the decision's `call` to `addCall` if it ran. */
  decide(tool: string, args: JsonObject, actor = SOLE_ACTOR, facts?: JsonObject): Decision {
    const { policy, history, time } = this
    const contract = policy.contracts.get(tool)
    if (!contract) return denial('withheld', 'The tool has no contract.')
    const missing = contract.facts.find(({ name }) => !(facts && Object.hasOwn(facts, name)))
    if (missing) return denial('evidence', `The fact "${missing.name}" cannot be looked up offline.`)

    const evidence: CallEvidence = { args, facts, selfReported: this.isSelfReported?.(tool) }
    const lookUp = {
      path: (text: string) => {
        const absolute = posix.normalize(absolutePath(text, policy.sources).replaceAll('\\', '/'))
        return { absolute, real: absolute }
      },
      recalled: (isExposed: (mark: string) => boolean, told: JsonObject) =>
        history.recalled(actor, told, time, isExposed),
    }
    const action = canonicalJson([tool, args])
    return decide({ seq: ++this.#seq, time, actor, contract, action, evidence, lookUp }, policy, history, {})
  }

  addCall(call: Call): void {
    this.#archive.addEvidence(call.id, writeJson(call.evidence))
    this.history.addCall(call)
  }

  /** `result` has the form of an MCP tool result. */
  addResult(call: Call, result: JsonObject, status?: OutcomeStatus): void {
    const seq = ++this.#seq
    this.#archive.addEvidence(seq, writeJson(result))
    status ??= result.isError === true ? 'error' : 'ok'
    this.history.addOutcome(call, { seq, time: this.time, status, result })
  }

  #addMessage(from: string, text: string, trusted: boolean, actor: Actor): void {
    const seq = ++this.#seq
    this.#archive.addEvidence(seq, writeJson({ text }))
    const brings = influenceOf(seq, !trusted, [])
    this.history.addMessage({ kind: 'message', seq, time: this.time, ...actor, from, trusted, brings })
  }
}
