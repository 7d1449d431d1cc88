// Runs one program outside the sandbox for a command inside. Its exact arguments are judged, so no shell can be
// misread, and no other part of the agent's line leaves the sandbox with it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { delimiter } from 'node:path'
import { finished } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { z } from 'zod'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import { pinsOf } from '../../containment/git.js'
import { programPath, systemFirst } from '../../containment/programs.js'
import { withComposeFiles } from '../../contracts/shell/docker.js'
import { OUTSIDE_PROGRAMS } from '../../contracts/shell/host-commands.js'
import { fitsName } from '../../contracts/shell/names.js'
import { type Door, withoutResumeTool } from '../../monitor/door.js'
import { type CodingCalls, outcomeOf, UPSTREAM } from './coding-calls.js'
import { Copies, keptOutside } from './copies.js'
import { isWithin, repositoryAround, thisMachine } from './machine.js'
import { programCall, type ShellArguments } from './shell-call.js'

const MAX_ORDER_BYTES = 1024 * 1024
const CANNOT_RUN = 126
/** The program gets the server's environment, so one that was set inside would be ignored, and another target hit. */
const CHOOSES_TARGET =
  /^(?:DOCKER_(?:HOST|CONTEXT)|COMPOSE_\w+|KUBECONFIG|GH_(?:REPO|HOST)|AWS_(?:PROFILE|(?:DEFAULT_)?REGION)|CLOUDSDK_CORE_(?:PROJECT|ACCOUNT))$/
/** Gh runs git, and git must not run what the agent wrote. */
const TAME_GIT = ["'core.fsmonitor=false'", "'core.hooksPath=/dev/null'", "'diff.ignoreSubmodules=all'"].join(
  ' ',
)

const orderFormat = z.object({
  words: z.array(z.string().regex(/^[^\0]*$/)).min(1),
  cwd: z.string().startsWith('/'),
  variables: z.record(z.string(), z.string().optional()),
  /** All of its standard input, when that is text for it to send. */
  input: z.string().optional(),
})

export type Order = z.infer<typeof orderFormat>
export interface Frame {
  /** The program has started, so its input may follow. */
  wantsInput?: true
  stdout?: string
  stderr?: string
  code?: number
}

/** What a command's own decision has covered already. */
export class Foreseen {
  readonly #once: Set<string>
  readonly #often: Set<string>

  constructor(args: ShellArguments) {
    this.#once = new Set(onceOnly(args))
    this.#often = new Set(repeatable(args))
  }

  /** Whether all that could be held in the call was foreseen. An act is covered for one run. */
  take(args: ShellArguments): boolean {
    const [once, often] = [onceOnly(args), repeatable(args)]
    const foreseen = once.map((name) => [...this.#once].find((each) => fitsName(each, name)))
    const isCovered = !foreseen.includes(undefined) && often.every((name) => this.#often.has(name))
    if (!isCovered || once.length + often.length === 0) return false
    for (const name of foreseen) this.#once.delete(name as string)
    return true
  }
}

const onceOnly = ({ acts, escapes, destroys, reveals }: ShellArguments) => [
  ...acts,
  ...escapes,
  ...destroys,
  ...reveals,
]
const repeatable = ({ services, urls, origins, elsewhere, uploads }: ShellArguments) => [
  ...[...services, ...origins, ...elsewhere],
  ...urls.map((url) => `${uploads ? 'send to' : 'read'} ${url}`),
]

export const shims = () => ({
  // A script that asks whether a program exists must get the true answer.
  names: OUTSIDE_PROGRAMS.filter((name) => programPath(name)),
  script: fileURLToPath(new URL('outside-shim.js', import.meta.url)),
})

/** The order is the first line, and the rest is left in the request as the program's input. */
async function orderIn(request: IncomingMessage): Promise<Order> {
  const chunks: Buffer[] = []
  let bytes = 0
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    const end = chunk.indexOf('\n')
    chunks.push(end < 0 ? chunk : chunk.subarray(0, end))
    bytes += chunk.length
    if (end >= 0) {
      if (end + 1 < chunk.length) request.unshift(chunk.subarray(end + 1))
      return orderFormat.parse(JSON.parse(Buffer.concat(chunks).toString()))
    }
    if (bytes > MAX_ORDER_BYTES) break
  }
  throw new InterlockError(
    'too-large',
    `Its arguments and text are cut short, or over ${MAX_ORDER_BYTES} bytes.`,
  )
}

export interface From {
  scope: VerifiedScope
  folders: string[]
  admitted: { foreseen: Foreseen }[]
  hides(path: string): boolean
}

export async function runOutside(
  door: Door,
  coding: CodingCalls,
  request: IncomingMessage,
  response: ServerResponse,
  { scope, folders, admitted, hides }: From,
): Promise<void> {
  let receipt: number | undefined
  let code = CANNOT_RUN
  const copies = new Copies(hides)
  try {
    const order = await orderIn(request)
    const { words, input } = order
    const [name = ''] = words
    const program = OUTSIDE_PROGRAMS.includes(name) ? programPath(name) : undefined
    if (!program || folders.some((folder) => isWithin(thisMachine.realPath(program), folder)))
      throw new InterlockError('refused', `No ${name} is installed outside the project.`)
    const set = Object.keys(order.variables).find(
      (each) => CHOOSES_TARGET.test(each) && order.variables[each] !== process.env[each],
    )
    if (set)
      throw new InterlockError(
        'refused',
        `${set} does not leave the sandbox. Use an option, or begin the line with INTERLOCK_OUTSIDE=1.`,
      )

    const cwd = folderFor(order, folders[0] ?? thisMachine.home)
    const call = programCall(words, cwd, coding.surroundings({ folder: folders[0] }, scope, cwd))
    const args = { ...call.args, ...(input !== undefined && { input }) }
    const hidden = args.reads.find(hides)
    if (hidden) throw keptOutside(hidden)
    const given = withComposeFiles(
      await copies.inPlaceOf(call.files, words, cwd),
      call.composeFiles.map(([path, text]) => [path, copies.withText(path, text)]),
    )
    // What the person approved as it stands may be a clone, which makes a repository of its own.
    const pins = name === 'gh' && args.escapes.length === 0 ? pinsOf(cwd) : undefined
    if (!admitted.some(({ foreseen }) => foreseen.take(args))) {
      const answer = await door.calls.begin(scope, coding.askOf({ tool: 'shell', args }, { cwd }, false))
      if (answer.verdict !== 'begun')
        throw new InterlockError(
          'refused',
          answer.verdict === 'hold'
            ? withoutResumeTool(answer)
            : 'text' in answer
              ? answer.text
              : 'It was stopped.',
        )
      receipt = answer.receipt
    }
    if (args.startsAgent) await coding.launches.note(scope)
    // These programs look for plugins and helpers on the PATH.
    const PATH = systemFirst()
      .split(delimiter)
      .filter((each) => !folders.some((folder) => isWithin(thisMachine.realPath(each), folder)))
      .join(delimiter)
    const env = { ...process.env, ...pins, PATH, GIT_CONFIG_PARAMETERS: TAME_GIT }
    code = await relay(program, { ...order, words: given }, { cwd, env }, request, response)
  } catch (error) {
    send(response, { stderr: Buffer.from(`${messageOf(error)}\n`).toString('base64') })
  }
  await copies.remove()
  // What it printed is recorded as part of the command that ran it.
  if (receipt !== undefined)
    await door.calls.report(
      scope,
      receipt,
      outcomeOf(`${UPSTREAM}.shell`, { output: '', isError: code !== 0 }),
    )
  send(response, { code })
  // Closing while input still arrives would reset the connection, and lose frames that the shim has not yet read.
  finished(request.unpipe().resume(), () => response.end())
}

/** A folder within a repository can be made a repository of the agent's own at any moment, so gh runs at the top. */
function folderFor({ words, cwd }: Order, project: string): string {
  const folder = thisMachine.isFolder(cwd) ? thisMachine.realPath(cwd) : project
  return words[0] === 'gh' ? (repositoryAround(folder) ?? project) : folder
}

const send = (response: ServerResponse, frame: Frame) => response.write(`${JSON.stringify(frame)}\n`)

/** Input that was passed on is gone, and a loop such as `while read` around gh needs it for its next round. */
const mayReadInput = ([name, ...args]: string[]) =>
  name !== 'gh' ||
  !/^(?:pr|issue|run|api|repo|search)$/.test(args[0] ?? '') ||
  args.some((word) => /-$|\/dev\//.test(word))

async function relay(
  program: string,
  { words, input }: Order,
  options: { cwd: string; env: NodeJS.ProcessEnv },
  request: IncomingMessage,
  response: ServerResponse,
): Promise<number> {
  const child = spawn(program, words.slice(1), options)
  child.stdin.on('error', () => {})
  if (input === undefined && mayReadInput(words)) {
    request.pipe(child.stdin)
    send(response, { wantsInput: true })
  } else child.stdin.end(input)
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].on(
      'data',
      (bytes: Buffer) => send(response, { [name]: bytes.toString('base64') }) || child[name].pause(),
    )
    response.on('drain', () => child[name].resume())
  }
  response.once('close', () => {
    child.kill()
    child.stdout.destroy()
    child.stderr.destroy()
  })
  const [code] = await once(child, 'close')
  return code ?? CANNOT_RUN
}
