import { counted } from '../../base/wording.js'
import type { ReplayedCall } from './replayer.js'

const ONE_RUN_A_LINE =
  'Each line must hold one whole run. "jq -c ." puts indented JSON on one line, and "jq -c .[]" splits a list of runs.'

/** The totals of a replay. */
export class Summary {
  runs = 0
  badLines = 0
  #interrupted = 0
  readonly #verdicts = { permit: 0, hold: 0, deny: 0 }
  readonly #rules = new Map<string, { calls: number; example: string }>()

  add(calls: readonly ReplayedCall[]): void {
    this.runs++
    if (calls.some(({ decision }) => decision.verdict !== 'permit')) this.#interrupted++
    for (const { tool, decision } of calls) {
      this.#verdicts[decision.verdict]++
      if (decision.verdict === 'permit') continue
      const reason = decision.verdict === 'deny' ? `: ${decision.reason}` : ''
      const rule = this.#rules.get(decision.rule) ?? { calls: 0, example: `${tool.slice(0, 80)}${reason}` }
      rule.calls++
      this.#rules.set(decision.rule, rule)
    }
  }

  get lines(): string[] {
    const { permit, hold, deny } = this.#verdicts
    const rules = [...this.#rules].sort(([, first], [, second]) => second.calls - first.calls)
    return [
      `${counted(this.runs, 'run')}, ${this.#interrupted} interrupted. ` +
        `${counted(permit + hold + deny, 'call')}: ${permit} permitted, ${hold} held, ${deny} denied.`,
      ...rules.map(
        ([name, { calls, example }]) => `${String(calls).padStart(7)}  ${name}, first on ${example}`,
      ),
      ...(this.badLines > 0 ? [`${counted(this.badLines, 'line')} could not be read.`] : []),
      ...(this.badLines > 0 && this.runs === 0 ? [ONE_RUN_A_LINE] : []),
    ]
  }
}
