import type { Readable } from 'node:stream'
import { versionOf } from './paths.js'
import { Supervised } from './supervised.js'
import type { KnownTexts } from './view/known-texts.js'
import { Sweep } from './view/sweep.js'
import type { View } from './view/view.js'
import { watchOver } from './walls.js'

/** One start of a sandbox. Its mounts are fixed, so a conversation gets a new one when they no longer fit. */
export class Instance {
  readonly commands = new Set<Readable>()
  readonly setAside = new Set<string>()
  /** Whether the last command left a process behind. */
  hasJobs = false
  usesTmp = false
  /** The versions of the machine's temporary files that it has been given. */
  readonly copiedIn = new Map<string, string>()
  readonly #replaced: () => string | undefined
  #gitState: string

  private constructor(
    readonly view: View,
    readonly sweep: Sweep,
    readonly supervised: Supervised,
    replaced: () => string | undefined,
  ) {
    this.#replaced = replaced
    this.#gitState = this.#lookAtGit()
  }

  static async start(
    view: View,
    env: Record<string, string>,
    known: KnownTexts,
    isExpected: (path: string) => boolean,
  ) {
    const replaced = watchOver(view.walls)
    const sweep = await Sweep.from(view, known, isExpected)
    const supervised = await Supervised.start(view.walls, {
      ...env,
      INTERLOCK_LINKS: JSON.stringify(view.links),
    })
    return new Instance(view, sweep, supervised, replaced)
  }

  get isBusy(): boolean {
    return this.isAlive && (this.commands.size > 0 || this.hasJobs)
  }

  get isAlive(): boolean {
    return this.supervised.reason === undefined
  }

  /** Ends the sandbox if one of its mounts has gone. */
  checkMounts(): void {
    const path = this.#replaced()
    if (path) this.supervised.end(`${path} was replaced from outside, so the sandbox no longer covered it`)
  }

  /** Whether a repository has gained or lost a file that would redirect its settings. */
  hasGitChanged(): boolean {
    const before = this.#gitState
    this.#gitState = this.#lookAtGit()
    return before !== this.#gitState
  }

  #lookAtGit(): string {
    return this.view.roots.map((root) => versionOf(`${root}/.git/commondir`)).join()
  }
}
