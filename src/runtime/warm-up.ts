import { setImmediate as nextTurn } from 'node:timers/promises'
import { decide } from '../decision/decide.js'
import { resolvedPath } from '../decision/situate.js'
import type { CallRecord } from '../history/events.js'
import type { Parts } from '../monitor/parts.js'

/** However long history is, a start waits for no more of it than this. A slice takes a millisecond or two. */
const MOST_SLICES = 100
const RECENT_RECEIPTS = 128
const MOST_REQUESTS = 4
const MOST_TOOLS = 8

/**
 * Does what the first call after a start or a reload would otherwise wait for: it compiles the schemas of the tools
 * last used, loads their requests, and decides their last calls again. It only fills caches, so it may stop anywhere.
 */
export async function warmUp(parts: Parts): Promise<void> {
  let slices = 0
  try {
    for (const step of stepsOf(parts))
      for (let isDone = false; !isDone; await nextTurn()) {
        if (++slices > MOST_SLICES) return
        isDone = parts.ledger.history.effort.inSlice(step, () => [step()]) !== undefined
      }
  } catch {
    // A call that meets the same fault is denied, and says why.
  }
}

function* stepsOf(parts: Parts): Iterable<() => unknown> {
  const { store, catalogue, ledger } = parts
  // A node of a fleet does not know whose calls it will get.
  const calls = store.fleet ? [] : lastCalls(parts)
  const lastOfTools = calls
    .filter((call) => call === calls.find(({ tool }) => tool === call.tool))
    .slice(0, MOST_TOOLS)
  // The first schema also loads the compiler.
  const [anyTool] = catalogue.pinned?.keys() ?? []
  for (const tool of [...lastOfTools.map((call) => call.tool), anyTool]) {
    const definition = tool && catalogue.definition(tool)
    if (definition) yield () => catalogue.argumentProblem(definition, {})
  }
  for (const request of [...new Set(calls.map((call) => call.request))].slice(0, MOST_REQUESTS))
    yield () => ledger.history.request(request).sources.load()
  for (const call of lastOfTools) yield () => rehearse(parts, call)
}

/** Newest first. */
function lastCalls({ store }: Parts): CallRecord[] {
  const afterSeq = store.nextSeq() - RECENT_RECEIPTS
  return store
    .receipts({ kind: 'decision', afterSeq, newestFirst: true, limit: RECENT_RECEIPTS })
    .flatMap(({ seq }) => store.event(seq)?.record ?? [])
    .filter((record) => record.kind === 'call')
}

/** Rules that look across requests are left out, since their history cannot be loaded in slices. */
function rehearse({ ledger }: Parts, actor: CallRecord): void {
  const { policy, history } = ledger
  const [contract, recorded] = [policy.contracts.get(actor.tool), history.evidence.callEvidence(actor.seq)]
  if (!contract || !recorded) return
  const stamp = ledger.stamp()
  const proposal = { ...stamp, actor, contract, action: actor.action, evidence: { ...recorded } }
  const lookUp = {
    path: (text: string) => resolvedPath(proposal, text),
    recalled: () => history.recalled(actor, {}, stamp.time, () => false),
  }
  const rulesFor = (tool: string) => policy.rulesFor(tool).filter(({ view }) => view === 'request')
  decide({ ...proposal, lookUp }, { ...policy, rulesFor }, history, { observing: true })
}
