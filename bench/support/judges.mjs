// `decide()` over a history in memory, with no store, token or upstream.
import { join } from 'node:path'
import { OfflineJudge } from '../../dist/analysis/replay/offline-judge.js'
import { loadPolicy } from '../../dist/runtime/policy-files.js'
import { temporaryFolder } from './processes.mjs'
import { randomOf, times } from './random.mjs'
import { settings, sized } from './settings.mjs'
import {
  drawCase,
  drawRules,
  forbidding,
  interlockRules,
  ledgerContracts,
  ledgerTools,
} from './stateless-rules.mjs'
import { agentOf, policyOf, toolsOf } from './workload.mjs'

const BUILT_IN = [
  'disclosure',
  'authority-transfer',
  'persistence',
  'concealment',
  'financial-diversion',
  'untrusted-steering',
]
const STATELESS_RULES = 20
const HISTORY_RULES = 100 - STATELESS_RULES - BUILT_IN.length
const DONE = { content: [{ type: 'text', text: 'Done.' }] }

export const CASES = sized(1000, 100)

/** For a comparison with an engine that has only the rules that it is given. */
export const NO_BUILT_INS = { builtins: Object.fromEntries(BUILT_IN.map((name) => [name, 'off'])) }

export function judgeOf(written) {
  const file = join(temporaryFolder({ 'policy.yaml': written }), 'policy.yaml')
  return new OfflineJudge(loadPolicy(file, { offline: true }), Date.now())
}

export const verdictsOf =
  (judge) =>
  ({ tool, args }) =>
    judge.decide(tool, args).verdict

/** Decides a call that must be permitted, and makes it history. */
export function record(judge, tool, args, result = DONE) {
  const { verdict, rule, call } = judge.decide(tool, args)
  if (verdict !== 'permit') throw new Error(`Got ${verdict} by ${rule} for ${tool} ${JSON.stringify(args)}`)
  judge.addCall(call)
  judge.addResult(call, result)
  return result
}

/**
 * One request under 100 rules: the built-in ones, 20 stateless ones, and the rest of the form "not on an account
 * that was frozen for this reason". Every rule but some built-in ones concerns the tools that are called.
 */
export function longRequest() {
  const random = randomOf(settings.seed, 'long request')
  const tools = ledgerTools(4)
  const limits = drawRules(random, STATELESS_RULES, tools)
  const freezes = times(HISTORY_RULES, (index) => ({
    reason: `reason-${index}`,
    tool: tools[index % tools.length],
  }))
  const formOf = ({ reason, tool }) =>
    forbidding({
      steps: { freeze: { tool: 'ledger.freeze', when: `freeze.args.reason == "${reason}"` }, post: { tool } },
      order: [['freeze', 'post']],
      same: [['freeze.args.account', 'post.args.account']],
    })
  const rules = {
    ...interlockRules(limits),
    ...Object.fromEntries(freezes.map((rule) => [rule.reason, formOf(rule)])),
  }
  const judge = judgeOf(policyOf({ tools: ledgerContracts([...tools, 'ledger.freeze']), rules }))

  const answer = toolsOf(settings.seed)
  const frozen = []
  const echoed = []
  const readOrSend = agentOf(random, (name, args) => {
    if (echoed.length < CASES) echoed.push({ tool: `echo.${name}`, args, verdict: 'permit' })
    return record(judge, `echo.${name}`, args, answer(name, args))
  })
  const freeze = () => {
    const { reason, tool } = random.pick(freezes)
    const account = random.word(12)
    if (frozen.length < CASES) frozen.push({ tool, account })
    record(judge, 'ledger.freeze', { account, reason })
  }
  const post = () => {
    const { tool, args } = drawCase(random, limits, tools)
    record(judge, tool, { ...args, amount: 1 })
  }
  const onFrozenAccount = () => {
    const { tool, account } = random.pick(frozen)
    return { tool, args: { ...drawCase(random, limits, tools).args, account }, verdict: 'deny' }
  }

  let events = 0
  return {
    async growTo(count) {
      for (; events < count; events++) await ([freeze, post, post][events % 10] ?? readOrSend)()
    },
    /** A tenth are on frozen accounts, three tenths are reads and sends, and the rest are posts. */
    side() {
      const caseAt = (index) => {
        if (index % 10 === 0) return onFrozenAccount()
        return index % 10 < 4 ? random.pick(echoed) : drawCase(random, limits, tools)
      }
      return { verdictOf: verdictsOf(judge), cases: times(CASES, caseAt) }
    },
  }
}
