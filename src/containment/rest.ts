// Whether anything runs in a Linux sandbox, as the kernel tells it. Commands can tamper with the supervisor, so it is
// not asked, and it is kept stopped while it has no work.
import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

const STOPPING_MS = 2000
const MAX_DEPTH = 10

const idsIn = (proc: string) => readdirSync(proc).filter((name) => /^\d+$/.test(name))

function statusOf(id: number): string {
  try {
    return readFileSync(`/proc/${id}/status`, 'latin1')
  } catch {
    return ''
  }
}

const parentOf = (id: number) => Number(/^PPid:\s*(\d+)/m.exec(statusOf(id))?.[1] ?? 0)

function descendsFrom(id: number, ancestor: number, depth = MAX_DEPTH): boolean {
  return id === ancestor || (id > 0 && depth > 0 && descendsFrom(parentOf(id), ancestor, depth - 1))
}

export class Rest {
  readonly #supervisor: number
  /** The sandbox's processes before its first command. */
  readonly #own: string[]
  /** Set while the supervisor is meant to be stopped. */
  #mark: string | undefined

  /** No command may have run yet. */
  constructor(sandbox: number, title: string) {
    const isSupervisor = (id: number) =>
      statusOf(id).startsWith(`Name:\t${title}\n`) && descendsFrom(id, sandbox)
    const found = idsIn('/proc').map(Number).findLast(isSupervisor)
    if (!found) throw new Error("The sandbox's first process is not to be found in /proc.")
    this.#supervisor = found
    this.#own = this.#processes()
  }

  /** Stops the supervisor. False, and it runs on, if anything else is there. */
  async begin(): Promise<boolean> {
    try {
      if (this.#isAlone()) process.kill(this.#supervisor, 'SIGSTOP')
      else return false
      const giveUpAt = Date.now() + STOPPING_MS
      do {
        this.#mark = this.#markNow()
        await sleep(1)
      } while ((!this.#mark || this.isBroken) && Date.now() < giveUpAt)
      if (this.#mark && !this.isBroken && this.#isAlone()) return true
    } catch {
      // The sandbox has ended meanwhile.
    }
    this.end()
    return false
  }

  /** A command, too, may have stopped the supervisor. */
  end(): void {
    this.#mark = undefined
    try {
      process.kill(this.#supervisor, 'SIGCONT')
    } catch {
      // The sandbox has ended meanwhile.
    }
  }

  /** Whether the supervisor has run since it was stopped. */
  get isBroken(): boolean {
    return this.#mark !== undefined && this.#mark !== this.#markNow()
  }

  /** How often it has left the processor, or nothing unless it is stopped. */
  #markNow(): string {
    const status = statusOf(this.#supervisor)
    return /^State:\tT/m.test(status) ? String(status.match(/ctxt_switches:.*/g)) : ''
  }

  #processes(): string[] {
    return idsIn(`/proc/${this.#supervisor}/root/proc`)
  }

  #isAlone(): boolean {
    return this.#processes().every((id) => this.#own.includes(id))
  }
}
