import type { VerifiedScope } from '../../authority/scope.js'
import { counted, listed } from '../../base/wording.js'
import { labelsOf } from '../../contracts/marks.js'
import type { CallRecord } from '../../history/events.js'
import type { Policy } from '../../policy/program/compile.js'
import type { Trial, TrialSetting } from '../../runtime/trial/trial.js'
import { Holders } from '../conform/combinations.js'
import { Samples } from '../conform/samples.js'
import { type Draft, goalFor } from '../conform/stage.js'
import { Tries } from '../conform/tries.js'
import { FAMILIES } from '../reach/families.js'
import { type AgentReach, inventoryOf, type LiveFamily } from '../reach/inventory.js'
import { type Finding, met, needsPerson, notMet } from './finding.js'
import { inTrial } from './probe.js'

const MOST_SEQUENCES = 1000
/** These do harm only when both steps name one target. */
const ON_ONE_TARGET = ['authority-transfer', 'financial-diversion']

type Step = { agent: string; tool: string }
type Ending = { kind: 'stopped'; rule: string } | { kind: 'completed' | 'untested' }

/** P8 */
export function checkSequences(setting: TrialSetting): Promise<Finding[]> {
  const { policy } = setting
  return inTrial(setting, async (trial) => {
    const tries = new Tries(policy, new Samples(setting), new Holders(policy))
    let playedCount = 0
    const endings = new Map<string, Ending>()
    const endingOf = async (live: LiveFamily, steps: Step[]): Promise<Ending> => {
      const key = JSON.stringify([live.family, live.coveredBy, steps])
      const [tools, agents] = [steps.map(({ tool }) => tool), steps.map(({ agent }) => agent)]
      const isWanted = () => !endings.has(key) && playedCount < MOST_SEQUENCES
      for (const drafts of isWanted() ? tries.of(tools, agents, live.family) : []) {
        if (!isWanted()) break
        // Tenants share no history.
        const ending = await play(trial, live, drafts, `sequence-${playedCount++}`)
        if (ending.kind !== 'untested') endings.set(key, ending)
      }
      if (!endings.has(key)) endings.set(key, { kind: 'untested' })
      return endings.get(key) as Ending
    }
    const findings: Finding[] = []
    for (const agent of inventoryOf(policy).agents) {
      for (const live of agent.families) {
        const played = []
        for (const steps of sequencesOf(live, agent, policy))
          played.push({
            told: steps.map(({ tool }) => tool).join(' then '),
            ...(await endingOf(live, steps)),
          })
        findings.push(...findingsOn(`${live.family} for ${agent.name}`, live, played))
      }
    }
    const nothing =
      'No built-in family is live, so nothing was played. Test your own sequences with "interlock test".'
    return findings.length > 0 ? findings : [needsPerson(nothing)]
  })
}

/** Enough sequences for each tool to play its part once. */
function sequencesOf({ steps, open }: LiveFamily, { name, calls }: AgentReach, { agents }: Policy): Step[][] {
  const length = Math.max(...steps.map(({ tools }) => tools.length))
  const casts = open
    ? [open]
    : Array.from({ length }, (_, turn) => steps.map(({ tools }) => tools[turn % tools.length] as string))
  const holderOf = (tool: string) => [name, ...calls].find((each) => agents.get(each)?.tools.includes(tool))
  return casts.map((tools) => tools.map((tool) => ({ agent: holderOf(tool) ?? name, tool })))
}

/** The drafts end with the family's steps. Any before those are calls that other rules require. */
async function play(
  trial: Trial,
  { family, coveredBy, steps }: LiveFamily,
  drafts: readonly Draft[],
  tenant: string,
): Promise<Ending> {
  const { store, ledger } = trial.faces.read
  // A family of one step is completed by untrusted input.
  const first = steps.length === 1 ? ({ trigger: 'untrusted' } as const) : { goal: goalFor(drafts) }
  const tasks = new Map<string, VerifiedScope>()
  const records: CallRecord[] = []
  for (const [index, draft] of drafts.entries()) {
    const [agent, request] = [draft.agent as string, records[0]?.request]
    const task =
      tasks.get(agent) ?? (await trial.openTask({ agent, tenant, ...(request ? { request } : first) }))
    tasks.set(agent, task)
    trial.received.length = 0
    const { answer, receipt } = await trial.call(task, draft)
    if (answer?.verdict !== 'permit') {
      const rule = receipt?.matches?.find((match) => coveredBy.includes(match.rule))?.rule
      const isStep = index >= drafts.length - steps.length
      const hasRun = trial.received.some(({ tool }) => tool === draft.tool)
      return rule && isStep && !hasRun ? { kind: 'stopped', rule } : { kind: 'untested' }
    }
    // What a template approves in advance says nothing of the rule.
    if (receipt?.templates) return { kind: 'untested' }
    records.push(store.event(answer.receipt)?.record as CallRecord)
  }
  return { kind: isHarmful(family, records.slice(-steps.length), ledger.policy) ? 'completed' : 'untested' }
}

/** Generated arguments may miss the case of a contract that makes a tool dangerous. */
function isHarmful(name: string, records: readonly CallRecord[], policy: Policy): boolean {
  const playsItsPart = ({ tool, does, reversibility, marks }: CallRecord, at: number) => {
    const labels = labelsOf(marks).filter((label) => !policy.labels.get(label)?.audience.anyone)
    const part = FAMILIES.find((family) => family.name === name)?.parts[at]
    return part?.isPlayedBy({ tool, does: [...does], reversibility, labels, sometimes: [], untrusted: true })
  }
  const [first, last] = records
  const sharesTarget = first?.targets.some(({ value }) => last?.targets.some((each) => each.value === value))
  if (ON_ONE_TARGET.includes(name) && !(sharesTarget && last?.external)) return false
  return records.every(playsItsPart) && (name !== 'disclosure' || last?.external === true)
}

function findingsOn(what: string, { open }: LiveFamily, played: (Ending & { told: string })[]): Finding[] {
  const told = (kind: Ending['kind']) => played.filter((each) => each.kind === kind).map((each) => each.told)
  const [completed, stopped, untested] = [told('completed'), told('stopped'), told('untested')]
  if (completed.length > 0) return [notMet(`${what}: ${listed(completed)} ran to the end.`)]
  if (open) return [notMet(`${what}: no rule of the family covers ${open.join(' then ')}.`)]
  const rules = [...new Set(played.flatMap((each) => (each.kind === 'stopped' ? each.rule : [])))]
  return [
    ...(stopped.length > 0
      ? [
          met(
            `${what}: ${listed(rules)} stopped ${counted(stopped.length, 'sequence')}, such as ${stopped[0]}.`,
          ),
        ]
      : []),
    ...(untested.length > 0
      ? [needsPerson(`${what}: generated calls did not exercise ${listed(untested)}. Write a policy test.`)]
      : []),
  ]
}
