import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { Problem } from '../../policy/problem.js'
import type { Played, Trial } from '../../runtime/trial/trial.js'
import type { CallStep, OpenStep, TestStep } from './format.js'
import type { PolicyTest } from './read.js'

const PAST_TENSE = { permit: 'permitted', hold: 'held', deny: 'denied' } as const

/** A step that did not end as the test says. */
class Mismatch extends Error {
  constructor(
    message: string,
    readonly help?: string,
  ) {
    super(message)
  }
}

/** One test's run, in a trial with no history. */
export class Play {
  /** The rules and templates that its steps asserted. */
  readonly asserted = new Set<string>()
  readonly #requests = new Map<string, string>()
  readonly #named = new Map<string, VerifiedScope>()
  readonly #agentsOwn = new Map<string, VerifiedScope>()
  #lastHold: string | undefined

  constructor(
    private readonly trial: Trial,
    private readonly test: PolicyTest,
  ) {}

  /** The first step that fails, if any. What follows it would rest on the wrong history. */
  async failure(): Promise<Problem | undefined> {
    for (const [index, step] of this.test.steps.entries()) {
      try {
        await this.#take(step)
      } catch (error) {
        if (error instanceof Mismatch) return this.test.problemAt(index, error.message, error.help)
        if (error instanceof InterlockError) return this.test.problemAt(index, error.message)
        throw error
      }
    }
    return undefined
  }

  async #take(step: TestStep): Promise<unknown> {
    const { trial } = this
    if ('tool' in step) return this.#check(step, await trial.call(await this.#taskFor(step), step))
    if ('open' in step) return this.#named.set(step.open, await this.#open(step))
    if ('wait' in step) return trial.wait(step.wait)
    if ('restart' in step) return trial.restart()
    if ('answer' in step) {
      const scope = await trial.current(this.#task(step.task))
      return trial.faces.inputs.answer(scope, step.answer)
    }
    const hold = this.#lastHold
    if (hold === undefined) throw new Mismatch('No call has been held')
    return 'approve' in step
      ? trial.vote(hold, step.approve, 'approve')
      : trial.vote(hold, step.reject, 'reject')
  }

  #check({ tool, expect, rule = [], template }: CallStep, { verdict, answer, receipt }: Played): void {
    const refused = answer?.verdict === 'permit' ? undefined : answer
    if (refused?.verdict === 'hold') this.#lastHold = refused.hold
    const matches = (refused ? receipt?.matches : receipt?.observed) ?? []
    const fired = [...new Set([...(refused ? [refused.rule] : []), ...matches.map((match) => match.rule)])]
    const isLifted = template === undefined || receipt?.templates?.includes(template)
    if (verdict !== expect || !rule.every((name) => fired.includes(name))) {
      const by = (rules: string[]) => (rules.length > 0 ? ` by ${rules.join(' and ')}` : '')
      throw new Mismatch(
        `${tool} was ${PAST_TENSE[verdict]}${by(fired)}, and should be ${PAST_TENSE[expect]}${by(rule)}`,
        refused?.text
          .split('\n')
          .slice(...(verdict === 'hold' ? [1, -3] : [0, 1]))
          .join(' '),
      )
    }
    if (!isLifted) throw new Mismatch(`The template ${template} lifted nothing`)
    for (const name of rule) this.asserted.add(`rule ${name}`)
    if (template) this.asserted.add(`template ${template}`)
  }

  #task(name: string): VerifiedScope {
    return this.#named.get(name) as VerifiedScope
  }

  #whoTakes(step: CallStep | Omit<OpenStep, 'open'>) {
    const {
      agent = this.test.agent as string,
      principal = this.test.principal,
      tenant = this.test.tenant,
    } = step
    return { agent, principal, tenant, requestKey: JSON.stringify([tenant, principal, step.request]) }
  }

  async #taskFor(step: CallStep): Promise<VerifiedScope> {
    if (step.task !== undefined) return this.#task(step.task)
    const { agent, requestKey } = this.#whoTakes(step)
    const scope = this.#agentsOwn.get(requestKey + agent) ?? (await this.#open(step))
    this.#agentsOwn.set(requestKey + agent, scope)
    return scope
  }

  async #open(step: Omit<OpenStep, 'open'>): Promise<VerifiedScope> {
    const { tools, parent, isolated } = step
    const { requestKey, ...who } = this.#whoTakes(step)
    if (parent !== undefined) return this.trial.delegate(this.#task(parent), { agent: who.agent, tools })
    const request = this.#requests.get(requestKey)
    const opening = request === undefined ? this.test : undefined
    const { goal = opening?.goal, trigger = opening && (opening.trigger ?? this.trial.usualTrigger) } = step
    const isolation = isolated && { answer: isolated === true ? undefined : isolated }
    const scope = await this.trial.openTask({ ...who, tools, request, goal, trigger, isolation })
    this.#requests.set(requestKey, scope.request)
    return scope
  }
}
