import { LRUCache } from 'lru-cache'
import type { VerifiedScope } from '../../authority/scope.js'
import type { Admitted, Sandbox } from '../../containment/sandbox.js'
import type { Ticket } from '../../containment/ticket.js'
import { cachesIn } from '../../containment/view/home.js'
import type { Door } from '../../monitor/door.js'
import { Sandboxes } from '../edge/sandboxes.js'
import { firstText, type ToolUse } from './clients.js'
import type { CodingCalls } from './coding-calls.js'
import { pathFrom, repositoryAround } from './machine.js'
import { Foreseen, runOutside, shims } from './outside.js'
import type { ShellArguments } from './shell-call.js'
import type { Translated } from './surroundings.js'

const MAX_TICKETS = 500

type Command = Admitted & { foreseen: Foreseen }

/** Puts the commands that were judged into their conversation's sandbox, with what each was judged to need. */
export class Commands {
  readonly #sandboxes: Sandboxes<Command>
  readonly #tickets = new LRUCache<string, Ticket>({ max: MAX_TICKETS, dispose: (ticket) => ticket.revoke() })

  constructor(
    door: Door,
    private readonly coding: CodingCalls,
  ) {
    this.#sandboxes = new Sandboxes<Command>(door, {
      shims: shims(),
      serve: (request, response, from) => runOutside(door, coding, request, response, from),
    })
  }

  /** Undefined where nothing can contain. */
  async sandboxFor(conversation: string, { cwd, input }: ToolUse, scope: () => Promise<VerifiedScope>) {
    const start = firstText(input.dir_path, input.working_directory, input.workdir, input.cwd) ?? '.'
    const sandbox = await this.#sandboxes.open({ conversation, cwd: pathFrom(cwd, start), scope })
    // The folders are those of this moment, since a call beside this one may open the sandbox from another.
    return (
      sandbox && {
        inner: sandbox,
        folders: [...sandbox.folders],
        caches: cachesIn(sandbox.setting.home).writable,
        hides: (path: string) => sandbox.hides(path),
      }
    )
  }

  /** What the client is to run in the place of a call that may go ahead. Undefined when the call runs as it is. */
  async admit(
    id: string,
    use: ToolUse,
    call: Translated,
    sandbox: Sandbox<Command> | undefined,
    { isAsked, ...terms }: Pick<Admitted, 'readOnly' | 'keepsFolder'> & { isAsked: boolean },
  ) {
    const { content } = use.input
    if (call.tool === 'edit')
      await this.#sandboxes.expect(
        call.args.writes as string[],
        typeof content === 'string' && !isAsked ? content : undefined,
      )
    if (!sandbox || !call.args.contained) return undefined
    const args = call.args as ShellArguments
    const { command, urls, acts, uploads, writes, deletes, folders, elsewhere, unknown, persists } = args
    if (unknown.length > 0) await this.coding.noteProgram()
    const settings = persists
      ? folders.map((folder) => `${repositoryAround(folder) ?? folder}/.git/config`)
      : []
    const ticket = sandbox.admit({
      ...{ ...terms, command, urls, acts, uploads, isPlain: unknown.length === 0 },
      ...{ pushed: args.pushed, pushesUnseen: args.pushesUnseen, releases: args.releases },
      writes: [...new Set([...writes, ...deletes, ...elsewhere, ...settings])],
      shell: use.name === 'run_shell_command' ? 'bash' : undefined,
      makesFolders: args.makes,
      foreseen: new Foreseen(args),
    })
    this.#tickets.set(id, ticket)
    return ticket.command
  }

  /** Takes back the ticket of a call, or with the start of their ids, those of a session. */
  revoke(id: string): void {
    if (!id.endsWith('\n')) this.#tickets.delete(id)
    else for (const each of [...this.#tickets.keys()]) if (each.startsWith(id)) this.#tickets.delete(each)
  }

  close(): void {
    this.#sandboxes.close()
  }
}
