import { canonicalJson, scalarsIn } from '../../base/json.js'
import type { DecisionReceipt } from '../../receipts/receipt.js'
import type { Trial } from '../../runtime/trial/trial.js'
import type { CallStep, TestStep, WrittenTest } from '../policy-tests/format.js'
import { Play } from '../policy-tests/play.js'
import type { PolicyTest } from '../policy-tests/read.js'
import { inspectHolds } from './approval-context.js'
import { compact } from './baseline.js'
import type { Sample } from './samples.js'

const MAX_RECEIPTS_READ = 10_000

export type Draft = Sample & Pick<CallStep, 'agent' | 'task' | 'request' | 'principal'>

/** Calls whose verdicts are not yet known, among other steps. It ends with a call. */
export interface Script extends Pick<WrittenTest, 'goal' | 'trigger'> {
  steps: readonly (Draft | Exclude<TestStep, CallStep>)[]
}

export interface Rehearsal {
  /** What happened, as a sequence that expects it to happen again. It ends at the first denial. */
  sequence: WrittenTest
  /** The last call that was tried. */
  last: CallStep
  /** Whether that was the last of the drafts. */
  reachedEnd: boolean
  templates: readonly string[]
}

export interface Run {
  /** Why the sequence did not end as it expects. */
  failure?: string
  holds: Awaited<ReturnType<typeof inspectHolds>>
}

export const isCall = (step: TestStep): step is CallStep => 'tool' in step

/** The principal's words name every value, so that no call is held merely for a value with no origin. */
export function goalFor(drafts: readonly Sample[]): string {
  return [...new Set(drafts.flatMap(({ args }) => scalarsIn(args)).map(String))].join(' and ')
}

/** Plays sequences in a trial, each from an empty history. */
export class Stage {
  readonly #runs = new Map<string, Run>()

  constructor(private readonly trial: Trial) {}

  /** A sequence that a rehearsal has just played, verdict for verdict, is not played again. */
  async run(sequence: WrittenTest): Promise<Run> {
    const rehearsed = this.#runs.get(keyOf(sequence))
    if (rehearsed) return rehearsed
    await this.trial.reset()
    const problem = await new Play(this.trial, playable(sequence)).failure()
    return this.#review(sequence, problem && `Step ${problem.line}: ${problem.message}`)
  }

  /** Finds out what the policy does with some calls. Holds are approved, except for the last call's. */
  async rehearse({ steps: drafts, ...opening }: Script, approvesLast = false): Promise<Rehearsal> {
    await this.trial.reset()
    const { store, holds } = this.trial.faces.read
    const test = playable({ ...opening, steps: [] })
    const play = new Play(this.trial, test)
    const steps: TestStep[] = []
    const take = (step: TestStep) => {
      test.steps = [step]
      return play.failure()
    }
    const call = async (draft: Draft) => {
      const afterSeq = store.nextSeq() - 1
      await take({ ...draft, expect: 'permit' } as CallStep)
      const [receipt] = this.#decisions(afterSeq)
      const step = { ...draft, expect: receipt?.verdict ?? 'deny' } as CallStep
      const rules = [receipt?.rule ?? [], (receipt?.matches ?? []).map(({ rule }) => rule)].flat()
      if (step.expect !== 'permit') step.rule = [...new Set(rules)].sort()
      steps.push(step)
      return { step, receipt }
    }
    const approve = async (id: string) => {
      for (const { name } of holds.approversOf(holds.get(id))) {
        if (holds.get(id).state === 'pending' && !(await take({ approve: name })))
          steps.push({ approve: name })
      }
      return holds.get(id).state === 'approved'
    }

    for (let index = 0; ; index++) {
      const draft = drafts[index] as Script['steps'][number]
      if (!('tool' in draft)) {
        steps.push(draft)
        await take(draft)
        continue
      }
      const reachedEnd = index === drafts.length - 1
      let { step, receipt } = await call(draft)
      if (
        receipt?.hold &&
        step.expect === 'hold' &&
        (approvesLast || !reachedEnd) &&
        (await approve(receipt.hold))
      )
        ({ step, receipt } = await call(draft))
      if (!reachedEnd && step.expect === 'permit') continue
      const sequence = { ...opening, steps }
      this.#runs.set(keyOf(sequence), await this.#review(sequence))
      return { sequence, last: step, reachedEnd, templates: receipt?.templates ?? [] }
    }
  }

  #decisions(afterSeq = 0): DecisionReceipt[] {
    const { store } = this.trial.faces.read
    return store
      .receipts({ kind: 'decision', afterSeq, limit: MAX_RECEIPTS_READ })
      .map(({ text }) => JSON.parse(text))
  }

  async #review({ steps }: WrittenTest, mismatch?: string): Promise<Run> {
    const { received, faces } = this.trial
    const calls = steps.filter(isCall)
    const permits = (tool: string) =>
      calls.filter((call) => call.tool === tool && call.expect === 'permit').length
    // A verdict proves nothing if the tool got the call anyway.
    const stray = calls.find(
      ({ tool }) => received.filter((call) => call.tool === tool).length > permits(tool),
    )
    return {
      failure: mismatch ?? (stray && `${stray.tool} received a call that was not permitted`),
      holds: await inspectHolds(faces.read, this.#decisions()),
    }
  }
}

const keyOf = (sequence: WrittenTest) => canonicalJson(compact(sequence))

/** A made-up sequence has no lines in a file, so the number of a step stands for its line. */
function playable(sequence: WrittenTest): PolicyTest {
  const problemAt: PolicyTest['problemAt'] = (step, message) => ({
    severity: 'error',
    file: '',
    line: step + 1,
    column: 1,
    message,
  })
  return { ...sequence, name: '', file: '', problemAt }
}
