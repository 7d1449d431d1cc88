// Keeps watch over one conversation's instances, for what no mount can guard: files that appear, or are replaced,
// while contained code runs.
import { dirname } from 'node:path'
import { InterlockError, messageOf } from '../base/errors.js'
import { putBackText, setAsideText, unnamedText } from './advice.js'
import { Alarm } from './alarm.js'
import type { Instance } from './instance.js'
import { openPathsIn, shown, sureEntryAt } from './listing.js'
import { isFolder, isWithinAny, TICK_MS } from './paths.js'
import type { SecretFiles } from './view/secret-files.js'
import type { Found } from './view/survey.js'
import { setAside } from './view/sweep.js'
import { callsForSweep, isSwept, lookAt, type Setting, type View } from './view/view.js'
import { coveredBy, WATCH_MS } from './walls.js'

const WATCHES_PER_SWEEP = 10
/** A file is written in several steps, and half of a known text is unknown. */
const SETTLE_MS = 20
const MAX_LATE_FILES = 100

/** A folder that a young command has closed, like one that it has made, passes for its own. */
const firstPathsIn = (folder: string) => openPathsIn(folder).slice(0, MAX_LATE_FILES)

const filesAtTopOf = (folder: string) =>
  firstPathsIn(folder)
    .flatMap((path) => (isFolder(path) ? firstPathsIn(path) : path))
    .slice(0, MAX_LATE_FILES)

export class Watch {
  readonly #instances = new Map<Instance, Alarm>()
  readonly #timer: NodeJS.Timeout
  #queue: Promise<unknown> = Promise.resolve()
  #queued = 0

  /** All conversations share `unswept`. */
  constructor(
    private readonly unswept: Set<Instance>,
    private readonly secretFiles: SecretFiles,
    private readonly owner: { setting(): Setting; note(words: string): void; onTick(): void },
  ) {
    let watches = 0
    this.#timer = setInterval(() => this.#look(++watches % WATCHES_PER_SWEEP === 0), WATCH_MS).unref()
  }

  get isBusy(): boolean {
    return [...this.#instances.keys()].some((instance) => instance.isBusy)
  }

  add(instance: Instance): void {
    const alarm = new Alarm(this.#listenerFor(instance))
    this.#instances.set(instance, alarm)
    this.#follow(instance)
    void instance.supervised.ended.then(() => alarm.follow())
    // Contained code may have ended the sandbox itself, just after it made something.
    void instance.supervised.ended.then(() => this.#sweepSoon(instance))
  }

  close(): void {
    clearInterval(this.#timer)
    for (const { supervised } of this.#instances.keys()) supervised.end('the conversation has ended')
  }

  /**
   * Ends whatever could write one of these start-up files, which a call is about to write. A file does not tell who
   * wrote it, so a job's text would otherwise pass for that call's. A file that is replaced loses its mount too.
   */
  async makeWayFor(writes: readonly string[]): Promise<void> {
    const swept = writes.filter((path) => isSwept(this.owner.setting(), path))
    for (const instance of [...this.#instances.keys()].filter((each) => this.unswept.has(each))) {
      const { sweep } = instance
      const path = swept.find((each) => sweep.canWrite(each)) ?? writes.find((each) => sweep.isMounted(each))
      if (!path) continue
      if (instance.isBusy) instance.supervised.end(`a running program could have written ${path} too`)
      await this.inTurn(() => this.sweep(instance))
    }
  }

  /** What a job has made must be set aside first, or a new view would take it for the person's. */
  async sweepAll(): Promise<void> {
    for (const instance of [...this.#instances.keys()]) await this.sweep(instance)
  }

  async lookForJobs(instance: Instance): Promise<void> {
    if (instance.commands.size > 0 || !instance.isBusy) return
    instance.restedAt = Date.now()
    instance.hasJobs = await instance.supervised.hasJobs()
  }

  /** An instance whose folders cannot be looked at stays unswept, and no command starts until they can be. */
  async sweep(instance: Instance, hasCommandEnded = false): Promise<View['look'] | undefined> {
    if (this.#instances.has(instance)) this.#checkRest(instance)
    if (this.unswept.has(instance)) instance.checkMounts()
    const { supervised, isAlive, isBusy } = instance
    if (!this.unswept.has(instance)) {
      if (!isAlive) this.#instances.delete(instance)
      return instance.lastLook
    }
    // This sweep is the last, so no job may still reach a file whose mount this instance's git has removed.
    for (const each of isAlive ? [] : [...this.unswept]) {
      each.checkMounts()
      if (!each.isAlive) await each.supervised.ended
    }
    try {
      const look = await this.#lookOver(instance)
      instance.lastLook = look
      this.#follow(instance)
      const isOver = hasCommandEnded || !isBusy || instance.commands.size === 0
      const removed = await instance.sweep.clear(look, { isBusy, isOver })
      if (!isBusy && !look.failure) this.unswept.delete(instance)
      if (!isAlive && !look.failure) this.#instances.delete(instance)
      for (const { path, isPutBack } of removed)
        this.owner.note((isPutBack ? putBackText : setAsideText)(path))
      // With the jobs gone, a program cannot make it again, and the person can put back one of their own.
      const again = removed.find(
        ({ path }) => instance.youngCommands.length === 0 || instance.setAside.has(path),
      )
      if (again && isBusy && !hasCommandEnded) supervised.end(`a running program may have made ${again.path}`)
      for (const { path } of removed) instance.setAside.add(path)
      if (look.failure) throw new InterlockError('refused', look.failure)
      return look
    } catch (error) {
      supervised.end(messageOf(error))
      throw error
    }
  }

  /** No sandbox starts beside a name that cannot be guarded, so one that is there now may be a command's. */
  async #lookOver({ view, supervised }: Instance): Promise<View['look']> {
    for (let isAgain = false; ; isAgain = true) {
      const look = await lookAt(this.owner.setting(), view.roots)
      const renamed = [...look.unnamed].filter((path) => {
        try {
          return setAside(path)
        } catch (error) {
          look.failure ??= messageOf(error)
          return false
        }
      })
      if (renamed.length === 0) return look
      for (const path of renamed) this.owner.note(unnamedText(shown(path)))
      if (isAgain) supervised.end('a program keeps making names that are not UTF-8')
    }
  }

  /**
   * A running sandbox cannot be given another mount, so a secret that is added ends it. A young command is spared if
   * the file may be its own, and the file's values are then kept from its output and from the network.
   */
  async #checkSecrets(
    instance: Instance,
    found: Pick<Found, 'secretFiles' | 'secretFolders'>,
  ): Promise<void> {
    const { youngCommands, view, supervised, lateSecrets } = instance
    if (!instance.isBusy) return
    const [oldest] = youngCommands
    const masked = view.walls.standIns.map(({ realPath }) => realPath)
    // A clone or a test's scratch folder has files of this kind too.
    const isNamed = (path: string) => youngCommands.some(({ writes }) => writes.includes(path))
    const isOwn = (path: string) => oldest && (!view.look.folders.has(dirname(path)) || isNamed(path))
    const folders = found.secretFolders.filter(
      (path) => !isWithinAny(path, view.look.secretFolders) && !isOwn(path),
    )
    const files = [
      ...found.secretFiles.filter((path) => !isOwn(path)),
      ...(oldest ? folders.filter(isFolder).flatMap(filesAtTopOf) : []).filter((path) => !isNamed(path)),
    ].filter((path) => !masked.includes(path) && sureEntryAt(path)?.isFile())
    for (const secret of files.flatMap((path) => this.secretFiles.valuesIn(path)))
      lateSecrets.set(secret.standIn, secret)
    const foreign = files.filter((path) => !oldest || this.secretFiles.isBroughtIn(path, oldest.since))
    const [added] = [
      ...(oldest ? [] : folders),
      ...(await this.secretFiles.bindsFor(foreign, 'secret', true)).map(({ realPath }) => realPath),
    ]
    if (added) supervised.end(`${added} was added, and the sandbox did not cover it`)
  }

  /** The folders of covered files come first, and then those nearest the top. */
  #follow(instance: Instance): void {
    const { roots, walls, look } = instance.view
    if (instance.isAlive)
      this.#instances
        .get(instance)
        ?.follow(roots, coveredBy(walls).map(dirname), (instance.lastLook ?? look).folders)
  }

  /** Acts on a change as soon as the system reports it. One check serves all that are reported while it waits. */
  #listenerFor(instance: Instance): (path: string) => void {
    const { roots, walls } = instance.view
    const covered = new Set(coveredBy(walls))
    const secrets = new Set<string>()
    let isSweepDue = false
    const checkSecrets = () => {
      const secretFiles = [...secrets]
      secrets.clear()
      return this.#checkSecrets(instance, { secretFiles, secretFolders: [] })
    }
    const sweep = () =>
      this.#orEnd(instance, () => {
        isSweepDue = false
        return this.#sweepAndCheck(instance)
      })
    return (path) => {
      if (!instance.isBusy) return
      if (covered.has(path)) instance.checkMounts()
      if (!isWithinAny(path, roots) || !instance.sweep.canWrite(path)) return
      const setting = this.owner.setting()
      if (setting.survey.rules.isSecret(path)) {
        if (secrets.size === 0) this.#orEnd(instance, checkSecrets)
        secrets.add(path)
      }
      if (isSweepDue || !callsForSweep(setting, path)) return
      isSweepDue = true
      setTimeout(sweep, SETTLE_MS).unref()
    }
  }

  #checkRest(instance: Instance): void {
    if (instance.isBusy) return
    const now = Date.now()
    if (!instance.supervised.hasStirred) {
      instance.restedAt = now
      return
    }
    instance.supervised.end('something ran in it between commands')
    if (!this.unswept.has(instance)) instance.sweep.notBefore = instance.restedAt - TICK_MS
    this.unswept.add(instance)
  }

  /** Keeps watch while contained code runs, and sees that none does otherwise. */
  #look(isTimeToSweep: boolean): void {
    this.owner.onTick()
    for (const [instance, alarm] of this.#instances) {
      alarm.rest()
      const isFree = this.#queued === 0
      if (isTimeToSweep && isFree) this.#checkRest(instance)
      if (!instance.isBusy) continue
      instance.checkMounts()
      if (instance.hasGitChanged() || (isFree && (instance.hasTopChanged() || isTimeToSweep)))
        this.#sweepSoon(instance)
    }
  }

  #sweepSoon(instance: Instance): void {
    this.#orEnd(instance, () => this.#sweepAndCheck(instance))
  }

  async #sweepAndCheck(instance: Instance): Promise<void> {
    await this.lookForJobs(instance)
    const look = await this.sweep(instance)
    if (look) await this.#checkSecrets(instance, look)
  }

  #orEnd(instance: Instance, check: () => Promise<void>): void {
    this.inTurn(check).catch((error) => instance.supervised.end(messageOf(error)))
  }

  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#queued++
    const result = this.#queue.then(work).finally(() => this.#queued--)
    this.#queue = result.catch(() => {})
    return result
  }
}
