import type { Actor, CallRecord } from '../history/events.js'
import type { Feed } from '../history/feed.js'

/** All that a transaction depends on or changes, so that unrelated ones can run beside it. */
export interface Claim extends Pick<Actor, 'tenant' | 'principal'> {
  /** Whether it consults the history of the whole tenant. */
  wholeTenant?: boolean
  /** Resource keys. */
  reads?: readonly string[]
  writes?: readonly string[]
  /** Run first, with every read coming back empty. What it asked for is then fetched along with the locks. */
  prefetch?(): void
}

/** What a node says of itself. */
export interface NodeState {
  /** Its machine and data folder. A node that starts there takes the place of the one before. */
  place: string
  url?: string
  policy: string
  /** The receipt of the last stop, or lifting of one, that it has applied to its running calls. */
  confirmedStop: number
  /** Digests of what all nodes must have in common, by name. */
  common: Record<string, string>
}

export interface FleetNode extends NodeState {
  id: string
  lastSeen: number
  /** By the store's clock, which is the one that `lastSeen` is on. */
  silentMs: number
  isAlive: boolean
}

/** `stop`: the stops or revocations have changed. `hold`: a hold may have been decided. */
export type News = 'stop' | 'hold'

/** What a store adds when several nodes use it. */
export interface Fleet extends Feed {
  readonly node: string
  /** The policy that the current transaction's chain last recorded. */
  readonly chainPolicy: string | undefined
  /** Runs inside every transaction, before its work. */
  beforeWork(listener: () => void): void
  /** A stop is told before any transaction that follows it runs. `mark` is the receipt that it goes up to. */
  onNews(listener: (news: News, mark: number) => void): void
  /** Lists this node until the store is closed. */
  join(state: () => NodeState): Promise<void>
  /** Tells the other nodes its state now, and not at the next heartbeat. */
  report(): void
  nodes(): Promise<FleetNode[]>
  /** The permitted calls with no outcome that are this node's, or a dead one's. */
  unattended(): Promise<{ record: CallRecord; isOwn: boolean }[]>
  /** The calls of a principal, or of one of their actions, that have no outcome yet on any node. */
  running(person: Pick<Actor, 'tenant' | 'principal'>, action?: string): CallRecord[]
  /** The `seq` of the receipt so many places after this one, or with a negative count, before it. */
  seqAway(seq: number, count: number): number | undefined
  /** The node that answers for a permitted call, until that has an outcome. */
  nodeRunning(call: number): string | undefined
  /** One node's letters reach another in order, and at most once. A failure of the store can lose some. */
  post(node: string, letter: Buffer): Promise<void>
  onLetter(listener: (letter: Buffer) => void): void
}
