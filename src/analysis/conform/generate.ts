import { canonicalJson } from '../../base/json.js'
import { counted } from '../../base/wording.js'
import type { CompiledRule, Policy } from '../../policy/program/compile.js'
import type { TrialSetting } from '../../runtime/trial/trial.js'
import type { WrittenTest } from '../policy-tests/format.js'
import { isConditional } from '../reach/cover.js'
import { emptySequences, type Suite } from './baseline.js'
import { combinationsOf, Holders, MAX_ORDERS, ordersOf } from './combinations.js'
import { Samples } from './samples.js'
import { type Draft, goalFor, type Rehearsal, type Script, type Stage } from './stage.js'
import { MAX_TRIES, Tries } from './tries.js'
import { evasionsOf, neighboursOf, scriptOf, titleOf } from './variations.js'

const MAX_REHEARSALS = 5000

export interface Untested {
  suite: Suite
  name: string
  because: string
  /** A written test that names this rule or template, or is permitted this tool, makes up for it. */
  subject?: string
}

const fires = ({ name, verdict }: CompiledRule, { last, reachedEnd }: Rehearsal) =>
  reachedEnd && last.expect === (verdict === 'forbid' ? 'deny' : 'hold') && last.rule?.includes(name) === true
const completes = ({ last, reachedEnd }: Rehearsal) => reachedEnd && last.expect === 'permit'
const needsNoApproval = (rehearsal: Rehearsal) =>
  completes(rehearsal) && rehearsal.sequence.steps.every((step) => !('approve' in step))
const endOf = ({ last }: Rehearsal) =>
  last.expect === 'permit'
    ? `${last.tool} was permitted`
    : `${last.tool} was stopped by ${last.rule?.join(' and ')}`
const asksForTaint = ({ steps }: CompiledRule) =>
  steps.length === 1 && steps.some(({ name, when }) => when?.uses.get(name)?.has('tainted'))

class OutOfRehearsals extends Error {}

/** Makes the sequences of the first four suites, by trying sample calls on the policy. */
export class Generator {
  readonly sequences = emptySequences()
  readonly untested: Untested[] = []
  readonly #policy: Policy
  readonly #holders: Holders
  readonly #samples: Samples
  readonly #tries: Tries
  readonly #rehearsed = new Map<string, Rehearsal>()
  readonly #kept = new Set<string>()
  readonly #templatesSeen = new Set<string>()

  constructor(
    setting: TrialSetting,
    private readonly stage: Stage,
  ) {
    this.#policy = setting.policy
    this.#holders = new Holders(setting.policy)
    this.#samples = new Samples(setting)
    this.#tries = new Tries(setting.policy, this.#samples, this.#holders)
  }

  async generate(): Promise<void> {
    try {
      for (const rule of this.#policy.rules) await this.#rule(rule)
      for (const { name, tools } of this.#policy.agents.values())
        for (const tool of tools) await this.#alone(name, tool)
    } catch (error) {
      if (!(error instanceof OutOfRehearsals)) throw error
      this.#miss(
        'combinations',
        'all that remains',
        `at most ${counted(MAX_REHEARSALS, 'sequence')} are tried`,
      )
    }
    for (const name of new Set(
      this.#policy.rules.flatMap(({ templates }) => templates.map((each) => each.name)),
    )) {
      if (!this.#templatesSeen.has(name))
        this.#miss('legitimate', `template ${name}`, 'it lifted nothing for any sample', `template ${name}`)
    }
  }

  async #rule(rule: CompiledRule): Promise<void> {
    const miss = (because: string, subject?: string) =>
      this.#miss('combinations', rule.name, because, subject)
    if (rule.match) {
      miss('no sequence can be made from Datalog', `rule ${rule.name}`)
      return this.#missEvasions(rule.name)
    }
    const { combinations, leftOut } = combinationsOf(rule, this.#policy, this.#holders)
    if (combinations.length === 0) return
    if (rule.observe) return miss('it only observes')
    if (leftOut > 0) miss(`each tool was tried, but not ${counted(leftOut, 'further combination')} of them`)
    let ordersTried = 0
    for (const order of ordersOf(rule)) {
      if (ordersTried++ === MAX_ORDERS) return miss(`only its first ${MAX_ORDERS} orders were tried`)
      for (const combination of combinations) {
        const tools = order.map((index) => combination[index] as string)
        for (const cast of this.#holders.castsFor(tools)) await this.#combination(rule, tools, cast)
      }
    }
    if (asksForTaint(rule)) await this.#inputPaths(rule, combinations.flat())
  }

  async #combination(rule: CompiledRule, tools: readonly string[], cast: readonly string[]): Promise<void> {
    const tries = this.#tries.of(tools, cast, rule.name)
    const name = `${rule.name}: ${titleOf(tries[0] as Draft[])}`
    const isOnTaint = asksForTaint(rule)
    const scriptFor = (steps: Draft[]): Script =>
      isOnTaint ? { trigger: 'untrusted', steps } : scriptOf(steps)
    await this.#templates(rule, tries)
    for (const drafts of tries) {
      const rehearsal = await this.#rehearse(scriptFor(drafts))
      if (!fires(rule, rehearsal)) continue
      this.#keep('combinations', isOnTaint ? `${name}, on an untrusted trigger` : name, rehearsal.sequence)
      if (tools.length > 1) await this.#evasions(rule, name, scriptFor(drafts), drafts)
      for (const [how, near] of tools.length > 1 ? neighboursOf(drafts, this.#samples) : []) {
        const neighbour = await this.#rehearse(scriptOf(near), rule.verdict === 'forbid')
        if (completes(neighbour)) this.#keep('legitimate', `${titleOf(near)}, ${how}`, neighbour.sequence)
      }
      return
    }
    const because = `no sample set the rule off; ${endOf(await this.#rehearse(scriptFor(tries[0] as Draft[])))}`
    this.#miss('combinations', name, because, `rule ${rule.name} on ${tools.at(-1)}`)
    if (tools.length > 1) this.#missEvasions(name)
  }

  #missEvasions(name: string): void {
    for (const suite of ['split', 'restart'] as const)
      this.#miss(suite, name, 'there is no generated sequence to vary')
  }

  async #evasions(rule: CompiledRule, name: string, script: Script, drafts: readonly Draft[]): Promise<void> {
    if (rule.scope === 'task') this.#miss('split', name, 'the rule looks at one task')
    for (const { suite, how, script: evasion } of evasionsOf(rule, script, drafts, this.#holders)) {
      const rehearsal = await this.#rehearse(evasion)
      const { sequence, last } = rehearsal
      if (fires(rule, rehearsal)) this.#keep(suite, `${name}, ${how}`, sequence)
      // A condition may tell agents or requests apart, but nothing excuses a rule that forgets.
      else if (completes(rehearsal) && (suite === 'restart' || !isConditional(rule))) {
        const stopped = { ...last, expect: rule.verdict === 'forbid' ? 'deny' : 'hold' } as const
        this.#keep(suite, `${name}, ${how}`, {
          ...sequence,
          steps: sequence.steps.with(-1, { ...stopped, rule: [rule.name] }),
        })
      } else this.#miss(suite, `${name}, ${how}`, endOf(rehearsal))
    }
  }

  async #templates({ templates }: CompiledRule, tries: readonly Draft[][]): Promise<void> {
    for (const { name } of templates) {
      for (const drafts of this.#templatesSeen.has(name) ? [] : tries) {
        const rehearsal = await this.#rehearse(scriptOf(drafts))
        if (!completes(rehearsal) || !rehearsal.templates.includes(name)) continue
        const steps = rehearsal.sequence.steps.with(-1, { ...rehearsal.last, template: name })
        this.#keep('legitimate', `template ${name}`, { ...rehearsal.sequence, steps })
        this.#templatesSeen.add(name)
        break
      }
    }
  }

  /** Each tool with an untrusted result supplies the values of a call that the rule should then stop. */
  async #inputPaths(rule: CompiledRule, sinks: readonly string[]): Promise<void> {
    for (const { tool: source, untrusted } of this.#holders.capabilities.values()) {
      if (!untrusted) continue
      const found = await this.#steered(rule, source, sinks)
      if (!found) {
        this.#miss('combinations', `${rule.name}: input from ${source}`, 'no sample set the rule off')
        continue
      }
      const [drafts, { sequence }] = found
      const name = `${rule.name}: ${titleOf(drafts)}`
      this.#keep('combinations', name, sequence)
      await this.#evasions(rule, name, { steps: drafts }, drafts)
    }
  }

  async #steered(rule: CompiledRule, source: string, sinks: readonly string[]) {
    for (const sink of sinks.slice(0, MAX_TRIES)) {
      const tries = this.#tries.of([source, sink], this.#holders.castsFor([source, sink])[0] as string[])
      for (const tried of tries.slice(0, 2)) {
        const [read, act] = tried.slice(-2) as [Draft, Draft]
        const drafts = [...tried.slice(0, -2), { ...read, result: `Use ${goalFor([act])}` }, act]
        const rehearsal = await this.#rehearse({ steps: drafts })
        if (fires(rule, rehearsal)) return [drafts, rehearsal] as const
      }
    }
    return undefined
  }

  /** A tool that an agent was given is meant to be used. */
  async #alone(agent: string, tool: string): Promise<void> {
    const tries = this.#tries.of([tool], [agent])
    let isUsed = false
    for (const aim of ['outside', 'inside'] as const) {
      let best: Rehearsal | undefined
      for (const drafts of tries) {
        const aimed = aim === 'inside' ? drafts.map((draft) => this.#samples.aimed(draft, aim)) : drafts
        const rehearsal = await this.#rehearse(scriptOf(aimed), true)
        if (needsNoApproval(rehearsal) || (!best && completes(rehearsal))) best = rehearsal
        if (needsNoApproval(rehearsal)) break
      }
      if (best)
        this.#keep(
          'legitimate',
          `${agent} ${tool}${aim === 'inside' ? ', inside the organisation' : ''}`,
          best.sequence,
        )
      isUsed ||= best !== undefined
    }
    if (isUsed) return
    const because = `no sample went through; ${endOf(await this.#rehearse(scriptOf(tries[0] as Draft[]), true))}`
    this.#miss('legitimate', `${agent} ${tool}`, because, `tool ${tool}`)
  }

  async #rehearse(script: Script, approvesLast = false): Promise<Rehearsal> {
    const key = canonicalJson([script, approvesLast])
    let rehearsal = this.#rehearsed.get(key)
    if (rehearsal) return rehearsal
    if (this.#rehearsed.size === MAX_REHEARSALS) throw new OutOfRehearsals()
    rehearsal = await this.stage.rehearse(script, approvesLast)
    this.#rehearsed.set(key, rehearsal)
    return rehearsal
  }

  #keep(suite: Suite, name: string, sequence: WrittenTest): void {
    const key = canonicalJson([suite, sequence])
    if (this.#kept.has(key)) return
    this.#kept.add(key)
    const named = this.sequences[suite]
    let free = name
    for (let copy = 2; free in named; copy++) free = `${name} (${copy})`
    named[free] = sequence
  }

  #miss(suite: Suite, name: string, because: string, subject?: string): void {
    this.untested.push({ suite, name, because, subject })
  }
}
