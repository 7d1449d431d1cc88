// Puts what leaves a sandbox into the words of packs/edge.yaml. It decides nothing.
import { isIP } from 'node:net'
import type { JsonObject } from '../../base/json.js'
import { parseUrl } from '../../contracts/urls.js'
import { git } from '../git.js'
import type { Secret, StandIns } from '../stand-ins.js'
import { sortHeaders } from './headers.js'
import { releasesUnjudged } from './releases.js'
import { type Remote, repositoryOf } from './remotes.js'
import type { Outgoing } from './secrets.js'

/** A crossing that may go ahead. Its outcome must be recorded before anything that came back is passed on. */
export interface Permitted {
  report(outcome: 'answered' | 'failed' | 'unsent'): Promise<void>
}

/** Takes a crossing onto the one path. Rejects with a `Refusal` unless it is permitted. */
export type Judge = (
  tool: 'http' | 'connect' | 'git' | 'secret' | 'serve',
  args: JsonObject,
) => Promise<Permitted>

/** Its message is for the agent. */
export class Refusal extends Error {}

/** What a running command's own call was judged on. */
export interface Foretold {
  command: string
  urls?: readonly string[]
  uploads?: boolean
  /** Its commands that were judged as forced pushes, publishing and the like. */
  acts?: readonly string[]
  /** The settings files that it was judged to push, and whether it was judged to push commits unseen. */
  pushed?: readonly string[]
  pushesUnseen?: boolean
  /** The refs that it was judged to merge into, or to set as tags. */
  releases?: readonly string[]
}

/** What the edge knows of its sandbox. None of it can be set from inside. */
export interface Surroundings {
  judge: Judge
  /** Interlock's own port. */
  port(): number
  standIns?: StandIns
  /** Whether the person has endorsed the tie. */
  isTied?(tie: string): boolean
  /** Whether the person has endorsed reading any address of the host, which can carry as much as headers. */
  mayRead?(host: string): boolean
  running?(): Foretold[]
  remotes?(): readonly Remote[]
  /** Those that the person has set up, and the hosts of the policy's `packageRegistries`. */
  registries?(): { configured: readonly URL[]; hosts: readonly string[] }
  /** For `interlock run`: the only `host:port` pairs that it may reach. */
  declared?: readonly string[]
  /** The client's real environment, for programs that the edge runs. */
  env?(): Record<string, string>
  /** The CI files that the agent's commits in a push change. Undefined when they cannot be read. */
  ciFilesIn?(remote: Remote, old: string, next: string): Promise<string[] | undefined>
  /** Records the commits that a push offers. */
  onPush?(commits: string[]): Promise<void>
  /** Hears of each refusal, since a program may not show what the edge answered. */
  onRefusal?(words: string): void
}

export const INSIDE = 'the sandbox'
const LOCAL_NAME = /^[^.]*$|\.(?:localhost|local|internal|lan|home\.arpa)$/
const PACKAGE_FILE = /(?:\.(?:tgz|whl|tar\.gz|crate|zip|gem|jar|metadata)|\/download)$/
const NPM_AUDIT = /\/-\/npm\/v1\/security\/(?:advisories\/bulk|audits(?:\/quick)?)$/
const GIT_ENDPOINT =
  /\/(?:info\/refs\?service=git-(?:upload|receive)-pack|git-(?:upload|receive)-pack|info\/lfs\/(?:objects\/(?:batch|[0-9a-f]{64})|locks\/verify))$/
const ASKS_TO_REWRITE = /\bpush\b.*\s(?:--(?:force|delete|mirror|prune)|-\w*[fd]\b|[+:]\w)/
/** A repository's owner cannot see what these are asked. */
const FORGES = ['github.com', 'gitlab.com', 'bitbucket.org', 'codeberg.org']
/** A longer path may be a page or an API of the forge, which stores what it is sent. */
const OWNER_AND_NAME = /^[^/]+\/(?!api\/)[\w.~-]+\/[\w.-]+$/
const UPDATE = /^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) \S+$/
const NO_COMMIT = /^0+$/

export const hostOf = (url: URL) => url.hostname.replace(/^\[|\]$|\.$/g, '')
export const portOf = (url: URL) => Number(url.port || (url.protocol === 'https:' ? 443 : 80))
export const addressOf = (url: URL) => `${url.hostname}:${portOf(url)}`
/** This machine, its network, or a bare address, which may be either. */
export const isLocal = (url: URL) => isIP(hostOf(url)) !== 0 || LOCAL_NAME.test(hostOf(url))

/** How a tie between a secret and a place is written among endorsements. */
export const tieOf = ({ name, source }: Secret, place: string) => `${name} from ${source} for ${place}`

/** `services` is the ports of this machine that a yes also opens. */
export async function judgeSecret(
  secret: Secret,
  place: string,
  around: Surroundings,
  services: string[] = [],
) {
  const [{ name, source }, tie] = [secret, tieOf(secret, place)]
  const args = { name, source, place, tie, services, tied: around.isTied?.(tie) ?? false }
  await (await around.judge('secret', args)).report('answered')
}

/** Whether the place is declared, and whether it is Interlock itself. */
export function whereIs(url: URL, { declared, port }: Surroundings) {
  return {
    local: isLocal(url),
    reachesInterlock: isLocal(url) && portOf(url) === port(),
    undeclared: declared !== undefined && !declared.includes(addressOf(url)),
  }
}

/** Why the person already expects the crossing, or nothing. */
export type Expected = '' | 'declared' | 'foretold' | 'registry' | 'remote'

function isForetold(around: Surroundings, sends: boolean, fits: (url: string) => boolean): boolean {
  return (around.running?.() ?? []).some(({ urls, uploads }) => (uploads || !sends) && urls?.some(fits))
}

export function expectedRequest({ url, method, headers, body }: Outgoing, around: Surroundings): Expected {
  if (around.declared) return around.declared.includes(addressOf(url)) ? 'declared' : ''
  const reads = (method === 'GET' || method === 'HEAD') && body.length === 0
  const { configured = [], hosts = [] } = around.registries?.() ?? {}
  const isUnder = ({ origin, pathname }: URL) =>
    origin === url.origin && (url.pathname.startsWith(pathname) || PACKAGE_FILE.test(url.pathname))
  const isRegistry = (url.protocol === 'https:' && hosts.includes(url.host)) || configured.some(isUnder)
  if (isRegistry && (reads || (method === 'POST' && NPM_AUDIT.test(url.pathname)))) return 'registry'
  const publishes = ({ acts }: Foretold) => acts?.some((act) => /\bpublish\b/.test(act))
  if (isRegistry && around.running?.().some(publishes)) return 'foretold'
  const written = parseUrl(url.href)
  const isSame = (each: string) => written !== undefined && parseUrl(each.replace(/#.*/, '')) === written
  const isBare = reads && sortHeaders(headers).unusual.length === 0
  return isForetold(around, !isBare, isSame) ? 'foretold' : ''
}

/** The repository that a request of git's own protocol is about. */
export function repositoryAsked({ href }: URL): string | undefined {
  const repository = href.replace(GIT_ENDPOINT, '')
  return repository === href || repository.includes('?') ? undefined : repository
}

export function remoteAt(url: string, pushes: boolean, around: Surroundings): Remote | undefined {
  const isSame = (remote: Remote) =>
    repositoryOf(remote.url) === repositoryOf(url) &&
    remote.url.startsWith('http:') === url.startsWith('http:')
  return around.remotes?.().find((remote) => isSame(remote) && (!pushes || remote.isForPush))
}

/** The lines at the start of a push, each `OLD NEW REF`. Undefined until all of them are there. */
export function updatesIn(bytes: Buffer): string[] | undefined {
  const updates: string[] = []
  for (let at = 0; at + 4 <= bytes.length; ) {
    const length = Number.parseInt(bytes.toString('latin1', at, at + 4), 16)
    if (length === 0) return updates
    if (!(length > 4)) throw new Refusal('Interlock cannot read this push.')
    const line = bytes.toString('utf8', at + 4, at + length).replace(/\0.*|\n$/s, '')
    if (!line.startsWith('shallow ')) updates.push(line)
    at += length
  }
  return undefined
}

/** Whether a push changes CI in a way that its command's own call was not judged on, as a script's push can. */
async function changesCiUnjudged(remote: Remote, updates: string[], around: Surroundings): Promise<boolean> {
  const running = around.running?.() ?? []
  if (running.some(({ pushesUnseen }) => pushesUnseen)) return false
  const judged = running.flatMap(({ pushed = [] }) => pushed)
  for (const update of updates) {
    const [, old, next] = UPDATE.exec(update) ?? []
    if (!old || !next || NO_COMMIT.test(next)) continue
    const files = await around.ciFilesIn?.(remote, old, next)
    if (!files?.every((file) => judged.includes(file))) return true
  }
  return false
}

/** `updates` is given for the part of a push that changes the remote. */
export async function gitCrossing(url: string, pushes: boolean, updates: string[], around: Surroundings) {
  const remote = remoteAt(url, pushes, around)
  const keeps = async (update: string) => {
    const [, old = '', next = ''] = UPDATE.exec(update) ?? []
    if (!old || NO_COMMIT.test(next)) return false
    return (
      NO_COMMIT.test(old) ||
      !remote ||
      (await git(remote, ['merge-base', '--is-ancestor', old, next])) !== undefined
    )
  }
  if (updates.length > 0)
    await around.onPush?.(updates.map((each) => each.split(' ')[1]?.toLowerCase() ?? ''))
  let rewrites = false
  for (const update of updates) rewrites ||= !(await keeps(update))
  const isAskedFor = around.running?.().some(({ acts }) => acts?.some((act) => ASKS_TO_REWRITE.test(act)))
  const isSame = (each: string) => repositoryOf(each) === repositoryOf(url)
  const host = serverOf(url)
  // A fetch can say anything to its server, so one from a stranger's counts as a read with unusual headers does.
  const isForge = FORGES.includes(host) || around.remotes?.().some((each) => serverOf(each.url) === host)
  const isHeard = !(isForge && OWNER_AND_NAME.test(repositoryOf(url))) && !around.mayRead?.(host)
  const isNamed = isForetold(around, pushes || isHeard, isSame)
  const asRead = !pushes && !isNamed && !remote && isForetold(around, false, isSame)
  const isUsual = remote && (!pushes || remote.name === 'origin')
  const expected: Expected = rewrites && !isAskedFor ? '' : isNamed ? 'foretold' : isUsual ? 'remote' : ''
  const changesCi = remote !== undefined && (await changesCiUnjudged(remote, updates, around))
  const judged = (around.running?.() ?? []).flatMap(({ releases = [] }) => releases)
  const releases = remote !== undefined && (await releasesUnjudged(remote, updates, judged))
  return { url, pushes, updates, rewrites, changesCi, releases, expected, ...(asRead && { asRead, host }) }
}

const serverOf = (url: string) => repositoryOf(url).replace(/\/.*/s, '')
