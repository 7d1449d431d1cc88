import type { VerifiedScope } from '../../authority/scope.js'
import { principalKeyOf } from '../../history/events.js'
import type { Door, Notes, Person } from '../../monitor/door.js'

const MAX_LAUNCHERS = 64

type Launcher = Pick<VerifiedScope, 'tenant' | 'principal' | 'task' | 'request'>

/**
 * Remembers the requests that may have started a coding client outside the sandbox. Such a client can wait before it
 * speaks, and then looks like the person's, so every conversation that starts or resumes later counts as theirs until
 * `interlock new`.
 */
export class Launches {
  /** By person: the launchers. By person and conversation: those that there were when it last began. */
  readonly #notes: Notes<Launcher[]>

  constructor(private readonly door: Door) {
    this.#notes = door.notes('client-launch')
  }

  async note({ tenant, principal, task, request }: VerifiedScope): Promise<void> {
    const launcher = { tenant, principal, task, request }
    const id = principalKeyOf(launcher)
    await this.#notes.change(() => {
      const others = this.#standing(id).filter((each) => each.request !== request)
      this.#notes.kept.put(id, [...others.slice(1 - MAX_LAUNCHERS), launcher])
    })
  }

  /** Is told of a conversation when its client starts, and before its request is opened. */
  async begin(person: Person, key: string): Promise<void> {
    const launchers = this.#standing(principalKeyOf(person))
    if (launchers.length > 0)
      await this.#notes.change(() => this.#notes.kept.put(`${principalKeyOf(person)}\n${key}`, launchers))
  }

  /** The requests that may have started the conversation. */
  behind(person: Person, key: string): string[] {
    return this.#standing(`${principalKeyOf(person)}\n${key}`).map(({ request }) => request)
  }

  #standing(id: string): Launcher[] {
    const { rolling } = this.door.read
    return (this.#notes.kept.get(id) ?? []).filter((each) => !rolling.hasEnded({ ...each, chain: [] }))
  }
}
