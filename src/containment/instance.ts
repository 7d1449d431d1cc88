import type { Readable } from 'node:stream'
import { versionOf } from './paths.js'
import type { Secret } from './stand-ins.js'
import { Supervised } from './supervised.js'
import type { KnownTexts } from './view/known-texts.js'
import type { PathRules } from './view/rules.js'
import { Sweep } from './view/sweep.js'
import type { View } from './view/view.js'
import { watchOver } from './walls.js'

/** During a longer command, such as a server, a new file may as well be the person's. */
export const MAKING_MS = 120_000

/** One start of a sandbox. Its mounts are fixed, so a conversation gets a new one when they no longer fit. */
export class Instance {
  /** Each with the time when it began, and the writes that its line names. */
  readonly commands = new Map<Readable, { since: number; writes: readonly string[] }>()
  /** By stand-in, the secrets of files that came too late for a mount. */
  readonly lateSecrets = new Map<string, Secret>()
  readonly setAside = new Set<string>()
  /** Whether the last command left a process behind. */
  hasJobs = false
  usesTmp = false
  /** What its last sweep found. */
  lastLook: View['look'] | undefined
  /** When it was last seen to be at rest. */
  restedAt = 0
  /** The versions of the machine's temporary files that it has been given. */
  readonly copiedIn = new Map<string, string>()
  readonly #replaced: () => string[]
  #gitState: string
  #topState: string

  private constructor(
    readonly view: View,
    readonly sweep: Sweep,
    readonly supervised: Supervised,
    replaced: () => string[],
  ) {
    this.#replaced = replaced
    this.#gitState = this.#lookAtGit()
    this.#topState = view.roots.map(versionOf).join()
  }

  /** `expected` is the start-up files that its one command was permitted to write. */
  static async start(
    view: View,
    env: Record<string, string>,
    rules: PathRules,
    known: KnownTexts,
    expected: readonly string[],
  ) {
    const replaced = watchOver(view.walls)
    const sweep = await Sweep.from(view, rules, known, expected)
    const supervised = await Supervised.start(view.walls, {
      ...env,
      INTERLOCK_LINKS: JSON.stringify(view.links),
    })
    return new Instance(view, sweep, supervised, replaced)
  }

  get isBusy(): boolean {
    return this.isAlive && (this.commands.size > 0 || this.hasJobs)
  }

  /** The commands that may be making files as their task, the oldest first. */
  get youngCommands() {
    return [...this.commands.values()].filter(({ since }) => Date.now() - since < MAKING_MS)
  }

  get isAlive(): boolean {
    return this.supervised.reason === undefined
  }

  /** Ends the sandbox if one of its mounts has gone. */
  checkMounts(): void {
    const paths = this.#replaced()
    if (paths.length === 0) return
    this.supervised.end(`${paths[0]} was replaced from outside, so the sandbox no longer covered it`)
    this.sweep.uncover(paths)
  }

  /** Whether a repository has gained or lost a file that would redirect its settings. */
  hasGitChanged(): boolean {
    const before = this.#gitState
    this.#gitState = this.#lookAtGit()
    return before !== this.#gitState
  }

  /** Whether the top of a project, where most secrets and start-up files are, has gained or lost a file. */
  hasTopChanged(): boolean {
    const before = this.#topState
    this.#topState = this.view.roots.map(versionOf).join()
    return before !== this.#topState
  }

  #lookAtGit(): string {
    return this.view.roots.map((root) => versionOf(`${root}/.git/commondir`)).join()
  }
}
