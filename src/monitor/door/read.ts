import type { Archive } from '../../history/archive.js'
import type { History } from '../../history/history.js'
import type { Fleet } from '../../store/fleet.js'
import type { Store } from '../../store/store.js'
import type { Parts } from '../parts.js'

type View<Part extends keyof Parts, Members extends keyof Parts[Part]> = Readonly<Pick<Parts[Part], Members>>
type Events = 'on' | 'off'

export type ArchiveReader = Pick<
  Archive,
  'event' | 'eventsOf' | 'calls' | 'evidence' | 'influence' | 'writers'
>

/** The monitor's state, for routes and analysis. No member listed here writes anything. */
export interface Read extends Readonly<Pick<Parts, 'deployment' | 'digestSecret' | 'log' | 'linkToHold'>> {
  store: ArchiveReader &
    Pick<Store, 'receipts' | 'nextSeq' | 'saltedEvidence' | 'searchIndex'> & {
      readonly fleet?: Pick<Fleet, 'node' | 'nodes' | 'nodeRunning' | 'seqAway' | 'post' | 'onLetter'>
    }
  ledger: View<'ledger', 'policy' | 'observing' | 'now' | 'clock' | Events> & {
    readonly history: Pick<History, 'evidence' | 'request' | 'restore'>
  }
  catalogue: View<'catalogue', 'definition' | 'definitions' | 'pinned' | 'changes' | 'isLocal' | Events>
  paths: View<'paths', 'resolve'>
  tokens: View<'tokens', 'publicKeys'> & { readonly audiences: readonly [string, ...string[]] }
  tasks: View<'tasks', 'get' | 'inRequest' | 'checkNotStopped'> & {
    readonly requests: Pick<Parts['tasks']['requests'], 'get'>
  }
  rolling: View<'rolling', 'isRolling' | 'hasEnded'>
  conversations: View<'conversations', 'has'>
  revocations: View<'revocations', 'covers'>
  stops: View<'stops', 'list' | 'covering'>
  runningCalls: View<'runningCalls', 'count' | Events> & {
    localIn(request: string): { readonly size: number }
  }
  attempts: View<'attempts', 'call' | 'unknown' | 'underKey'>
  holds: View<'holds', 'get' | 'open' | 'pending' | 'approversOf' | 'nextApprover'>
  votes: View<'votes', 'approver' | 'ballot' | 'wouldApprove' | 'loansTo'>
  shares: View<'shares', 'list' | 'stands' | 'offeredBy'>
  endorsements: View<'endorsements', 'inForceFor' | 'placesOf' | 'list'>
  flags: View<'flags', 'get' | 'open'>
}
