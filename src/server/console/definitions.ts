import { setImmediate as nextTurn } from 'node:timers/promises'
import { structuredPatch } from 'diff'
import { InterlockError } from '../../base/errors.js'
import type { ToolChange } from '../../catalogue/catalogue.js'
import { indented } from '../../catalogue/tool-lock.js'
import type { Read } from '../../monitor/door.js'
import { rulesTouching } from '../../policy/matching.js'
import type { PolicySources } from '../../policy/policy.js'
import type { Receipt } from '../../receipts/receipt.js'
import { digestOfChange } from '../../runtime/tool-changes.js'
import { seqAfter } from '../../store/spans.js'

const MAX_VERSIONS = 50
const MAX_EDITS = 1000
const SEARCHED_PER_TURN = 5000

/** Lines that start with "+", "-" or a space. Texts that differ too much are shown whole, one after the other. */
function differences(before: string, after: string, context: number): string[] {
  const patch = structuredPatch('', '', before, after, '', '', { context, maxEditLength: MAX_EDITS })
  const whole = (sign: string, text: string) => text.split('\n').map((line) => sign + line)
  if (!patch) return [...whole('-', before), ...whole('+', after)]
  return patch.hunks.flatMap(({ lines }, index) => (index > 0 ? [' …', ...lines] : lines))
}

export function changedTools({ catalogue, ledger }: Read) {
  const textOf = (definition: ToolChange['pinned']) => (definition ? `${indented(definition)}\n` : '')
  return catalogue.changes.map((change) => ({
    tool: change.tool,
    change: change.pinned ? (change.offered ? 'changed' : 'gone') : 'new',
    digest: digestOfChange(change),
    rules: [...new Set(rulesTouching(ledger.policy, change.tool))],
    lines: differences(textOf(change.pinned), textOf(change.offered), Number.MAX_SAFE_INTEGER),
  }))
}

export interface PolicyVersion {
  receipt: number
  time: number
  version: string
}

const searches = new WeakMap<Read['store'], { untilSeq: number; found: PolicyVersion[] }>()

/** Newest first. The log has no index for them, so it is searched once, a little at a time, between decisions. */
export async function policyVersions({ store }: Read): Promise<PolicyVersion[]> {
  const search = searches.get(store) ?? { untilSeq: 0, found: [] }
  searches.set(store, search)
  const lastSeq = store.receipts({ newestFirst: true, limit: 1 })[0]?.seq ?? 0
  while (search.untilSeq < lastSeq) {
    const untilSeq = Math.min(lastSeq, seqAfter(store, search.untilSeq, SEARCHED_PER_TURN))
    const range = { afterSeq: search.untilSeq, beforeSeq: untilSeq + 1 }
    const found = store
      .receipts({ ...range, kind: 'policy', newestFirst: true, limit: MAX_VERSIONS })
      .map(({ text }) => {
        const { seq, time, policy } = JSON.parse(text) as Extract<Receipt, { kind: 'policy' }>
        return { receipt: seq, time, version: policy }
      })
    // In a shared store every chain says which policy it is under, and the first to say so dates the version.
    const changes = [...found, ...search.found].filter(
      ({ version }, at, all) => version !== all[at + 1]?.version,
    )
    Object.assign(search, { untilSeq, found: changes.slice(0, MAX_VERSIONS) })
    await nextTurn()
  }
  return search.found
}

/** The files of one version, each with what changed since an earlier version. Empty when they were erased. */
export function policyFiles({ store }: Read, receipt: number, since: number | undefined) {
  const filesAt = (seq: number) => {
    const [found] = store.receipts({ kind: 'policy', afterSeq: seq - 1, beforeSeq: seq + 1, limit: 1 })
    if (!found) throw new InterlockError('not-found', `Receipt ${seq} is not a policy version.`)
    return (JSON.parse(store.evidence(seq) ?? '{}') as Partial<PolicySources>).files ?? {}
  }
  const [files, earlier] = [filesAt(receipt), since === undefined ? undefined : filesAt(since)]
  return Object.keys({ ...files, ...earlier }).map((name) => {
    const text = files[name] ?? ''
    return { name, text, changes: earlier ? differences(earlier[name] ?? '', text, 3) : [] }
  })
}
