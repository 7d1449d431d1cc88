import { rmdirSync, rmSync } from 'node:fs'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { homedir } from 'node:os'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import { obstacleToContainment } from '../../containment/availability.js'
import type { Shims } from '../../containment/environment.js'
import { Fifos } from '../../containment/fifos.js'
import type { Instance } from '../../containment/instance.js'
import { entryAt } from '../../containment/paths.js'
import type { Admitted, Host, Sandbox } from '../../containment/sandbox.js'
import { makePrivateFolder, pipesFolder } from '../../containment/ticket.js'
import { foldersFor } from '../../containment/view/folders.js'
import { type Memory, textKeyOf } from '../../containment/view/known-texts.js'
import { ownFilesOf } from '../../containment/view/own-files.js'
import { pathRulesOf } from '../../containment/view/rules.js'
import { Survey } from '../../containment/view/survey.js'
import { makeRoomForMounts, type Setting } from '../../containment/view/view.js'
import { parsePlace } from '../../contracts/places.js'
import { realPath } from '../../deployment/real-path.js'
import type { Door } from '../../monitor/door.js'
import { EDGE_UPSTREAM } from '../../policy/edge.js'
import { judgeBy } from './judge.js'

const MAX_SANDBOXES = 32
const IDLE_MS = 30 * 60_000
const IDLE_WITH_JOBS_MS = 12 * 3_600_000
const RETRY_MS = 60_000

export interface Extensions<Command extends Admitted> {
  shims?: Shims
  /** Gets what a program inside sends with `askEdge`. `admitted` is the commands now running. */
  serve?(
    request: IncomingMessage,
    response: ServerResponse,
    from: { scope: VerifiedScope; folders: string[]; admitted: Command[]; hides(path: string): boolean },
  ): Promise<void> | void
}

export interface Conversation {
  conversation: string
  cwd: string
  /** A job in the background may outlive any one scope. */
  scope(): Promise<VerifiedScope>
}

/** The sandboxes of the conversations that this server sees. */
export class Sandboxes<Command extends Admitted = Admitted> {
  readonly #open = new Map<string, { sandbox: Sandbox<Command>; current: Conversation }>()
  readonly #unswept = new Set<Instance>()
  readonly #memory: Memory
  readonly #madeForMounts = new Set<string>()
  readonly #timer = setInterval(() => this.#closeIdle(), RETRY_MS).unref()
  #trial: { at: number; works: Promise<boolean> } | undefined
  #survey: { version: string; survey: Survey } | undefined
  #own: { folder: string; fifos: Fifos } | undefined

  constructor(
    private readonly door: Pick<Door, 'calls' | 'read' | 'notes'>,
    private readonly extensions: Extensions<Command> = {},
  ) {
    const notes = door.notes<string[]>('known-text')
    this.#memory = {
      get: (key) => notes.kept.get(key),
      keep: (entries) =>
        notes.change(() => {
          for (const [key, value] of entries) if (!notes.kept.get(key)) notes.kept.put(key, value)
        }),
    }
  }

  /** Undefined where nothing can contain. Any other trouble throws, and the command must then be refused. */
  async open(current: Conversation): Promise<Sandbox<Command> | undefined> {
    if (!this.door.read.ledger.policy.contracts.has(`${EDGE_UPSTREAM}.http`) || !(await this.#canContain()))
      return undefined
    const [scope, { Sandbox }] = await Promise.all([current.scope(), import('../../containment/sandbox.js')])
    const setting = this.#settingFor(scope, realPath(current.cwd))
    const key = JSON.stringify([scope.request, scope.agent, current.conversation, setting.folders[0]])
    let entry = this.#open.get(key)
    if (!entry) {
      if (this.#open.size >= MAX_SANDBOXES) this.#closeOldest()
      entry = {
        current,
        sandbox: new Sandbox(
          setting,
          this.#hostFor(scope, () => this.#open.get(key)),
        ),
      }
      this.#open.set(key, entry)
    }
    entry.current = current
    entry.sandbox.setting = { ...setting, cwd: entry.sandbox.setting.cwd }
    await entry.sandbox.prepare()
    return entry.sandbox
  }

  /** Is told what a client's own tool is about to write. `text` is the whole file, if it is known and permitted. */
  async expect(writes: readonly string[], text?: string): Promise<void> {
    const [path] = writes
    const isKnown = path !== undefined && writes.length === 1 && text !== undefined
    if (!isKnown || entryAt(path)) await this.#makeWayFor(writes)
    if (isKnown && this.#survey?.survey.rules.startsUp(path))
      await this.#memory.keep([[textKeyOf(path, text), []]])
  }

  #makeWayFor(writes: readonly string[]): Promise<unknown> {
    return Promise.all([...this.#open.values()].map(({ sandbox }) => sandbox.makeWayFor(writes)))
  }

  close(): void {
    clearInterval(this.#timer)
    for (const key of this.#open.keys()) this.#close(key)
  }

  /** A machine that has contained once is never again taken for one that cannot, which would run commands bare. */
  async #canContain(): Promise<boolean> {
    const isStale = this.#trial && Date.now() - this.#trial.at > RETRY_MS && !(await this.#trial.works)
    if (!this.#trial || isStale) {
      const works = obstacleToContainment().then((obstacle) => {
        if (obstacle && !isStale)
          this.door.read.log(`Commands are not contained. ${obstacle.problem} ${obstacle.fix}`)
        return !obstacle
      })
      this.#trial = { at: Date.now(), works }
    }
    return this.#trial.works
  }

  #list(name: string): string[] {
    const value = this.door.read.ledger.policy.values.get(name)
    return Array.isArray(value) ? value.map(String) : []
  }

  #settingFor(scope: VerifiedScope, cwd: string): Setting {
    const { ledger, deployment, endorsements } = this.door.read
    const { policy } = ledger
    if (this.#survey?.version !== policy.version)
      this.#survey = { version: policy.version, survey: new Survey(pathRulesOf((name) => this.#list(name))) }
    const { own, endorsed } = policy.organisation
    const places = [...own.all, ...endorsed.all, ...endorsements.placesOf(scope).map(({ place }) => place)]
    const ownFolders = places
      .flatMap(({ kind, text }) => (kind === 'path' ? realPath(text) : []))
      .filter((path) => entryAt(path)?.isDirectory())
    const home = realPath(homedir())
    const folders = foldersFor(cwd, ownFolders, home)
    return {
      home,
      cwd,
      folders,
      ownFolders,
      ownFiles: ownFilesOf(deployment, policy),
      survey: this.#survey.survey,
    }
  }

  #hostFor(
    first: VerifiedScope,
    entry: () => { sandbox: Sandbox<Command>; current: Conversation } | undefined,
  ): Host<Command> {
    const { calls, read } = this.door
    const { shims, serve } = this.extensions
    if (!this.#own || !entryAt(this.#own.folder)) {
      this.#own = { folder: makePrivateFolder(), fifos: new Fifos(makePrivateFolder(pipesFolder())) }
    }
    const port = Number(URL.parse(read.deployment.data.address()?.url ?? '')?.port)
    const scope = async () => {
      const now = await entry()?.current.scope()
      // A job of a request that has ended must not act in the clean one that follows.
      if (now?.request !== first.request) throw new InterlockError('refused', 'Its conversation has ended.')
      return now
    }
    const isEndorsed = (text: string) => {
      const wanted = parsePlace(text, { folder: '/', home: '/' })?.text
      return read.endorsements.placesOf(first).some(({ place }) => place.text === wanted)
    }
    return {
      ...{ ...this.#own, shims, memory: this.#memory, unswept: this.#unswept, judge: judgeBy(calls, scope) },
      makeWayFor: (writes) => this.#makeWayFor(writes),
      standInKey: `stand-ins ${read.digestSecret}`,
      port: () => port,
      registryHosts: () => this.#list('packageRegistries'),
      isTied: (tie) => isEndorsed(`name:${tie}`),
      mayRead: (host) => isEndorsed(`read:${host}`),
      makeRoom: (setting) => {
        for (const path of makeRoomForMounts(setting)) this.#madeForMounts.add(path)
      },
      serve:
        serve &&
        (async (request, response, admitted) =>
          serve(request, response, {
            scope: await scope(),
            folders: entry()?.sandbox.folders ?? [],
            admitted,
            hides: (path) => entry()?.sandbox.hides(path) ?? true,
          })),
    }
  }

  #closeIdle(): void {
    for (const [key, { sandbox }] of this.#open)
      if (Date.now() - sandbox.lastUsed > (sandbox.isBusy ? IDLE_WITH_JOBS_MS : IDLE_MS)) this.#close(key)
  }

  #closeOldest(): void {
    const byNeed = [...this.#open].sort(
      ([, { sandbox: one }], [, { sandbox: other }]) =>
        Number(one.isBusy) - Number(other.isBusy) || one.lastUsed - other.lastUsed,
    )
    this.#close(byNeed[0]?.[0] ?? '')
  }

  #close(key: string): void {
    this.#open.get(key)?.sandbox.close()
    this.#open.delete(key)
    if (this.#open.size > 0) return
    for (const path of this.#madeForMounts) attempt(() => rmdirSync(path))
    this.#madeForMounts.clear()
    for (const folder of this.#own ? [this.#own.folder, this.#own.fifos.folder] : [])
      attempt(() => rmSync(folder, { recursive: true, force: true }))
    this.#own = undefined
  }
}

function attempt(tidy: () => void): void {
  try {
    tidy()
  } catch {
    // The folder has something in it now, or has gone.
  }
}
