import { posix } from 'node:path'
import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { textsIn } from '../../contracts/action.js'
import { Places } from '../../contracts/places.js'
import type { Door, LocalAsk, LocalTerms, Notes } from '../../monitor/door.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'
import type { Conversation } from './conversations.js'
import { decodingsOf } from './encodings.js'
import { Folders } from './folders.js'
import { Launches } from './launches.js'
import { slashed, statOf } from './machine.js'
import { holdsSettings, secretsShownIn } from './secret-files.js'
import type { Surroundings, Translated } from './surroundings.js'
import { readOf } from './translate.js'

export const UPSTREAM = 'coding'
const REPORT_WITHIN_MS = 3_600_000
const MAX_SINGLE_READS = 16
/** The decodings of a longer text would pass what is searched for secrets. */
const MAX_DECODED_CHARS = 64 * 1024
const FIRST = 'first'

/** Makes calls of the coding pack's tools. */
export class CodingCalls {
  readonly launches: Launches
  readonly #programs: Notes<number>

  constructor(private readonly door: Door) {
    this.launches = new Launches(door)
    this.#programs = door.notes('contained-program')
  }

  surroundings(
    { folder, asked }: Pick<Conversation, 'folder' | 'asked'>,
    scope: VerifiedScope,
    cwd: string,
    port = 0,
  ): Surroundings {
    const { read } = this.door
    const { own, endorsed } = read.ledger.policy.organisation
    const { endorsements } = read
    const stated = [...own.all, ...endorsed.all]
    const places = new Places([...stated, ...endorsements.inForceFor(scope, true)])
    const lasting = new Places([...stated, ...endorsements.inForceFor({ ...scope, request: '' })])
    const programsSince = this.#programs.kept.get(FIRST)
    return {
      read,
      port,
      cwd,
      folders: new Folders(places, folder ?? cwd, lasting, programsSince),
      programsSince,
      asked,
    }
  }

  /** From now on, any file that changes may be the work of a program. */
  async noteProgram(): Promise<void> {
    const { kept } = this.#programs
    // A file's times come from a coarser clock, which can lag this one.
    if (kept.get(FIRST) === undefined)
      await this.#programs.change(() => kept.put(FIRST, kept.get(FIRST) ?? Date.now() - 10))
  }

  askOf(
    { tool, args }: Translated,
    terms: Pick<LocalTerms, 'cwd' | 'id' | 'group' | 'asksPerson'>,
    keepsFiles = true,
  ): LocalAsk {
    const isShell = tool === 'shell'
    const local: LocalTerms = {
      ...terms,
      takesWhole: isShell ? (args.takesWhole as string[]) : undefined,
      mayChange:
        !isShell || !keepsFiles ? undefined : args.contained ? (args.writable as string[]) : 'project',
      shedsSecrets: sheddingOf(args, terms.cwd),
      // The client reports results, and the model has no part in that.
      selfReported: false,
      repeatable: true,
      reportWithinMs: REPORT_WITHIN_MS,
    }
    return {
      tool: `${UPSTREAM}.${tool}`,
      args,
      caller: { cancellation: new Cancellation() },
      local,
      waitMs: 0,
    }
  }

  /** Takes in those of the instruction files that are new to the conversation, or have changed. */
  async load(files: string[], conversation: Conversation, scope: VerifiedScope, cwd: string): Promise<void> {
    const { instructions } = conversation
    const times = files.map((file) => [file, statOf(file)?.ctimeMs ?? 0] as const)
    const fresh = times.filter(([file, time]) => instructions.get(file) !== time)
    const names = fresh.map(([file]) => file)
    // An endorsement clears a read only if it covers every file in it.
    for (const batch of names.length > MAX_SINGLE_READS ? [names] : names.map((name) => [name]))
      await this.takeIn(batch, 'client', conversation, scope, cwd)
    for (const [file, time] of fresh) instructions.set(file, time)
  }

  /** The client shows these files whatever the verdict, so a refusal makes them count for the worst. */
  async takeIn(
    files: string[],
    by: 'person' | 'client',
    conversation: Conversation,
    scope: VerifiedScope,
    cwd: string,
  ): Promise<void> {
    const { calls, inputs } = this.door
    const begin = async () =>
      calls.begin(scope, this.askOf(readOf(files, this.surroundings(conversation, scope, cwd), by), { cwd }))
    const answer = await begin().catch(() => undefined)
    // Their text is left out, so that it vouches for nothing.
    if (answer?.verdict === 'begun' && (await calls.report(scope, answer.receipt, answered({ content: [] }))))
      return
    await inputs.unpermitted(scope, `${UPSTREAM}.read`, answer?.receipt, ['secret'])
    if (answer?.verdict === 'hold') await calls.withdraw(scope, answer.hold, 'void')
  }
}

/** A file of settings is known for a secret when it is read. A label on it would reach every listing of its folder. */
function sheddingOf({ writes, input, command }: JsonObject, cwd: string): LocalTerms['shedsSecrets'] {
  const paths = (writes ?? []) as string[]
  if (paths.length > 0 && paths.every((path) => holdsSettings(posix.basename(path)))) return 'always'
  const texts = paths.length > 0 ? textsIn([input ?? '', command ?? '']) : []
  if (texts.join('').length > MAX_DECODED_CHARS) return undefined
  // Each is decoded by itself, or the digits of a path would become the first letter of its content.
  const readings = texts.flatMap((text) => [text, ...decodingsOf(text)]).join('\n')
  return readings && secretsShownIn(readings, slashed(cwd)).length > 0 ? undefined : 'unless-held'
}

const answered = (result: JsonObject): UpstreamOutcome => ({
  status: 'answered',
  result,
  text: writeJson(result),
})

/** A command can print whatever the agent likes, and so can a summary, so these are kept where they vouch for no value. */
export function outcomeOf(
  tool: string,
  { output, verbatim, isError }: { output: string; verbatim?: string; isError: boolean },
): UpstreamOutcome {
  const text = ['shell', 'search', 'edit'].some((each) => tool === `${UPSTREAM}.${each}`) ? '' : verbatim
  if (text === undefined) return answered({ content: [{ type: 'text', text: output }], isError })
  const content = text ? [{ type: 'text', text }] : []
  return answered({ content, isError, _meta: { 'interlock/output': output } })
}
