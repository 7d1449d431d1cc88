import type { Catalogue } from '../catalogue/catalogue.js'
import type { Deployment } from '../deployment/deployment.js'
import type { Keyring } from '../deployment/keyring.js'
import { Snapshots } from '../snapshots/snapshots.js'
import { Endorsements } from './approvals/endorsements.js'
import { Flags } from './approvals/flags.js'
import { Holds } from './approvals/holds.js'
import { Shares } from './approvals/shares.js'
import { Votes } from './approvals/votes.js'
import { Attempts } from './call/attempts.js'
import { LocalNames } from './call/local-names.js'
import { LookUps } from './call/look-ups.js'
import { Paths } from './call/paths.js'
import { RunningCalls } from './call/running.js'
import { Announcements } from './inputs/announcements.js'
import { Conversation } from './inputs/conversation.js'
import type { Ledger } from './ledger.js'
import { Budgets } from './tokens/budgets.js'
import { Conversations } from './tokens/conversations.js'
import { Revocations } from './tokens/revocations.js'
import { RollingRequests } from './tokens/rolling.js'
import { Stops } from './tokens/stops.js'
import { MAX_LIFE_MS, Tasks } from './tokens/tasks.js'
import { Tokens } from './tokens/tokens.js'

export interface Foundation {
  deployment: Deployment
  ledger: Ledger
  catalogue: Catalogue
  keys: { decider: Keyring; token: Keyring }
  /** Keys the digests of actions, so that a digest gives no way to guess the arguments. */
  digestSecret: string
  log(line: string): void
}

export type Parts = ReturnType<typeof assemble>

/** The monitor's parts, each with one job, and the ties between them. */
export function assemble(foundation: Foundation, audience: string) {
  const { deployment, ledger, catalogue, keys } = foundation
  const { space, file, keep } = deployment.settings.snapshots
  const tokens = new Tokens(ledger, keys.token, audience)
  const budgets = new Budgets(ledger.store)
  const stops = new Stops(ledger)
  const flags = new Flags(ledger)
  const runningCalls = new RunningCalls(ledger)
  const holds = new Holds(ledger, budgets, flags, deployment.settings.holds.expires)
  const revocations = new Revocations(ledger, MAX_LIFE_MS)
  const tasks = new Tasks(ledger, tokens, budgets, stops, revocations)
  const attempts = new Attempts(ledger)
  const rolling = new RollingRequests(ledger, tasks)
  const shares = new Shares(ledger, holds, attempts, rolling)
  stops.on('stop', (stop) => {
    runningCalls.cancelUnder(stop)
    holds.cancelUnder(stop)
  })
  return {
    ...{ ...foundation, store: ledger.store, tokens, budgets, stops, flags, runningCalls, holds, tasks },
    ...{ revocations, attempts, rolling, shares },
    secrets: ledger.secrets,
    conversations: new Conversations(ledger, tasks, rolling),
    announcements: new Announcements(),
    conversation: new Conversation(ledger, tasks),
    endorsements: new Endorsements(ledger),
    lookUps: new LookUps(ledger, catalogue, deployment),
    localNames: new LocalNames(ledger.store, foundation.digestSecret),
    paths: new Paths(),
    snapshots: new Snapshots(deployment.data.snapshotsFolder, {
      spaceBytes: space,
      fileBytes: file,
      keepMs: keep,
    }),
    votes: new Votes(ledger, holds, flags, shares),
    /** Where a person can review a hold, once there is a console to link to. */
    linkToHold: undefined as ((hold: string) => string) | undefined,
  }
}
