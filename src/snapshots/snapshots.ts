import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { InterlockError } from '../base/errors.js'
import type { Keeper, Listed, Owner, Subject } from './keeper.js'
import type { Job, Reply } from './keeper-process.js'
import { isWithin, overlap } from './places.js'
import type { Restored } from './restore.js'
import type { Work } from './scan.js'
import type { Limits } from './space.js'

export type { Limits, Listed, Restored }

/** The process runs built code, so this leads into `dist` from the sources too. */
const PROCESS_FILE = new URL('../../dist/snapshots/keeper-process.js', import.meta.url)
/** Shorter than the hook's deadline, so that the agent is told why it must wait. */
const PATIENCE_MS = 15_000
/** An agent's next call often comes at once, and its snapshot then does for both. A person takes longer. */
const SETTLE_AFTER_MS = 200
const EXPIRE_EVERY_MS = 3_600_000
const MAX_JOBS = 1000
const MAX_UNKEPT = 2000

type InputOf<Name extends Job> = Omit<Parameters<Keeper[Name]>[0], 'guarded'>
type ResultOf<Name extends Job> = ReturnType<Keeper[Name]> extends Work<infer Result> ? Result : undefined

/** Keeps what calls would lose, and brings it back. Its process starts at the first need. Every failure rejects. */
export class Snapshots {
  /** Interlock's own files. */
  guarded: string[] = []
  /** What the latest snapshots could not keep. */
  #unkept: string[] = []
  #process: ChildProcess | undefined
  readonly #jobs = new Map<number, (reply: Reply) => void>()
  #lastId = 0
  #settling: NodeJS.Timeout | undefined
  #expiredAt = 0
  #undoing: Promise<unknown> = Promise.resolve()
  #isClosed = false

  constructor(
    private readonly folder: string,
    private readonly limits: Limits,
  ) {}

  /** What is known to be too large to keep, at, above or below these paths. */
  unkeptAt(paths: readonly string[]): string[] {
    return this.#unkept.filter((each) => paths.some((path) => overlap(each, path)) && existsSync(each))
  }

  /** Resolves once what the paths hold is durable, as far as it can be kept: see `unkeptAt`. */
  async keep(subject: Omit<Subject, 'guarded'>, paths: string[]): Promise<void> {
    const kept = this.#ask('keep', { ...subject, paths }).then((unkept) => {
      const elsewhere = this.#unkept.filter((each) => !paths.some((path) => isWithin(each, path)))
      this.#unkept = [...new Set([...unkept, ...elsewhere])].slice(0, MAX_UNKEPT)
    })
    let timer: NodeJS.Timeout | undefined
    const late = new Promise<never>((_, reject) => {
      const waiting = 'A first copy of many files is still being made. Try again in a moment.'
      timer = setTimeout(() => {
        reject(new InterlockError('unavailable', waiting))
        // The copy goes on, and the call does not run.
        kept.then(
          () => this.end(subject.call, true),
          () => {},
        )
      }, PATIENCE_MS)
    })
    await Promise.race([kept, late]).finally(() => clearTimeout(timer))
  }

  /** Notes that a call with a snapshot has ended. If this is lost, the next snapshot marks its end. */
  end(call: number, isReported: boolean): void {
    this.#ask('end', { call, isReported }).catch(() => {})
    clearTimeout(this.#settling)
    this.#settling = setTimeout(() => this.#settle(), SETTLE_AFTER_MS).unref()
  }

  async #settle(): Promise<void> {
    this.#settling = undefined
    await this.#ask('settle', {}).catch(() => {})
    if (Date.now() - this.#expiredAt < EXPIRE_EVERY_MS) return
    this.#expiredAt = Date.now()
    await this.forget().catch(() => {})
  }

  async list(tenant: string | undefined, limit: number): Promise<Listed[]> {
    return existsSync(this.folder) ? this.#ask('list', { tenant, limit }) : []
  }

  /** Undoes one call at a time. `record` makes the undo's receipt durable before any file changes, and gives it. */
  undo(
    asked: { call: number | 'last'; tenant?: string; since: boolean },
    record: (call: number, owner: Owner) => Promise<number>,
  ): Promise<Restored & { call: number; receipt: number }> {
    const undone = this.#undoing.then(async () => {
      const { call, owner } = await this.#ask('find', asked)
      const { since } = asked
      const receipt = await record(call, owner)
      return { call, receipt, ...(await this.#ask('undo', { call: receipt, owner, undoes: call, since })) }
    })
    this.#undoing = undone.catch(() => {})
    return undone
  }

  /** Deletes the snapshots that are past their time, and all of an owner's up to a receipt. */
  async forget(owner?: Owner, upTo?: number): Promise<void> {
    const whose = owner && { tenant: owner.tenant, principal: owner.principal }
    if (existsSync(this.folder)) await this.#ask('forget', { owner: whose, upTo })
  }

  async close(): Promise<void> {
    clearTimeout(this.#settling)
    if (this.#settling) await this.#ask('settle', {}).catch(() => {})
    await this.#undoing
    this.#isClosed = true
    const child = this.#process
    if (!child?.connected) return
    child.ref()
    child.disconnect()
    await once(child, 'exit')
  }

  #ask<Name extends Job>(job: Name, input: InputOf<Name>): Promise<ResultOf<Name>> {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw new InterlockError('unavailable', 'Interlock is shutting down.')
      if (this.#jobs.size >= MAX_JOBS)
        throw new InterlockError('unavailable', 'Too many snapshots are waiting.')
      this.#process ??= this.#start()
      const id = ++this.#lastId
      this.#jobs.set(id, ({ result, error }) => {
        this.#jobs.delete(id)
        // An idle keeper must not keep a program from ending.
        if (this.#jobs.size === 0) this.#process?.channel?.unref()
        if (error) reject(new InterlockError(error.code, error.message))
        else resolve(result as ResultOf<Name>)
      })
      this.#process.channel?.ref()
      this.#process.send({ id, job, input: { ...input, guarded: this.guarded } })
    })
  }

  #start(): ChildProcess {
    const child = fork(PROCESS_FILE, [this.folder, JSON.stringify(this.limits)], {
      execArgv: [],
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    })
    child.unref()
    const lost = () => {
      if (this.#process !== child) return
      this.#process = undefined
      const error = {
        code: 'unavailable',
        message: `The snapshots in ${this.folder} cannot be written or read. The server's log says why.`,
      } as const
      for (const [id, answer] of this.#jobs) answer({ id, error })
    }
    child.on('message', (reply: Reply) => this.#jobs.get(reply.id)?.(reply))
    return child.on('error', lost).on('disconnect', lost)
  }
}
