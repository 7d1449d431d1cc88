import { InterlockError } from '../base/errors.js'
import type { ToolChange } from '../catalogue/catalogue.js'
import { claimOfChore } from '../monitor/call/claims.js'
import type { Parts } from '../monitor/parts.js'
import type { Person } from '../monitor/tokens/rolling.js'
import type { Policy } from '../policy/program/compile.js'
import { followBundles } from './bundles/follow.js'
import { Shelf } from './bundles/shelf.js'
import { Erasure } from './erasure/erasure.js'
import { keepRetention } from './erasure/retention.js'
import { placeOf } from './fleet/membership.js'
import { compileSources, policySettingOf } from './policy-files.js'
import { rotateKey } from './rotations.js'
import { digestOfChange } from './tool-changes.js'
import { warmUp } from './warm-up.js'

export type Upkeep = ReturnType<typeof upkeepOf>

interface Policies {
  /** Reads the policy and the lock file again. If they have a mistake, the old policy stays in force. */
  reload(by?: string): Promise<Policy>
  /** `by` is who accepted the tools that are pinned now. */
  activate(policy: Policy, by?: string): Promise<Policy>
}

/** The face by which a deployment is looked after. As at the monitor's door, each method owns its transactions. */
export function upkeepOf(parts: Parts, { reload, activate }: Policies) {
  const { store, ledger, catalogue, deployment } = parts
  return {
    reload,

    warmUp: () => warmUp(parts),

    /** Pins the definitions that were shown under these digests. Edits to the policy's files wait for a reload. */
    async acceptTools(shown: Record<string, string>, by: string): Promise<void> {
      const changes = Object.entries(shown).map(([tool, digest]): ToolChange => {
        const change = catalogue.changes.find((each) => each.tool === tool && digestOfChange(each) === digest)
        if (change) return change
        throw new InterlockError('refused', `"${tool}" is no longer as it was shown. Review it again.`)
      })
      // Compiled first, so that nothing is pinned which the policy in force does not fit.
      const tools = catalogue.definitionsAfter(changes)
      const policy = compileSources(ledger.policy.sources, {
        ...policySettingOf(deployment, catalogue),
        tools,
      })
      catalogue.accept(changes)
      await activate(policy, by)
    },

    /** Takes in a signed policy bundle or list of stops. */
    async publish(signed: string) {
      const published = await (await import('./bundles/publish.js')).publish(parts, signed)
      if (published.kind === 'policy') await reload()
      return published
    },

    bundles: new Shelf(store) as Pick<Shelf, 'list' | 'signed'>,

    async erase(person: Person, by: string) {
      const erasure = new Erasure(parts, { ...person, by })
      await erasure.ofPerson(person)
      await erasure.finish()
      const { erased, closedHolds, unsettled } = erasure
      return { erased, closedHolds, unsettled }
    },

    rotateKey: (role: 'token' | 'decider', revoke: boolean, by: string) => rotateKey(parts, role, revoke, by),

    /** What a principal signs in to an upstream with. Throws unless the upstream has such sign-ins. */
    upstreamSignIn: (upstream: string) => catalogue.signInTo(upstream),

    /** Keeps the credentials out of all that is recorded. */
    hideCredentials: (credentials: readonly string[]) => parts.secrets.addCredentials(credentials),

    /** Rejects if the store cannot be written. */
    probeStore(): Promise<void> {
      // Each node has a lock and a document of its own, so that a probe keeps nobody waiting.
      const probe = store.fleet ? `probed ${placeOf(parts)}` : 'probed'
      return store.transact(
        () => store.documents('setting').put(probe, ledger.clock.now()),
        () => claimOfChore(parts, probe),
      )
    },

    /** Starts the chores of a long-running server. Returns the ways to stop them. */
    startChores: () => [followBundles(parts, reload), keepRetention(parts)],

    /** Tells the monitor where a server can be reached, for the audience of tokens and the links to holds. */
    serveAt(url: string): void {
      if (!deployment.settings.url) parts.tokens.audiences.unshift(`${url}/mcp`)
      parts.linkToHold = (hold) => `${url}/console/holds/${hold}`
    },
  }
}
