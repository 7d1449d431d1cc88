import { join } from 'node:path'
import { canonicalJson } from '../base/json.js'
import { Catalogue, type Connect } from '../catalogue/catalogue.js'
import type { Deployment } from '../deployment/deployment.js'
import { Keyring, secretIn } from '../deployment/keyring.js'
import { recoverRunningCalls } from '../monitor/call/recovery.js'
import { type Clock, systemClock } from '../monitor/clock.js'
import { type Door, doorTo } from '../monitor/door.js'
import { Ledger } from '../monitor/ledger.js'
import { Monitor } from '../monitor/monitor.js'
import { assemble, type Parts } from '../monitor/parts.js'
import { credentialsOf } from '../monitor/secrets/secret-values.js'
import { Secrets } from '../monitor/secrets/secrets.js'
import type { Policy } from '../policy/program/compile.js'
import { seal, sha256 } from '../receipts/chain.js'
import { openStore } from '../records/open-store.js'
import { refuseSharedKeys } from '../records/public-keys.js'
import { recordInServer } from '../records/recorder.js'
import type { Store } from '../store/store.js'
import { carryHoldsOver } from './carried-holds.js'
import { joinNodes } from './fleet/membership.js'
import { keepDeadlines } from './hold-deadlines.js'
import { filesOf, PACKS_FOLDER } from './policy-files.js'
import { policyToEnforce, type Vet } from './policy-source.js'
import { recordRotations } from './rotations.js'
import { reportChanges } from './tool-changes.js'
import { type Upkeep, upkeepOf } from './upkeep.js'
import { warmUp } from './warm-up.js'

export interface OpenOptions {
  log(line: string): void
  /** Whether to connect to the upstreams now, as a server does, and pin their tools if this is the first start. */
  discover: boolean
  vet?: Vet
  clock?: Clock
  connect?: Connect
  /** Set by a trial, whose store is thrown away and so need not reach the disk. */
  isScratch?: true
  /** Wraps the store, so that a test or an audit can make it fail. */
  wrapStore?(store: Store): Store
}

/** All that routes are built from. */
export interface Faces extends Door {
  upkeep: Upkeep
}

export interface OpenMonitor {
  faces: Faces
  /** The monitor itself has no type outside this folder, so only tests and trials look inside it. */
  monitor: unknown
  close(): Promise<void>
}

/**
 * Starts the monitor on a data folder that the caller has locked, and unlocks it on closing. Recovery after
 * a crash is part of every start.
 */
export async function openMonitor(
  deployment: Deployment,
  unlock: () => void,
  options: OpenOptions,
): Promise<OpenMonitor> {
  const { data } = deployment
  const { log, clock = systemClock } = options
  const closers: (() => unknown)[] = [unlock]
  const close = async () => {
    for (const closer of closers.splice(0).reverse()) await closer()
  }

  try {
    const digestSecret = secretIn(join(data.path, 'keys', 'digest'))
    const secrets = new Secrets(digestSecret, credentialsOf(deployment))
    const catalogue = new Catalogue(deployment, log, options.connect, (text) => secrets.hideAll(text))
    closers.push(() => catalogue.close())
    for (const { reason } of options.discover ? await catalogue.start() : []) log(reason)

    const keys = {
      decider: new Keyring(data.keyFolder('decider')),
      token: new Keyring(data.keyFolder('token')),
    }
    const { recorder } = deployment.settings
    const recorderKeys = recorder.separate ? undefined : new Keyring(data.keyFolder('recorder'))
    refuseSharedKeys(data, keys.token, 'token')
    const opened = await openStore(deployment, (head) => seal(head, keys.decider.current), options.isScratch)
    const store = options.wrapStore?.(opened) ?? opened
    closers.push(() => store.close())
    if (recorderKeys && options.discover)
      closers.push(recordInServer(data, recorderKeys, recorder.every, log))

    const load = () => policyToEnforce(deployment, catalogue, store, options.vet)
    const policy = await load()
    const ledger = new Ledger(store, clock, policy, deployment.settings.mode === 'observe', secrets)
    const parts = assemble(
      { deployment, ledger, catalogue, keys, digestSecret, log },
      audienceOf(deployment, digestSecret),
    )
    closers.push(() => parts.snapshots.close())
    const activate = async (next: Policy, by?: string) => {
      parts.snapshots.guarded = parts.paths.guard([
        data.path,
        ...deployment.ownFiles,
        deployment.policyFile,
        catalogue.lockFile,
        PACKS_FOLDER,
        ...filesOf(next),
        ...filesOf(ledger.policy),
      ])
      await Promise.all([ledger.activate(next), store.transact(() => recordPinnedTools(parts, by))])
      return next
    }
    if (options.discover) catalogue.pinIfFirst()
    if (store.fleet) closers.push(await joinNodes(parts, store.fleet))
    await activate(policy)
    await carryHoldsOver(parts)
    await store.transact(() => recordRotations(parts, 'interlock:start'))
    if (!store.fleet) await recoverRunningCalls(parts)
    closers.push(keepDeadlines(ledger, parts.holds), () => drain(parts))
    reportChanges(catalogue, ledger, log)

    const reload = async (by?: string) => {
      catalogue.rereadLock()
      const next = await activate(await load(), by)
      await warmUp(parts)
      return next
    }
    const monitor = new Monitor(parts)
    return { faces: { ...doorTo(monitor), upkeep: upkeepOf(parts, { reload, activate }) }, monitor, close }
  } catch (error) {
    await close()
    throw error
  }
}

/** Until a server says where it listens, tokens are bound to the deployment itself. */
function audienceOf({ settings: { url } }: Deployment, secret: string): string {
  return url ? `${url.replace(/\/+$/, '')}/mcp` : `urn:interlock:${sha256(`audience ${secret}`).slice(0, 16)}`
}

function recordPinnedTools({ catalogue: { pinned }, store, ledger }: Parts, by?: string): void {
  if (!pinned) return
  const definitions = canonicalJson(Object.fromEntries(pinned))
  const lock = sha256(definitions)
  const settings = store.documents<string>('setting')
  if (settings.get('lock') === lock) return
  ledger.record({ kind: 'tools', lock, by }, definitions)
  settings.put('lock', lock)
}

const DRAIN_MS = 5000

/**
 * Lets calls to upstreams finish for a while, and then cancels them, so that each has an outcome on record.
 * Local calls are left open, to be reported after a restart or to another node.
 */
async function drain({ runningCalls }: Parts): Promise<void> {
  const upstreamCalls = () => runningCalls.all.filter(({ call }) => !call.record.local)
  const endedWithin = (ms: number) =>
    new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ms)
      void Promise.all(upstreamCalls().map((each) => each.ended())).then(() => resolve(clearTimeout(timer)))
    })
  await endedWithin(DRAIN_MS)
  for (const { cancellation } of upstreamCalls()) cancellation.cancel('Interlock is shutting down.')
  await endedWithin(DRAIN_MS)
  for (const each of runningCalls.all) each.stopAwaitingReport?.()
}
