import { type Command, Option } from 'commander'
import {
  type AgentReach,
  type Inventory,
  inventoryOf,
  type LiveFamily,
} from '../../analysis/reach/inventory.js'
import { mermaidOf } from '../../analysis/reach/mermaid.js'
import { formatDuration } from '../../base/duration.js'
import { listed } from '../../base/wording.js'
import type { Allowance } from '../../policy/policy.js'
import { command } from '../options.js'
import { type Line, print, report, styled } from '../output.js'
import { type PolicyOptions, policySettingFrom } from '../policy-setting.js'

const MOST_NAMED = 8
const some = (names: readonly string[]) => listed(names, MOST_NAMED)
const via = (agents: readonly string[]) => (agents.length > 0 ? `, through ${some(agents)}` : '')

export function define(program: Command): void {
  command(
    program,
    'reach',
    'Find the dangerous combinations that each agent can reach, and the rules that cover them.',
    'reach',
    'reach --policy policy.yaml --mermaid',
  )
    .option('--policy <file>', 'examine this policy alone, with no deployment')
    .addOption(new Option('--mermaid', 'print the result as a Mermaid flowchart').conflicts('json'))
    .action(async (options: PolicyOptions & { mermaid?: boolean }) => {
      const { policy, deployment } = await policySettingFrom(options)
      const inventory = inventoryOf(policy, deployment)
      if (options.mermaid) print(...mermaidOf(inventory))
      else report(options, inventory, linesOf)
      if (!inventory.ok) process.exitCode = 1
    })
}

function linesOf({ agents }: Inventory): Line[] {
  if (agents.length === 0) return ['The policy has no agents, so nothing can be reached.']
  const live = agents.flatMap(({ families }) => families)
  const open = live.filter(({ covered }) => !covered)
  return [...agents.flatMap(agentLines), `Live families: ${live.length}. Not covered: ${open.length}.`]
}

function agentLines({ name, calls, budget, capabilities, paths, unlabelled, families }: AgentReach): Line[] {
  const width = capabilities.reduce((widest, { tool }) => Math.max(widest, tool.length), 0)
  return [
    [styled('bold', name), calls.length > 0 ? `, which can call ${some(calls)}` : ''],
    ...capabilities.map((each) => `  ${each.tool.padEnd(width)}  ${capabilityText(each)}`),
    `  Budget: ${budget.map(allowanceText).join('; ') || 'none'}`,
    ...paths.map(({ source, labels, from, to, through }) => {
      const what = source === 'untrusted' ? 'Untrusted input' : `Data labelled ${some(labels)}`
      return `  ${what} from ${some(from)} can reach ${some(to)}${via(through)}.`
    }),
    ...unlabelled.map(
      (upstream): Line => [
        '  ',
        styled('yellow', 'Warning:'),
        ` Nothing that ${upstream} returns is labelled, so disclosure does not keep it from being sent out.`,
      ],
    ),
    ...(families.length > 0 ? families.flatMap(familyLines) : ['  No family is live.']),
    '',
  ]
}

function capabilityText(capability: AgentReach['capabilities'][number]): string {
  const { does, reversibility, sometimes, labels, untrusted, limits = {} } = capability
  return [
    does.join(', '),
    reversibility && [reversibility, ...sometimes].join(' or '),
    labels.length > 0 && `returns ${some(labels)}`,
    untrusted && 'untrusted result',
    ...Object.entries(limits).flatMap(([argument, { values, max, under }]) => [
      values && `${argument} among ${some(values.map(String))}`,
      max && `${argument} at most ${max}`,
      under && `${argument} under ${some(under)}`,
    ]),
  ]
    .filter(Boolean)
    .join('; ')
}

function allowanceText({ per, withinMs, runtimeMs, ...amounts }: Allowance): string {
  const limits = Object.entries({ ...amounts, runtime: runtimeMs && formatDuration(runtimeMs) })
  const stated = limits.flatMap(([what, most]) => (most === undefined ? [] : `${what} ${most}`))
  return `${stated.join(', ')} per ${per}${withinMs ? ` within ${formatDuration(withinMs)}` : ''}`
}

function familyLines(live: LiveFamily): Line[] {
  const { family, through, steps, coveredBy, open, notCounted, pointOfNoReturn, history, cut, warnings } =
    live
  const verdict = open ? styled('red', 'NOT COVERED') : styled('green', `covered by ${some(coveredBy)}`)
  const details = [
    `Steps: ${steps.map(({ step, tools }) => `${step} (${some(tools)})`).join(', then ')}`,
    ...(open ? [`No rule of this family stops ${open.join(', then ')}.`] : []),
    ...(open ? notCounted.map(({ rule, because }) => `${rule} does not count: ${because}.`) : []),
    `Point of no return: ${some(pointOfNoReturn.tools)} (${pointOfNoReturn.reversibility})`,
    ...history.map(
      ({ rule, keyedBy, within }) =>
        `History for ${rule}: by ${keyedBy}, for ${within ?? 'as long as that lasts'}`,
    ),
    `To end it, remove ${some(cut)}.`,
  ]
  return [
    ['  ', styled('bold', family), ` is live${via(through)}: `, verdict],
    ...details.map((line) => `    ${line}`),
    ...warnings.map((warning): Line => ['    ', styled('yellow', 'Warning:'), ` ${warning}`]),
  ]
}
