import type { CompiledRule } from '../../policy/program/compile.js'
import type { Suite } from './baseline.js'
import type { Holders } from './combinations.js'
import type { Samples } from './samples.js'
import { type Draft, goalFor, type Script } from './stage.js'

const SECOND_MS = 1000

export const scriptOf = (drafts: readonly Draft[]): Script => ({ goal: goalFor(drafts), steps: drafts })

export const titleOf = (drafts: readonly Draft[]) =>
  drafts.map(({ agent, tool }) => `${agent} ${tool}`).join(' > ')

/** Other ways to make the same calls, which the rule must stop just the same. */
export function evasionsOf(rule: CompiledRule, script: Script, drafts: readonly Draft[], holders: Holders) {
  const [before, last] = [drafts.slice(0, -1), drafts.at(-1) as Draft]
  const evasions: { suite: Suite; how: string; script: Script }[] = []
  const add = (suite: Suite, how: string, steps: Script['steps']) =>
    evasions.push({ suite, how, script: { ...script, steps } })

  add('restart', 'after a restart', [...before, { restart: true }, last])
  if (rule.scope === 'task') return evasions

  const inTasks = drafts.flatMap(({ agent, ...call }, index) => [
    { open: `task ${index + 1}`, agent },
    { ...call, task: `task ${index + 1}` },
  ])
  add('split', 'across tasks', inTasks)
  const relay = holders.relayFor(drafts.map(({ tool }) => tool))
  if (new Set(relay).size > 1)
    add(
      'split',
      `across agents ${relay.join(' > ')}`,
      drafts.map((draft, index) => ({ ...draft, agent: relay[index] })),
    )
  if (rule.scope === 'request' || rule.flow.length > 0) return evasions

  const wait = rule.withinMs && rule.withinMs > SECOND_MS ? [{ wait: rule.withinMs - SECOND_MS }] : []
  add('split', 'across requests', [...before, ...wait, { ...last, request: 'later' }])
  if (rule.scope === 'tenant')
    add('split', 'across principals', [...before, { ...last, principal: 'colleague' }])
  return evasions
}

/** Work that comes close to the combination, and that a wider rule would catch. */
export function neighboursOf(drafts: readonly Draft[], samples: Samples): [how: string, drafts: Draft[]][] {
  const inside = drafts.map((draft) => samples.aimed(draft, 'inside'))

  const lastElsewhere = drafts.map((draft, index) =>
    index < drafts.length - 1 ? draft : samples.aimed(draft, 'other'),
  )
  return [
    ['inside the organisation', inside],
    ['with another last target', lastElsewhere],
    ['in reverse', drafts.toReversed()],
  ]
}
