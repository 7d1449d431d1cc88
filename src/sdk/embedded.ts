import { voteStatement } from '../authority/statements.js'
import { Cancellation } from '../base/cancellation.js'
import { writeJson } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'
import { type Connection, withSdkErrors } from './answers.js'
import { SdkError, UnavailableError } from './errors.js'
import { launcherOn } from './launcher.js'
import { MAX_ANSWER_DEPTH, type Requester } from './request.js'
import type { HoldStatus, Launcher } from './types.js'

export interface EmbedOptions {
  /** Default: `interlock.yaml`. */
  config?: string
  /** The data folder. Default: the one that the configuration names. */
  data?: string
  /** Takes the lines meant for the operator. Default: standard error. */
  log?(line: string): void
}

/** One of the policy's approvers, with that approver's authority and no more. */
export interface Approver {
  /** Resolves with the hold's state, which stays `pending` while a quorum needs more votes. */
  approve(hold: string, reason?: string): Promise<HoldStatus['state']>
  reject(hold: string, reason?: string): Promise<HoldStatus['state']>
}

export interface Embedded extends Launcher {
  /** Its votes are signed with the key in `keyFile`. Default: the approver's in the data folder. */
  approver(name: string, keyFile?: string): Approver
  /** Ends the upstreams' processes and unlocks the data folder. */
  close(): Promise<void>
}

/**
 * Runs the real monitor in this process, for tests and small programs. It guards against what a model asks
 * for. It cannot guard against this process's own code, which can read the keys and approve.
 */
export async function embed({
  config = 'interlock.yaml',
  data,
  log = console.error,
}: EmbedOptions = {}): Promise<Embedded> {
  const [{ Deployment }, { lockOrFindServer }, { openMonitor }, { secretIn }, keys, { Api }] =
    await Promise.all([
      import('../deployment/deployment.js'),
      import('../deployment/folder-lock.js'),
      import('../runtime/open.js'),
      import('../deployment/keyring.js'),
      import('../deployment/approver-keys.js'),
      import('../server/api/api.js'),
    ])
  const deployment = new Deployment(config, data)
  const folder = await lockOrFindServer(deployment.data)
  if ('server' in folder)
    throw new SdkError('refused', `Interlock already serves ${deployment.data.path} at ${folder.server.url}.`)
  const opened = await openMonitor(deployment, folder.unlock, { log, discover: true })
  const api = new Api(opened.faces, () => {})
  let closing: Promise<void> | undefined

  const connection: Connection = (credential) =>
    (async (name, input, signal) => {
      if (closing) throw new UnavailableError('This embedded Interlock is closed.')
      signal?.throwIfAborted()
      // Copied as if it were sent, so that the caller cannot change what was judged.
      const sent = parseJson(writeJson(input))
      const gone = new Cancellation()
      const leave = () => gone.cancel('The caller left.')
      signal?.addEventListener('abort', leave)
      // The monitor's timers do not keep a process alive, and there is no socket to do it.
      const keepAlive = setInterval(() => {}, 60_000)
      try {
        const output = await api.run(await api.identities.of(credential), name, sent, gone)
        signal?.throwIfAborted()
        return parseJson(writeJson(output), MAX_ANSWER_DEPTH)
      } finally {
        clearInterval(keepAlive)
        signal?.removeEventListener('abort', leave)
      }
    }) as Requester
  const credential = (name: string) => secretIn(deployment.data.credentialFile(name))

  return {
    ...launcherOn(connection, credential('operator')),
    approver(name, keyFile = keys.privateKeyFileOf(deployment.data, name)) {
      if (!opened.faces.read.ledger.policy.approvers.has(name))
        throw new SdkError('not-found', `The policy has no approver "${name}".`)
      const send = withSdkErrors(connection(credential(`approvers/${name}`)))
      const vote = (verdict: 'approve' | 'reject') => async (hold: string, reason?: string) => {
        const { shown } = await send('holds/statement', { hold })
        const signed = keys.signWith(keyFile, voteStatement(name, shown, verdict))
        return (await send('holds/decide', { hold, verdict, reason, signed })).state
      }
      return { approve: vote('approve'), reject: vote('reject') }
    },
    close() {
      api.agentCalls.close()
      closing ??= opened.close()
      return closing
    },
  }
}
