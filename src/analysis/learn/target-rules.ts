import { InterlockError } from '../../base/errors.js'
import { counted } from '../../base/wording.js'
import type { Policy } from '../../policy/program/compile.js'
import type { Habits } from './habits.js'
import { withHeadroom } from './limits.js'
import { quoted, type YamlEditor } from './yaml-editor.js'

export const DATALOG_FILE = 'learned.dl'
export const DATALOG_HEADING = '% Written by "interlock learn", which replaces this file.'

/** By agent, and then by tool. Targets are an agent's text, so they are values and never part of an expression. */
const KNOWN = 'knownTargets'
const PER_DAY = 'targetsPerDay'

const IS_NEW = [
  `next.agent in values.${KNOWN} && next.tool in values.${KNOWN}[next.agent]`,
  `next.target.exists(each, !(each in values.${KNOWN}[next.agent][next.tool]))`,
].join(' && ')

/** Holds new targets of the tools whose targets have settled, and too many in a day of the others. */
export function limitTargets(editor: YamlEditor, policy: Policy, { agent, tools }: Habits) {
  const notes = [...tools].flatMap(([tool, { targets }]) => {
    if (!targets.hasAny) return []
    const { settled, peakPerDay } = targets
    if (settled) {
      const path = ['values', KNOWN, agent, tool]
      const known = new Set(editor.list<string>(path))
      const all = [...new Set([...known, ...settled])]
      if (all.length === known.size) return []
      editor.set(path, all.map(quoted))
      return `${tool} keeps to ${counted(settled.length, 'target')}. Any other is stopped. Agents chose these, so read them.`
    }
    if (peakPerDay === undefined) return `${tool} has too many targets to count. Only the budget limits them.`
    const [path, most] = [['values', PER_DAY, agent, tool], withHeadroom(peakPerDay)]
    if ((editor.get<number>(path) ?? Infinity) <= most) return []
    editor.set(path, most)
    return `${tool} keeps meeting new targets, up to ${peakPerDay} different ones in a day. More than ${most} are stopped.`
  })

  const pairsIn = (value: string) =>
    Object.entries(editor.get<Record<string, object>>(['values', value]) ?? {}).flatMap(([agent, byTool]) =>
      Object.keys(byTool).map((tool) => ({ agent, tool })),
    )
  const [listed, rated] = [pairsIn(KNOWN), pairsIn(PER_DAY)]
  if (listed.length > 0) {
    addRule(editor, policy, 'new-target', { says: 'This agent has not used this target before.' })
    const step = ['rules', 'new-target', 'steps', 'next']
    editor.set([...step, 'tool'], [...new Set(listed.map(({ tool }) => tool))], { flow: true })
    editor.set([...step, 'when'], IS_NEW)
  }
  if (rated.length === 0) return { notes }
  const says = 'This agent has reached more different targets within a day than it usually does.'
  addRule(editor, policy, 'many-targets', { says, scope: 'tenant', match: 'many_targets' })
  if (!editor.list(['datalog']).includes(DATALOG_FILE)) editor.append(['datalog'], DATALOG_FILE)
  return { notes, datalog: datalogFor(rated) }
}

/** Every approver gets the rule, since a hold needs one who may decide all the rules that matched. */
function addRule(editor: YamlEditor, { approvers, rules }: Policy, name: string, terms: object): void {
  if (rules.some((rule) => rule.name === name && rule.family === 'drift')) return
  if (rules.some((rule) => rule.name === name))
    throw new InterlockError('refused', `The policy has a rule of its own named "${name}". Rename it.`)
  editor.set(['rules', name], {
    family: 'drift',
    ...terms,
    verdict: approvers.size > 0 ? 'approve' : 'forbid',
  })
  for (const approver of approvers.keys()) {
    const path = ['approvers', approver, 'may']
    if (!editor.list(path).includes('drift')) editor.append(path, 'drift')
  }
}

function datalogFor(rated: readonly { agent: string; tool: string }[]): string {
  const clauses = rated.map((pair) => {
    const [agent, tool] = [JSON.stringify(pair.agent), JSON.stringify(pair.tool)]
    return `recent_target(${agent}, ${tool}, T) :- tool(P, ${tool}), agent(P, ${agent}), target(P, T), P within 1d.`
  })
  return `${DATALOG_HEADING}
${clauses.join('\n')}

many_targets(C) :-
  agent(C, Agent), tool(C, Tool),
  { Agent in values.${PER_DAY} && Tool in values.${PER_DAY}[Agent] },
  N = count(recent_target(Agent, Tool, _)),
  { N > values.${PER_DAY}[Agent][Tool] }.
`
}
