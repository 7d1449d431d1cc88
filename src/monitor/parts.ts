import { Attempts } from './attempts.js'
import { Budgets } from './budgets.js'
import type { Catalogue } from './catalogue.js'
import { Conversation } from './conversation.js'
import type { Deployment } from './deployment.js'
import { Endorsements } from './endorsements.js'
import { Flags } from './flags.js'
import { Flights } from './flights.js'
import { Holds } from './holds.js'
import type { Keyring } from './keyring.js'
import type { Ledger } from './ledger.js'
import { LookUps } from './look-ups.js'
import { Paths } from './paths.js'
import { Revocations } from './revocations.js'
import { RollingRequests } from './rolling.js'
import { Shares } from './shares.js'
import { Stops } from './stops.js'
import { MAX_LIFE_MS, Tasks } from './tasks.js'
import { Tokens } from './tokens.js'
import { Votes } from './votes.js'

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
  const tokens = new Tokens(ledger, keys.token, audience)
  const budgets = new Budgets(ledger.store)
  const stops = new Stops(ledger)
  const flags = new Flags(ledger)
  const flights = new Flights(ledger)
  const holds = new Holds(ledger, budgets, flags, deployment.settings.holds.expires)
  const revocations = new Revocations(ledger, MAX_LIFE_MS)
  const tasks = new Tasks(ledger, tokens, budgets, stops, revocations)
  const attempts = new Attempts(ledger)
  const rolling = new RollingRequests(ledger, tasks)
  const shares = new Shares(ledger, holds, attempts, rolling)
  stops.on('stop', (stop) => {
    flights.cancelUnder(stop)
    holds.cancelUnder(stop)
  })
  return {
    ...{ ...foundation, store: ledger.store, tokens, budgets, stops, flags, flights, holds, tasks },
    ...{ revocations, attempts, rolling, shares },
    secrets: ledger.secrets,
    conversation: new Conversation(ledger, tasks),
    endorsements: new Endorsements(ledger),
    lookUps: new LookUps(ledger, catalogue, deployment),
    paths: new Paths(),
    votes: new Votes(ledger, holds, flags, shares),
    /** Where a person can review a hold, once there is a console to link to. */
    linkToHold: undefined as ((hold: string) => string) | undefined,
  }
}
