import { LRUCache } from 'lru-cache'
import { type Account, charge, newUsage, type Usage, usedOf } from '../../authority/budget.js'
import { decimal, parseDecimal } from '../../base/decimal.js'
import { ExactNumber, type Json, type JsonObject } from '../../base/json.js'
import { type Action, describeAction } from '../../contracts/action.js'
import type { CallEvidence, PathEvidence } from '../../history/events.js'
import { parseEvidence } from '../../history/evidence.js'
import type { Policy } from '../../policy/program/compile.js'
import type { DecisionReceipt, Receipt, ReceiptStamp } from '../../receipts/receipt.js'
import type { LogReader } from '../../store/log-reader.js'
import { DAY_MS, TargetHabit } from './target-habit.js'

const MOST_ACTIVE_PRINCIPALS = 5000
const MOST_AMOUNTS = 16
const AMOUNT_NAME = /(?:^|_)(?:amount|total|price|cost|quantity)(?:_|$)/
const MINUTE: Account = { id: 'minute', per: 'principal', withinMs: 60_000 }
const DAY: Account = { id: 'day', per: 'principal', withinMs: DAY_MS }

type Permit = DecisionReceipt & ReceiptStamp & { tool: string }

export interface ToolHabit {
  /** The largest value of each amount that every call gave. */
  amounts?: Map<string, bigint>
  targets: TargetHabit
}

/** What an agent's permitted calls have in common. Its size does not grow with their number. */
export class Habits {
  calls = 0
  /** Calls whose arguments were erased, or no longer fit their contract. They show only tool and rate. */
  unread = 0
  firstTime = 0
  lastTime = 0
  readonly tools = new Map<string, ToolHabit>()
  /** The most for any one principal. */
  readonly peak = { callsPerMinute: 0, callsPerDay: 0, spendPerDay: 0n }
  readonly #usage = new LRUCache<string, { minute: Usage; day: Usage }>({ max: MOST_ACTIVE_PRINCIPALS })

  private constructor(
    readonly agent: string,
    private readonly policy: Policy,
  ) {}

  static async of(agent: string, policy: Policy, reader: LogReader, sinceTime?: number): Promise<Habits> {
    const habits = new Habits(agent, policy)
    const [first] = await reader.receipts({ sinceTime, limit: 1 })
    for await (const { text, evidence } of first ? reader.entries(first.seq - 1) : []) {
      const receipt: Receipt = JSON.parse(text)
      if (habits.#counts(receipt)) habits.#add(receipt, evidence?.text)
    }
    return habits
  }

  /** A delegate's calls count too, because they draw on this agent's tools, limits and budget. */
  #counts(receipt: Receipt): receipt is Receipt & Permit {
    if (receipt.kind !== 'decision' || receipt.verdict !== 'permit') return false
    if (receipt.observed || receipt.repeats !== undefined) return false
    const isHeld = this.policy.agents.get(this.agent)?.tools.includes(receipt.tool ?? '') ?? false
    return isHeld && [receipt, ...(receipt.chain ?? [])].some(({ agent }) => agent === this.agent)
  }

  #add(receipt: Permit, evidence: string | undefined): void {
    if (this.calls++ === 0) this.firstTime = receipt.time
    this.lastTime = receipt.time
    const habit = this.tools.get(receipt.tool) ?? { targets: new TargetHabit() }
    this.tools.set(receipt.tool, habit)
    const read = evidence === undefined ? undefined : this.#read(receipt.tool, evidence)
    this.#charge(receipt, read?.action.spend)
    if (!read) {
      this.unread++
      return
    }
    const { args, action } = read
    if (receipt.agent === this.agent)
      habit.targets.add(
        action.targets.map(({ value }) => value),
        receipt.time,
      )
    const amounts = habit.amounts ?? new Map(amountNamesIn(args, action).map((name) => [name, 0n]))
    for (const [name, largest] of amounts) {
      const amount = amountIn(args[name])
      if (amount === undefined) amounts.delete(name)
      else if (amount > largest) amounts.set(name, amount)
    }
    habit.amounts = amounts
  }

  #read(tool: string, text: string): { args: JsonObject; action: Action } | undefined {
    const { contracts, organisation } = this.policy
    const contract = contracts.get(tool)
    try {
      const { args, facts = {}, paths } = parseEvidence(text) as unknown as CallEvidence
      const resolvePath = (path: string) => paths?.[path] as PathEvidence
      return (
        contract && { args, action: describeAction(contract, args, { organisation, facts, resolvePath }) }
      )
    } catch {
      // The contract has changed since, and asks for something that was not recorded.
      return undefined
    }
  }

  /** Counts as a budget does, so that a budget at the peak admits the same calls. */
  #charge({ tenant, principal, time }: Permit, spend = '0'): void {
    const key = JSON.stringify([tenant, principal])
    const before = this.#usage.get(key) ?? { minute: newUsage(time), day: newUsage(time) }
    const minute = charge(MINUTE, before.minute, { calls: 1, retries: 0, spend: '0' }, time)
    const day = charge(DAY, before.day, { calls: 1, retries: 0, spend }, time)
    this.#usage.set(key, { minute, day })
    const { peak } = this
    const today = usedOf(DAY, day, time)
    peak.callsPerMinute = Math.max(peak.callsPerMinute, usedOf(MINUTE, minute, time).calls)
    peak.callsPerDay = Math.max(peak.callsPerDay, today.calls)
    if (decimal(today.spend) > peak.spendPerDay) peak.spendPerDay = decimal(today.spend)
  }
}

/** Not every number is an amount: an id grows, and means no harm by it. */
function amountNamesIn(args: JsonObject, { effect, terms }: Action): string[] {
  const isAmount = (name: string) =>
    name === terms.spend?.text ||
    (effect && AMOUNT_NAME.test(name.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toLowerCase()))
  return Object.keys(args).filter(isAmount).slice(0, MOST_AMOUNTS)
}

function amountIn(value: Json | undefined): bigint | undefined {
  const isNumeric = typeof value === 'number' || typeof value === 'string' || value instanceof ExactNumber
  return isNumeric ? parseDecimal(String(value)) : undefined
}
