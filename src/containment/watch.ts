// Keeps watch over one conversation's instances, for what no mount can guard: files that appear, or are replaced,
// while contained code runs.
import { messageOf } from '../base/errors.js'
import { setAsideText } from './advice.js'
import type { Instance } from './instance.js'
import { entryAt, isWithinAny } from './paths.js'
import type { SecretFiles } from './view/secret-files.js'
import { isSwept, lookAt, type Setting, type View } from './view/view.js'
import { WATCH_MS } from './walls.js'

const WATCHES_PER_SWEEP = 10
/** A file's times come from a coarser clock, which can lag by this much. */
export const TICK_MS = 10

export class Watch {
  readonly #instances = new Set<Instance>()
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
    return [...this.#instances].some((instance) => instance.isBusy)
  }

  add(instance: Instance): void {
    this.#instances.add(instance)
    // Contained code may have ended the sandbox itself, just after it made something.
    void instance.supervised.ended.then(() => this.#sweepSoon(instance))
  }

  close(): void {
    clearInterval(this.#timer)
    for (const { supervised } of this.#instances) supervised.end('the conversation has ended')
  }

  /**
   * Ends whatever could write one of these start-up files, which a call is about to write. A file does not tell who
   * wrote it, so a job's text would otherwise pass for that call's. A file that is replaced loses its mount too.
   */
  async makeWayFor(writes: readonly string[]): Promise<void> {
    const swept = writes.filter((path) => isSwept(this.owner.setting(), path))
    for (const instance of [...this.#instances].filter((each) => this.unswept.has(each))) {
      const { sweep } = instance
      const path = swept.find((each) => sweep.canWrite(each)) ?? writes.find((each) => sweep.isMounted(each))
      if (!path) continue
      if (instance.isBusy) instance.supervised.end(`a running program could have written ${path} too`)
      await this.inTurn(() => this.sweep(instance))
    }
  }

  /** What a job has made must be set aside first, or a new view would take it for the person's. */
  async sweepAll(): Promise<void> {
    for (const instance of [...this.#instances]) await this.sweep(instance)
  }

  async lookForJobs(instance: Instance): Promise<void> {
    if (instance.commands.size > 0 || !instance.isBusy) return
    instance.restedAt = Date.now()
    instance.hasJobs = await instance.supervised.hasJobs()
  }

  /** An instance whose folders cannot be looked at stays unswept, and no command starts until they can be. */
  async sweep(instance: Instance, hasCommandEnded = false): Promise<View['look'] | undefined> {
    if (this.#instances.has(instance)) this.#checkRest(instance)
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
      instance.lastLook = await lookAt(this.owner.setting(), instance.view.roots)
      const removed = await instance.sweep
        .clear(instance.lastLook, hasCommandEnded || !isBusy)
        .finally(() => {
          if (!isBusy) this.unswept.delete(instance)
          if (!isAlive) this.#instances.delete(instance)
        })
      for (const path of removed) this.owner.note(setAsideText(path))
      // With the jobs gone, a program cannot make it again, and the person can put back one of their own.
      const [again] = removed.filter((path) => !instance.hasYoungCommand || instance.setAside.has(path))
      if (again && isBusy && !hasCommandEnded) supervised.end(`a running program may have made ${again}`)
      for (const path of removed) instance.setAside.add(path)
      return instance.lastLook
    } catch (error) {
      supervised.end(messageOf(error))
      throw error
    }
  }

  /** A running sandbox cannot be given another mount, so a secret that is added ends it. */
  async #checkSecrets({ hasYoungCommand, view, supervised }: Instance, look: View['look']): Promise<void> {
    if (hasYoungCommand) return
    const isAdded = (path: string, before: string[]) => !isWithinAny(path, before)
    const masked = view.walls.standIns.map(({ realPath }) => realPath)
    const files = look.secretFiles.filter((path) => entryAt(path)?.isFile() && isAdded(path, masked))
    const [added] = [
      ...look.secretFolders.filter((path) => isAdded(path, view.look.secretFolders)),
      ...(await this.secretFiles.bindsFor(files, 'secret', true)).map(({ realPath }) => realPath),
    ]
    if (added) supervised.end(`${added} was added, and the sandbox did not cover it`)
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
    for (const instance of this.#instances) {
      const isFree = this.#queued === 0
      if (isTimeToSweep && isFree) this.#checkRest(instance)
      if (!instance.isBusy) continue
      instance.checkMounts()
      if (instance.hasGitChanged() || (isFree && (instance.hasTopChanged() || isTimeToSweep)))
        this.#sweepSoon(instance)
    }
  }

  #sweepSoon(instance: Instance): void {
    const sweep = async () => {
      await this.lookForJobs(instance)
      const look = await this.sweep(instance)
      if (look && instance.isBusy) await this.#checkSecrets(instance, look)
    }
    this.inTurn(sweep).catch((error) => instance.supervised.end(messageOf(error)))
  }

  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#queued++
    const result = this.#queue.then(work).finally(() => this.#queued--)
    this.#queue = result.catch(() => {})
    return result
  }
}
