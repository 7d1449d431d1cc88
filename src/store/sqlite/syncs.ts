// SQLite's `synchronous = FULL` is NORMAL and one sync of the write-ahead log after each commit, which blocks its
// thread. That sync is made here, on Node's thread pool, so that calls are decided while the disk works. Node's sync
// goes through to the drive on macOS too. The log holds no lock of SQLite's, so closing it here gives up none.

import fs from 'node:fs'

const logOf = (storeFile: string) => `${storeFile}-wal`

/** For a reader, which sees a commit before its writer has synced it, and must not vouch for what could be lost. */
export function syncLog(storeFile: string): void {
  if (!fs.existsSync(logOf(storeFile))) return
  // Windows syncs only a file that is open for writing.
  const log = fs.openSync(logOf(storeFile), process.platform === 'win32' ? 'r+' : 'r')
  try {
    fs.fdatasyncSync(log)
  } finally {
    fs.closeSync(log)
  }
}

type Waiter = (failure: Error | undefined) => void

/** Makes a writer's commits durable. Commits that come during one sync share the next. */
export class Syncs {
  /** It lasts, because the system may have dropped pages on which later commits would build. */
  failure: Error | undefined
  #log: number | undefined
  /** Undefined while no sync is under way. */
  #next: Waiter[] | undefined

  constructor(
    private readonly storeFile: string,
    private readonly isScratch = storeFile === ':memory:',
  ) {}

  get isBusy(): boolean {
    return this.#next !== undefined
  }

  /** Calls the waiter once all that has been committed is on the disk. Waiters are called in order. */
  afterSync(waiter: Waiter): void {
    if (this.isScratch) waiter(undefined)
    else if (this.#next) this.#next.push(waiter)
    else this.#sync([waiter])
  }

  #sync(waiters: Waiter[]): void {
    const next: Waiter[] = []
    this.#next = next
    const end = (error: Error | null) => {
      if (error) this.failure ??= new Error(`${error.message}. Mend the disk, and restart Interlock.`)
      this.#next = undefined
      if (next.length > 0) this.#sync(next)
      for (const waiter of waiters) waiter(this.failure)
    }
    try {
      this.#log ??= fs.openSync(logOf(this.storeFile), 'r+')
      fs.fdatasync(this.#log, end)
    } catch (error) {
      queueMicrotask(() => end(error as Error))
    }
  }

  async close(): Promise<void> {
    while (this.isBusy) await new Promise((done) => this.afterSync(done))
    if (this.#log !== undefined) fs.closeSync(this.#log)
    this.#log = undefined
  }
}
