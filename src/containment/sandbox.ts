// One conversation's sandbox. It lasts from command to command, so that they share servers, processes and /tmp.
// A command starts only through a ticket, and if anything is amiss it does not start at all.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Readable } from 'node:stream'
import { messageOf } from '../base/errors.js'
import { SERVING_TEXT, setAsideText, strayText } from './advice.js'
import { type Foretold, INSIDE, type Judge, type Surroundings, tieOf } from './edge/crossings.js'
import { Edge } from './edge/edge.js'
import { Inward } from './edge/inward.js'
import { type Remote, registriesOf, remotesOf } from './edge/remotes.js'
import { bodyOf } from './edge/requests.js'
import { changeGitSettings, reveal } from './edge/services.js'
import {
  environmentOf,
  ignoredBy,
  ignoredIn,
  type Shims,
  shellOf,
  writeIgnored,
  writeShims,
} from './environment.js'
import type { Fifos } from './fifos.js'
import { type End, send } from './frames.js'
import { realOrNothing } from './git.js'
import { Instance, MAKING_MS } from './instance.js'
import { listeningPorts, TemporaryFiles } from './machine.js'
import { entryAt, TICK_MS } from './paths.js'
import { inTwoParts, relay } from './relay.js'
import { ENVIRONMENT, type Secret, StandIns } from './stand-ins.js'
import { type Launcher, Ticket } from './ticket.js'
import { KnownTexts, type Memory } from './view/known-texts.js'
import { SecretFiles } from './view/secret-files.js'
import { setAside } from './view/sweep.js'
import {
  checkedOutBy,
  isSwept,
  LEADING_CHECKOUT,
  type Setting,
  sortWrites,
  type View,
  viewOf,
  type Wishes,
} from './view/view.js'
import { IS_LINUX, isHiddenBy, type Walls } from './walls.js'
import { Watch } from './watch.js'

const CANNOT_RUN = 126
const SIGNAL_BASE = 128
const KILLED = 137

const FRESH_MS = 1000
const MAX_NOTES = 5
const MAX_TICKETS = 100
const ANNOUNCES_SERVER =
  /\b(?:local|listening|running|serving|ready)\b.{0,40}http:\/\/(?:localhost|127\.0\.0\.1):/i

/** A command that its call was permitted for, or that is being put to the person. */
export interface Admitted extends Foretold {
  /** Its foretold writes and deletes. */
  writes?: readonly string[]
  /** Those of them that it makes as folders. */
  makesFolders?: readonly string[]
  /** Whether every program on the line is known. */
  isPlain?: boolean
  readOnly?: readonly string[]
  keepsFolder?: boolean
  shell?: 'bash'
}

/** What a sandbox needs of the server. */
export interface Host<Command extends Admitted> {
  /** Private to the server, and hidden from every sandbox. */
  folder: string
  fifos: Fifos
  memory: Memory
  /** The instances, of any conversation, in which code has run since their last sweep began. */
  unswept: Set<Instance>
  /** Calls `makeWayFor` on every sandbox. */
  makeWayFor(writes: readonly string[]): Promise<unknown>
  judge: Judge
  port(): number
  standInKey: string
  isTied(tie: string): boolean
  mayRead(host: string): boolean
  registryHosts(): readonly string[]
  /** Is called before each start, since a person may have removed them. */
  makeRoom(setting: Setting): void
  shims?: Shims
  serve?(request: IncomingMessage, response: ServerResponse, running: Command[]): Promise<void> | void
}

export class Sandbox<Command extends Admitted = Admitted> {
  lastUsed = Date.now()
  readonly #folder: string
  readonly #edge: Edge
  readonly #inward: Inward
  readonly #opened: Promise<Walls['edge']>
  readonly #around: Surroundings
  readonly #standIns: StandIns
  readonly #secretFiles: SecretFiles
  readonly #temporary: TemporaryFiles
  readonly #running = new Set<Command>()
  readonly #tickets: Ticket[] = []
  readonly #known: KnownTexts
  readonly #notes = new Set<string>()
  readonly #watch: Watch
  #usual: Instance | undefined
  #prepared: View | undefined
  #preparedAt = 0
  #ports = { at: 0, listed: Promise.resolve<number[]>([]) }
  #remotes: Remote[] = []
  #ignored = ''
  #written = ''
  #registries: URL[] = []
  #env: Record<string, string> = {}
  #isClosed = false
  #hasToldOfServing = false

  constructor(
    public setting: Setting,
    private readonly host: Host<Command>,
  ) {
    const folder = mkdtempSync(`${host.folder}/`)
    this.#folder = folder
    for (const name of ['tmp', 'stand-ins']) mkdirSync(`${folder}/${name}`)
    writeShims(folder, host.shims)
    this.#known = new KnownTexts(
      host.memory,
      (checkout) => this.#remotes.find((each) => each.checkout === checkout && each.name === 'origin')?.url,
    )
    this.#standIns = new StandIns(host.standInKey, (secret) => this.#isRevealed(secret))
    this.#secretFiles = new SecretFiles(`${folder}/stand-ins`, this.#standIns)
    this.#temporary = new TemporaryFiles((path) => {
      const { survey, ownFiles } = this.setting
      return survey.rules.isSecret(path) || survey.rules.startsUp(path) || ownFiles.hidden.includes(path)
    })
    this.#around = {
      ...{
        judge: host.judge,
        port: host.port,
        isTied: host.isTied,
        mayRead: host.mayRead,
        standIns: this.#standIns,
      },
      running: () => [...this.#running],
      remotes: () => this.#remotes,
      registries: () => ({ configured: this.#registries, hosts: host.registryHosts() }),
      env: () => this.#env,
      ciFilesIn: (remote, old, next) =>
        this.#known.changedFiles(remote, old, next, (path) => this.setting.survey.rules.isCi(`/${path}`)),
      onPush: (commits) => this.#known.notePush(commits),
      onRefusal: (words) => this.#note(words),
    }
    this.#edge = new Edge(this.#around, (request, response, path) => this.#serve(request, response, path))
    this.#inward = new Inward(this.#around, (port) =>
      this.#usual?.isBusy ? this.#usual.supervised.reach(port) : undefined,
    )
    this.#opened = this.#edge.listen(folder)
    this.#opened.catch(() => {})
    this.#watch = new Watch(host.unswept, this.#secretFiles, {
      setting: () => this.setting,
      note: (words) => this.#note(words),
      onTick: () => this.isBusy || this.#inward.close(),
    })
  }

  /** What a command can write unasked. */
  get folders(): string[] {
    return this.setting.folders
  }

  get isBusy(): boolean {
    return this.#running.size > 0 || this.#watch.isBusy
  }

  /** Finds the secrets, so that `hides` can answer. */
  async prepare(): Promise<void> {
    // The list is slow to make, so it is made while the call is judged and the launcher starts.
    this.#ports = { at: Date.now(), listed: listeningPorts().catch(() => []) }
    this.lastUsed = Date.now()
    await this.#watch.inTurn(async () => {
      await this.#watch.sweepAll()
      this.#prepared = await this.#viewFor({ readOnly: [], isReadOnly: false })
      this.#preparedAt = this.isBusy ? 0 : Date.now()
    })
  }

  /** Whether a contained command would find a stand-in there, or nothing. */
  hides(path: string): boolean {
    const real = realOrNothing(path) ?? path
    const walls = this.#prepared?.walls
    return (
      walls !== undefined &&
      (walls.standIns.some(({ realPath }) => realPath === real) || isHiddenBy(walls, real))
    )
  }

  admit(command: Command): Ticket {
    const ticket = new Ticket(
      this.host.fifos,
      command,
      (launcher) => void this.#launch(command, launcher).catch(() => launcher.output.destroy()),
    )
    if (this.#tickets.push(ticket) > MAX_TICKETS) this.#tickets.shift()?.revoke()
    return ticket
  }

  makeWayFor(writes: readonly string[]): Promise<void> {
    return this.#watch.makeWayFor(writes)
  }

  close(): void {
    this.#isClosed = true
    for (const ticket of this.#tickets) ticket.revoke()
    this.#watch.close()
    this.#edge.close()
    this.#inward.close()
    try {
      rmSync(this.#folder, { recursive: true, force: true, maxRetries: 2 })
    } catch {
      // A command may have left a folder that cannot be emptied.
    }
  }

  async #launch(command: Command, launcher: Launcher): Promise<void> {
    this.#running.add(command)
    const end = await this.#runLine(command, launcher).catch((error): End => {
      this.#note(`Interlock could not contain this command. ${messageOf(error)}`)
      return { code: CANNOT_RUN }
    })
    this.#running.delete(command)
    this.lastUsed = Date.now()
    const said = [...this.#notes].map(
      (note) => `${note.startsWith('Interlock') ? '' : 'Interlock: '}${note}\n`,
    )
    this.#notes.clear()
    // Only a folder that is the same outside can be the client's next one.
    const isShared =
      typeof end.cwd === 'string' && entryAt(end.cwd)?.isDirectory() && !end.cwd.startsWith(this.host.folder)
    launcher.moveTo(isShared ? (end.cwd as string) : launcher.hello.cwd)
    send(launcher.output, { stderr: Buffer.from(said.join('')).toString('base64'), end: { code: end.code } })
  }

  /** Git may change start-up files only with no other program beside it, so `git pull && npm test` runs in two parts. */
  async #runLine(command: Command, launcher: Launcher): Promise<End> {
    const first = command.isPlain ? undefined : LEADING_CHECKOUT.exec(command.command)?.[0]
    if (!first) return this.#run(command, launcher)
    const parts = inTwoParts(launcher)
    const end = await this.#run({ ...command, command: first, isPlain: true, writes: [] }, parts.first)
    // The signal would have ended the shell too.
    if (parts.wasSignalled() && end.code > SIGNAL_BASE) return end
    return this.#run(
      { ...command, command: `(exit ${end.code})${command.command.slice(first.length)}` },
      parts.second,
    )
  }

  async #run(command: Command, launcher: Launcher): Promise<End> {
    const { key: _, isReadOnly, ...surroundings } = launcher.hello
    const { home, folders } = this.setting
    this.#env = surroundings.env
    const since = Date.now() - TICK_MS
    const ports =
      Date.now() - this.#ports.at < FRESH_MS ? this.#ports.listed : listeningPorts().catch(() => [])
    await this.host.makeWayFor(command.writes?.filter((path) => isSwept(this.setting, path)) ?? [])
    const { instance, stream } = await this.#watch.inTurn(() => this.#instanceFor(command, isReadOnly))
    try {
      this.#registries = registriesOf(this.#env, home, folders)
      const shown = this.#standIns.forEnvironment(this.#env)
      const revealed = this.#standIns.all.filter((secret) => this.#isRevealed(secret))
      // A file has no stand-in on macOS, so a value that the person has revealed comes as a variable.
      for (const { name, value, source } of IS_LINUX ? [] : revealed)
        if (source !== ENVIRONMENT) shown[name] ??= value
      const isPlain = instance !== this.#usual && command.isPlain === true
      const start = {
        ...surroundings,
        ...{ command: command.command, shell: shellOf(this.#env, command.shell) },
        env: environmentOf(shown, { folder: this.#folder, remotes: this.#remotes, isPlain }),
        ports: (await ports).filter((port) => port !== this.host.port() && !this.#inward.has(port)),
        files: this.#temporary.namedIn(command.command, instance.copiedIn),
      }
      const { end, advice, last } = await relay(launcher, stream, start, () => [
        ...revealed,
        ...instance.lateSecrets.values(),
      ])
      // A program may have printed the edge's answer itself.
      for (const note of this.#notes) if (last.includes(note)) this.#notes.delete(note)
      for (const words of advice) this.#note(words)
      if (IS_LINUX && !this.#hasToldOfServing && ANNOUNCES_SERVER.test(last)) {
        this.#hasToldOfServing = true
        this.#note(SERVING_TEXT)
      }
      if (!end)
        this.#note(
          `Interlock ended the sandbox, because ${instance.supervised.reason ?? 'it stopped'}. Send the command again.`,
        )
      const strays =
        end?.strays
          ?.slice(0, MAX_NOTES)
          .map(String)
          .filter((path) => !entryAt(path)) ?? []
      if (strays.length > 0) this.#note(strayText(strays))
      instance.usesTmp = end?.usesTmp === true
      this.#temporary.takeOut(start.files, instance.copiedIn, end?.files)
      return end ?? { code: KILLED }
    } finally {
      stream.destroy()
      await this.#watch.inTurn(() => this.#finish(command, instance, stream, since))
    }
  }

  async #instanceFor(
    { command, writes = [], makesFolders = [], isPlain = false, readOnly = [] }: Command,
    isReadOnly: boolean,
  ) {
    const wishes = { readOnly, isReadOnly }
    await this.#watch.sweepAll()

    // The view that the call was judged on serves, unless the person was asked meanwhile.
    const isFresh =
      Date.now() - this.#preparedAt < FRESH_MS && readOnly.length === 0 && !isReadOnly && !this.#usual?.isBusy
    let view = (isFresh && this.#prepared) || (await this.#viewFor(wishes))
    this.#preparedAt = 0
    const usual = this.#stillFitting(view)
    if (!usual && this.#usual) {
      await this.#retire(this.#usual)
      view = await this.#viewFor(wishes)
    }
    const { startUp: expected, refused } = sortWrites(this.setting, view, writes, isPlain)
    for (const each of this.host.unswept) each.checkMounts()
    const isOutOfReach = (path: string) => ![...this.host.unswept].some(({ sweep }) => sweep.canWrite(path))
    await this.#known.learn(view.roots, view.look.startUpFiles.filter(isOutOfReach))
    const paths = [
      ...new Set([...refused, ...expected]),
      ...(isPlain ? checkedOutBy(command, view, this.setting) : []),
    ]
    // A command with more leave than the others gets a sandbox of its own, which ends with it.
    const instance =
      paths.length > 0
        ? await this.#start(
            await this.#viewFor({ ...wishes, openings: { paths, isPlain, makesFolders } }),
            expected,
          )
        : (usual ?? (await this.#start(view)))
    if (paths.length === 0) this.#usual = instance
    const ignored = ignoredIn(instance.view, this.#ignored)
    if (ignored !== this.#written) writeIgnored(this.#folder, ignored)
    this.#written = ignored
    const stream = instance.supervised.open()
    instance.commands.set(stream, { since: Date.now() - TICK_MS, writes })
    instance.sweep.notBefore = 0
    this.host.unswept.add(instance)
    return { instance, stream }
  }

  /** The usual sandbox, unless the person's files have changed under it. An idle one costs little to replace. */
  #stillFitting(view: View): Instance | undefined {
    const usual = this.#usual
    if (!usual) return undefined
    usual.checkMounts()
    if (usual.view.essence !== view.essence) usual.supervised.end('the files that it must hide have changed')
    if (!usual.isBusy && !isAlike(usual.view, view))
      usual.supervised.end('the files that it must guard have changed')
    return usual.isAlive ? usual : undefined
  }

  async #retire(usual: Instance): Promise<void> {
    await usual.supervised.ended
    this.#usual = undefined
    await this.#watch.sweep(usual)
    const lost = [
      usual.hasJobs && 'Its background jobs have ended.',
      usual.usesTmp && 'Its /tmp is empty, and $TMPDIR is as it was.',
    ].filter(Boolean)
    if (lost.length > 0)
      this.#note(`Interlock started the sandbox anew, because ${usual.supervised.reason}. ${lost.join(' ')}`)
  }

  async #viewFor(wishes: Wishes): Promise<View> {
    this.host.makeRoom(this.setting)
    return viewOf(
      this.setting,
      { folder: this.#folder, secretFiles: this.#secretFiles, edge: await this.#opened },
      wishes,
    )
  }

  async #start(view: View, expected: readonly string[] = []): Promise<Instance> {
    const { home, folders } = this.setting
    const env = { INTERLOCK_PIPES: `${this.#folder}/tmp/.interlock`, INTERLOCK_HOME: home }
    ;[this.#remotes, this.#ignored] = await Promise.all([
      remotesOf(folders, view.walls.writable),
      ignoredBy(home, folders[0]),
    ])
    const instance = await Instance.start(view, env, this.setting.survey.rules, this.#known, expected)
    this.#watch.add(instance)
    if (this.#isClosed) instance.supervised.end('the conversation has ended')
    return instance
  }

  async #finish({ writes }: Command, instance: Instance, stream: Readable, since: number): Promise<void> {
    if (instance !== this.#usual) instance.supervised.end('its command ended')
    if (!instance.isAlive) await instance.supervised.ended
    instance.commands.delete(stream)
    instance.hasJobs ||= instance.isAlive
    await this.#watch.lookForJobs(instance)
    for (const path of instance.view.strays()) if (setAside(path)) this.#note(setAsideText(path))
    const look = await this.#watch.sweep(instance, true)

    if (Date.now() - since > MAKING_MS) return
    const masked = instance.view.walls.standIns.map(({ realPath }) => realPath)
    const isMade = (path: string) => !masked.includes(path) && (entryAt(path)?.ctimeMs ?? 0) >= since
    for (const path of look ? [...look.secretFiles, ...look.secretFolders].filter(isMade) : [])
      this.#secretFiles.markMadeInside(path, writes?.includes(path) === true, since)
  }

  #note(words: string): void {
    if (words && this.#notes.size < MAX_NOTES) this.#notes.add(words)
  }

  #isRevealed(secret: Secret): boolean {
    return this.host.isTied(tieOf(secret, INSIDE))
  }

  async #serve(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
    const asked = async () => JSON.parse((await bodyOf(request, response)).toString())
    if (path === '/reveal')
      response.end(await reveal(await asked(), this.#around, this.folders, this.#inward))
    else if (path === '/git-settings') {
      const { frozen = [], standIns = [] } = this.#prepared?.walls ?? {}
      const configs = frozen.filter((each) => /\/\.git\/(?:modules\/.+\/)?config$/.test(each))
      response.end(
        await changeGitSettings(
          await asked(),
          configs.filter((each) => !standIns.some(({ realPath }) => realPath === each)),
        ),
      )
    } else if (this.host.serve) await this.host.serve(request, response, [...this.#running])
    else response.writeHead(404).end()
  }
}

const isAlike = (one: View, other: View) =>
  JSON.stringify([one.walls, one.links]) === JSON.stringify([other.walls, other.links])
