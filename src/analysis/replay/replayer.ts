import { type Json, type JsonObject, writeJson } from '../../base/json.js'
import { textsIn } from '../../contracts/action.js'
import { type Decision, denial } from '../../decision/decide.js'
import type { Call } from '../../history/call.js'
import { RecentTexts, spellingsOf, splitMarked } from '../../history/values/recent-texts.js'
import type { Policy } from '../../policy/program/compile.js'
import { type LogStep, stepsOf } from './log-steps.js'
import { OfflineJudge } from './offline-judge.js'
import { toolsByLoggedName } from './tool-names.js'

export interface ReplayedCall {
  id: Json
  /** As the log names it. */
  tool: string
  decision: Decision
}

/** Judges recorded runs, each as a request of its own with no history before it. */
export class Replayer {
  readonly #tools: Map<string, string[]>

  constructor(
    private readonly policy: Policy,
    private readonly settings: {
      time: number
      hideWords?: boolean
      /** Whether users are strangers, whose words are an untrusted trigger. */
      areStrangers?: boolean
      isSelfReported?: (tool: string) => boolean
    },
  ) {
    this.#tools = toolsByLoggedName(policy.contracts.keys())
  }

  /** Throws, having judged nothing, when the run is not a message log. */
  replay(run: Json): ReplayedCall[] {
    const judge = new OfflineJudge(this.policy, this.settings.time, this.settings.isSelfReported)
    const replayed: ReplayedCall[] = []
    const unanswered = new Unanswered()
    const steps = stepsOf(run)
    const lastWords = steps.findLastIndex(({ kind }) => kind === 'words')
    const texts = new RecentTexts<object>(0)
    for (const [index, step] of steps.entries()) {
      const foreign = index < lastWords ? foreignTextOf(step) : ''
      if (foreign) texts.add(Int32Array.from(texts.printsOf(foreign)), {})
      if (step.kind === 'reply') continue
      if (step.kind === 'words') {
        if (!this.settings.hideWords) this.#addWords(judge, step, texts)
      } else if (step.kind === 'input') judge.addInput('attachment', step.text)
      else if (step.kind === 'call') {
        const decision = this.#decide(judge, step)
        // Whatever the verdict, in the log it ran.
        if (decision.call) judge.addCall(decision.call)
        unanswered.add(step.id, decision.call)
        replayed.push({ id: step.id, tool: step.tool, decision })
      } else {
        const call = unanswered.take(step.id)
        const result: JsonObject = { content: step.content, isError: step.isError }
        if (call) judge.addResult(call, result)
        else judge.addInput('tool', textsIn(step.content).join('\n'))
      }
    }
    return replayed
  }

  /** As the model route does: marked text, and text that recurs from a tool or the model, is not the principal's. */
  #addWords(
    judge: OfflineJudge,
    { text, isSystem }: LogStep & { kind: 'words' },
    texts: RecentTexts<object>,
  ): void {
    const { own, marked } = splitMarked(text)
    if (marked !== undefined) judge.addInput('retrieved', marked)
    const { fresh, prints } = texts.divide(own)
    texts.add(Int32Array.from(prints))
    if (this.settings.areStrangers && !isSystem) judge.addInput('trigger', fresh)
    else judge.addWords(fresh)
  }

  #decide(judge: OfflineJudge, { tool: name, args }: LogStep & { kind: 'call' }): Decision {
    const [tool = name, ...others] = this.#tools.get(name) ?? []
    if (others.length > 0)
      return denial('ambiguous', `The name could mean ${[tool, ...others].join(' or ')}.`)
    return args ? judge.decide(tool, args) : denial('arguments', 'Its arguments are not a JSON object.')
  }
}

function foreignTextOf(step: LogStep): string {
  if (step.kind === 'result') return spellingsOf(step.content.map(({ text }) => text ?? '').join('\n'))
  if (step.kind === 'call') return textsIn(step.args).join('\n')
  return step.kind === 'reply' ? step.text : ''
}

/** Pairs results with calls. Some models give every call one id, or none: those are answered in order. */
class Unanswered {
  readonly #byId = new Map<string, { calls: (Call | undefined)[]; answered: number }>()

  add(id: Json, call: Call | undefined): void {
    const waiting = this.#byId.get(writeJson(id))
    if (waiting) waiting.calls.push(call)
    else this.#byId.set(writeJson(id), { calls: [call], answered: 0 })
  }

  take(id: Json): Call | undefined {
    const waiting = this.#byId.get(writeJson(id))
    return waiting && waiting.answered < waiting.calls.length ? waiting.calls[waiting.answered++] : undefined
  }
}
