import { InterlockError } from '../../base/errors.js'
import { secretIn } from '../../deployment/keyring.js'
import { TOKEN_KEY, tokenKeyOfFleet } from '../../monitor/call/claims.js'
import type { Parts } from '../../monitor/parts.js'
import { sha256 } from '../../receipts/chain.js'
import type { Fleet } from '../../store/fleet.js'

const HELP = 'Give every node the same "keys" and "credentials" in its data folder.'

const settingsOf = ({ store }: Parts) => store.documents<string>('setting')
const digestOf = (secret: string) => sha256(`in common ${secret}`)

/** A node that has missed a rotation would accept tokens that were revoked, so it ends its own keys. */
export function refuseOldTokenKey(parts: Parts): void {
  const newest = tokenKeyOfFleet(parts)
  const { keys } = parts.keys.token
  if (newest === undefined || keys.some(({ id }) => id === newest)) return
  for (const key of keys) key.endsAt = 0
  throw new InterlockError('refused', `This node lacks the token key ${newest}. ${HELP}`)
}

/** Runs inside a transaction. The store learns digests and key ids, and no secret. */
export function registerKeys(parts: Parts): void {
  const settings = settingsOf(parts)
  const digest = digestOf(parts.digestSecret)
  if ((settings.get('digest') ?? digest) !== digest)
    throw new InterlockError('refused', `This node's keys/digest is not the store's. ${HELP}`)
  settings.put('digest', digest)
  settings.put(TOKEN_KEY, parts.keys.token.current.id)
}

/** The credentials are read once. The keys can be rotated while the node runs. */
export function commonOf({
  deployment: { data, settings },
  keys,
  ledger,
}: Parts): () => Record<string, string> {
  const approvers = [...ledger.policy.approvers.keys()].map((name) => `approvers/${name}`)
  const credentials = ['operator', 'desktop', ...approvers].map((name) => [
    `credentials/${name}`,
    digestOf(secretIn(data.credentialFile(name))),
  ])
  return () => ({
    url: settings.url ?? '',
    'keys/token': keys.token.current.id,
    'keys/decider': keys.decider.current.id,
    ...Object.fromEntries(credentials),
  })
}

export async function otherLiveNodes(fleet: Pick<Fleet, 'node' | 'nodes'>) {
  return (await fleet.nodes()).filter(({ id, isAlive }) => isAlive && id !== fleet.node)
}

export async function refuseDifferences(
  parts: Parts,
  fleet: Fleet,
  own: Record<string, string>,
): Promise<void> {
  // After a revocation, nodes that still lack the new key must not keep out one that has been given it.
  const hasNewest = tokenKeyOfFleet(parts) === own['keys/token']
  const compared = Object.keys(own).filter((name) => !(hasNewest && name === 'keys/token'))
  for (const { place, common } of await otherLiveNodes(fleet)) {
    const names = compared.filter((name) => (common[name] ?? own[name]) !== own[name])
    if (names.length === 0) continue
    const help = names.includes('url') ? 'Give every node the same "url".' : HELP
    throw new InterlockError(
      'refused',
      `This node differs from the one at ${place} in ${names.join(', ')}. ${help}`,
    )
  }
}
