import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { sha256 } from '../receipts/chain.js'
import type { UpstreamOAuth } from '../upstreams/oauth/client.js'
import type { TokenVault } from '../upstreams/oauth/per-principal.js'
import { type DataFolder, readIfPresent, writeDurably } from './data-folder.js'

/** Principals' tokens for one upstream, in files that only the owner can read. They stay out of the store. */
export function tokenFiles(data: DataFolder, { resource, issuer, clientId }: UpstreamOAuth): TokenVault {
  // Pointing the upstream somewhere else must not send the old tokens there.
  const folder = data.credentialFile(join('upstreams', sha256(JSON.stringify([resource, issuer, clientId]))))
  const fileOf = (key: string) => join(folder, `${key}.json`)
  return {
    read: (key) => JSON.parse(readIfPresent(fileOf(key)) ?? 'null') ?? undefined,
    write: (key, tokens) => writeDurably(fileOf(key), JSON.stringify(tokens)),
    remove: (key) => rmSync(fileOf(key), { force: true }),
    keys: () =>
      (existsSync(folder) ? readdirSync(folder) : []).flatMap(
        (name) => /^(\w+)\.json$/.exec(name)?.[1] ?? [],
      ),
  }
}
