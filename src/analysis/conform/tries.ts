import { toolsMatching } from '../../policy/matching.js'
import type { Policy } from '../../policy/program/compile.js'
import type { Holders } from './combinations.js'
import { distinct, type Samples } from './samples.js'
import type { Draft } from './stage.js'

export const MAX_TRIES = 12

/** Ways to call some tools in turn, of which one may have the effect that is wanted. */
export class Tries {
  constructor(
    private readonly policy: Policy,
    private readonly samples: Samples,
    private readonly holders: Holders,
  ) {}

  /** The plainest samples together, then one call changed at a time. `rule` is the one to be set off. */
  of(tools: readonly string[], cast: readonly string[], rule?: string): Draft[][] {
    const choices = tools.map((tool, at) =>
      this.samples.of(tool, rule).map((sample) => ({ agent: cast[at], ...sample })),
    )
    const pick = (choose: (at: number) => number) =>
      choices.map((each, at) => (each[choose(at)] ?? each[0]) as Draft)
    const turns = Array.from({ length: MAX_TRIES }, (_, turn) => turn)
    const tries = turns.flatMap((turn) => [
      pick(() => turn),
      ...tools.map((_, only) => pick((at) => (at === only ? turn : 0))),
    ])
    const first = distinct(tools.flatMap((tool, at) => this.#prerequisites(tool, cast[at] as string, rule)))
    const prepared = distinct(tries).flatMap((drafts) => [drafts, [...first, ...drafts]])
    return distinct(prepared).slice(0, MAX_TRIES)
  }

  /** The calls that other rules require before this one. */
  #prerequisites(tool: string, agent: string, except?: string): Draft[] {
    const { contracts } = this.policy
    const rules = this.policy.rulesFor(tool).filter(({ name, observe, steps }) => {
      return (
        name !== except && !observe && steps.some((step) => toolsMatching(step, contracts).includes(tool))
      )
    })
    return rules.flatMap(({ name, requires }) =>
      requires.flatMap((step) => {
        const required = toolsMatching(step, contracts).find((each) => this.holders.of(each).length > 0)
        if (required === undefined) return []
        const holders = this.holders.of(required)
        return {
          agent: holders.includes(agent) ? agent : holders[0],
          ...this.samples.required(required, name),
        }
      }),
    )
  }
}
