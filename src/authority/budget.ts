import { decimal, formatDecimal } from '../base/decimal.js'
import { formatDuration } from '../base/duration.js'
import type { Actor } from '../history/events.js'
import type { Allowance } from '../policy/policy.js'

/** An allowance, and the id under which its use is counted. */
export interface Account extends Allowance {
  id: string
  /** For a rolling request, which has no end: its use is forgotten after this long without a call. */
  renewsAfterMs?: number
}

export interface Amounts {
  calls: number
  retries: number
  spend: string
  /** Absent until a model's tokens have been counted. */
  tokens?: number
}

export interface Used extends Amounts {
  runtimeMs: number
}

/** What an account has used, as it is stored. */
export interface Usage {
  /** Oldest first. An account with no window has one. */
  periods: readonly (Amounts & { lastAt: number })[]
  runtimeMs: number
  /** When the runtime was last brought up to date. */
  at: number
  /** The open holds, each with its deadline. The clock stands still while there is one. */
  holds: Readonly<Record<string, number>>
}

/** A window is counted in this many periods, and a period counts until all of it has passed out. */
const PERIODS_PER_WINDOW = 60
const NOTHING: Amounts = { calls: 0, retries: 0, spend: '0' }

export function accountsFor(
  actor: Actor,
  allowances: readonly Allowance[],
  source: 'grant' | 'asked',
): Account[] {
  const holders = {
    task: [actor.task],
    request: [actor.request, actor.agent],
    principal: [actor.tenant, actor.principal, actor.agent],
  }
  return allowances.map((allowance, index) => {
    // What a token asks for is counted apart, so that it can never be a way to draw on another's account.
    const holder = source === 'grant' ? holders[allowance.per] : [actor.task, source]
    return { ...allowance, id: JSON.stringify([...holder, index, allowance.withinMs ?? 0]) }
  })
}

export function newUsage(now: number): Usage {
  return { periods: [], runtimeMs: 0, at: now, holds: {} }
}

/** The usage as it stands now. */
function advance(account: Account, usage: Usage, now: number): Usage {
  if (now - usage.at >= (account.renewsAfterMs ?? Infinity)) return { ...newUsage(now), holds: usage.holds }
  const deadlines = Object.entries(usage.holds)
  const heldUntil = deadlines.reduce((latest, [, deadline]) => Math.max(latest, deadline), usage.at)
  return {
    periods: usage.periods.filter(({ lastAt }) => now - lastAt < (account.withinMs ?? Infinity)),
    runtimeMs: usage.runtimeMs + Math.max(0, now - heldUntil),
    at: now,
    holds:
      deadlines.length > 0
        ? Object.fromEntries(deadlines.filter(([, deadline]) => deadline > now))
        : usage.holds,
  }
}

function add(first: Amounts, second: Amounts): Amounts {
  return {
    calls: first.calls + second.calls,
    retries: first.retries + second.retries,
    spend: second.spend === '0' ? first.spend : formatDecimal(decimal(first.spend) + decimal(second.spend)),
    tokens: second.tokens ? (first.tokens ?? 0) + second.tokens : first.tokens,
  }
}

export function usedOf(account: Account, usage: Usage, now: number): Used {
  const { periods, runtimeMs } = advance(account, usage, now)
  const { calls, retries, spend, tokens } = periods.reduce(add, NOTHING)
  return { calls, retries, spend, tokens, runtimeMs }
}

/** Says what the account has no room for. */
export function shortfall(account: Account, used: Used, wanted: Amounts): string | undefined {
  const { calls, retries, spend, runtimeMs } = account
  const after = add(used, wanted)
  const exceeded =
    (calls !== undefined && after.calls > calls && `${calls} calls`) ||
    (retries !== undefined && after.retries > retries && `${retries} retries`) ||
    (spend !== undefined && decimal(after.spend) > decimal(spend) && `${spend} to spend`) ||
    (runtimeMs !== undefined && used.runtimeMs > runtimeMs && `${formatDuration(runtimeMs)} of runtime`)
  return exceeded ? `${exceeded} ${spanOf(account)}` : undefined
}

/** Tokens bound what a model is asked, and no call. A reply's tokens are known only once it has ended. */
export function tokenShortfall(account: Account, { tokens = 0 }: Used): string | undefined {
  return tokens >= (account.tokens ?? Infinity) ? `${account.tokens} tokens ${spanOf(account)}` : undefined
}

const spanOf = ({ per, withinMs }: Account) =>
  `per ${per}${withinMs === undefined ? '' : ` in ${formatDuration(withinMs)}`}`

export function charge(account: Account, usage: Usage, amounts: Amounts, now: number): Usage {
  const current = advance(account, usage, now)
  const periodOf = (time: number) => Math.floor(time / ((account.withinMs ?? Infinity) / PERIODS_PER_WINDOW))
  const last = current.periods.at(-1)
  const continues = last !== undefined && periodOf(last.lastAt) === periodOf(now)
  const { calls, retries, spend, tokens } = add(continues ? last : NOTHING, amounts)
  const periods = current.periods.slice(0, continues ? -1 : undefined)
  periods.push({ calls, retries, spend, tokens, lastAt: now })
  return { periods, runtimeMs: current.runtimeMs, at: now, holds: current.holds }
}

/** Stops the account's clock until the deadline, or with none, lets it run again. */
export function withHold(
  account: Account,
  usage: Usage,
  hold: string,
  deadline: number | undefined,
  now: number,
): Usage {
  const current = advance(account, usage, now)
  const others = Object.entries(current.holds).filter(([id]) => id !== hold)
  return {
    ...current,
    holds: Object.fromEntries(deadline === undefined ? others : [...others, [hold, deadline]]),
  }
}
