import type { IncomingMessage, ServerResponse } from 'node:http'
import { InterlockError, messageOf } from '../../base/errors.js'
import { ExactNumber, type JsonObject, scalarsIn, writeJson } from '../../base/json.js'
import { suggest } from '../../base/suggest.js'
import { DeclaredTools } from '../../catalogue/declared-tools.js'
import { type Entry, type Messages, type ModelCaller, taskOfKey } from '../../monitor/door.js'
import { plainName } from '../api/fields.js'
import { departureFrom } from '../calls/departure.js'
import { bearerToken, readChunks, sendJson } from '../http.js'
import type { Gateway, Route } from '../route.js'
import { amended, withHidden } from './amend.js'
import { ReplyCalls } from './calls.js'
import { type Api, failureOf, ProviderFault, unjudged } from './errors.js'
import { Exchange } from './exchange.js'
import type { Asked, Format } from './format.js'
import { chat } from './formats/chat.js'
import { messages } from './formats/messages.js'
import { Reading } from './formats/reading.js'
import { responses } from './formats/responses.js'
import { type Given, Histories } from './histories.js'
import { Provider, type Sent } from './provider.js'
import { together } from './together.js'
import { ToolNames } from './tools.js'

const PREFIX = '/models/'
/** As much as the providers take, since a request carries its images. */
export const MAX_REQUEST_BYTES = 32 * 1024 * 1024
const MAX_CONVERSATION_CHARS = 256
/** Where Claude Code and Codex name the session that their hooks name too. */
const SESSION_HEADERS = ['x-claude-code-session-id', 'session-id', 'session_id']
/** By these, calls would be proposed or kept where they are not judged. No setting lets them pass. */
const ACTING_FIELDS = ['background', 'conversation', 'prompt', 'functions', 'function_call', 'resumption']

/** With no format, a request has no messages. With `isPassed`, no model answers it, so there is no call to judge. */
const ENDPOINTS: Record<Api, Record<string, { format?: Format; isPassed?: true }>> = {
  openai: {
    'POST /chat/completions': { format: chat },
    'POST /responses': { format: responses },
    'POST /responses/input_tokens': { format: responses, isPassed: true },
    'POST /embeddings': {},
    'POST /moderations': {},
    'GET /models': {},
  },
  anthropic: {
    'POST /messages': { format: messages },
    'POST /messages/count_tokens': { format: messages, isPassed: true },
    'GET /models': {},
  },
}

const headerOf = ({ headers }: IncomingMessage, name: string) => headers[name]?.toString()

function credentialOf(request: IncomingMessage): string {
  const given = [headerOf(request, 'x-api-key'), bearerToken(request)]
  const own = given.find(
    (each) => each !== undefined && (taskOfKey(each) !== undefined || each.startsWith('eyJ')),
  )
  if (own !== undefined) return own
  throw new InterlockError(
    'unauthenticated',
    'The API key must be one that "interlock token --app" issued. Interlock holds the provider\'s own.',
  )
}

function endpointOf(api: Api, method: string | undefined, path: string) {
  const bare = path.replace(/^\/v1(?=\/)/, '').replace(/^\/models\/\w[\w.:-]*$/, '/models')
  const endpoint = ENDPOINTS[api][`${method} ${bare}`]
  if (endpoint) return endpoint
  const served = Object.keys(ENDPOINTS[api]).join(', ')
  throw unjudged(`The endpoint ${method} ${path.slice(0, 80) || '/'}`, `Interlock serves ${served}.`)
}

/** A number can only tune the model. Any other field that Interlock does not know might switch on a tool. */
function checkFields(body: JsonObject, format: Format, { passes }: Provider['spec']): void {
  for (const [field, value] of Object.entries(body)) {
    if (value === null || value === false || format.fields.has(field)) continue
    const named = `The field ${JSON.stringify(field.slice(0, 80))}`
    if (ACTING_FIELDS.includes(field)) throw unjudged(named)
    if (typeof value !== 'number' && !(value instanceof ExactNumber) && !passes.includes(field))
      throw unjudged(named, 'If it cannot, list it under the model\'s "passes" in interlock.yaml.')
  }
}

/** An address can carry whatever an agent has read. */
function checkFetches(caller: ModelCaller, { fetches }: Pick<Asked, 'fetches'>): void {
  if (caller.scope && fetches) throw unjudged(`Under an agent's token, "${fetches}"`)
}

function termsOf(request: IncomingMessage, { spec }: Provider) {
  const [principal, conversation, trigger] = ['principal', 'conversation', 'trigger'].map((name) =>
    headerOf(request, `interlock-${name}`),
  )
  const invalid = (header: string, what: string) =>
    new InterlockError('invalid', `The header Interlock-${header} ${what}.`)
  if (principal !== undefined && !plainName.safeParse(principal).success)
    throw invalid('Principal', 'is no plain name')
  if (conversation === '' || (conversation?.length ?? 0) > MAX_CONVERSATION_CHARS)
    throw invalid('Conversation', `needs 1 to ${MAX_CONVERSATION_CHARS} characters`)
  if (trigger !== undefined && trigger !== 'untrusted') throw invalid('Trigger', 'can only be "untrusted"')
  const session = SESSION_HEADERS.map((name) => headerOf(request, name)).find(Boolean)
  return {
    principal,
    conversation,
    hooksKey: session && `hook:${session}`,
    isUntrusted: (trigger ?? spec.trigger) === 'untrusted',
    // The official SDKs count their tries.
    isRetry: Number(headerOf(request, 'x-stainless-retry-count')) > 0,
    withholds: spec.withhold,
  }
}

/** `/models/NAME`: between an application and its model. */
class ModelRoute implements Route {
  readonly path = PREFIX
  readonly #providers = new Map<string, Provider>()
  readonly #histories = new Histories()
  readonly #names: ToolNames
  readonly #declared: DeclaredTools

  constructor(private readonly gateway: Gateway) {
    const { deployment, log } = gateway.read
    this.#names = new ToolNames(gateway.read)
    this.#declared = new DeclaredTools(deployment.data)
    for (const name of Object.keys(deployment.settings.models ?? {})) {
      try {
        const spec = deployment.model(name) as Provider['spec']
        if (taskOfKey(spec.key ?? ''))
          throw new Error("Its key is an application key. Start Interlock with the provider's own.")
        gateway.dialogues.hideCredential(spec.key ?? '')
        this.#providers.set(name, new Provider(spec))
      } catch (error) {
        log(`The model "${name}" is not served. ${messageOf(error)}`)
      }
    }
  }

  async handle(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
    const { dialogues, read } = this.gateway
    const gone = departureFrom(response)
    const [name = ''] = path.slice(PREFIX.length).split('/', 1)
    const models = read.deployment.settings.models ?? {}
    const written = Object.hasOwn(models, name) ? models[name] : undefined
    const api = written?.api ?? (request.headers['anthropic-version'] ? 'anthropic' : 'openai')
    try {
      const caller = await dialogues.authenticate(credentialOf(request))
      if (!written)
        throw new InterlockError(
          'not-found',
          `There is no model "${name}". ${suggest(name, Object.keys(models))}`,
        )
      const provider = this.#providers.get(name)
      if (!provider)
        throw new InterlockError(
          'unavailable',
          `The model "${name}" is not served. The server's log says why.`,
        )
      const start = PREFIX.length + name.length
      const { format, isPassed } = endpointOf(api, request.method, path.slice(start))
      const method = request.method as Sent['method']
      const sent = { method, path: (request.url ?? '').slice(start), headers: request.headers, gone }
      const pass = async (body: string | undefined) => {
        const { hide } = dialogues.maskOutside(caller, [], [])
        const answered = await provider.send({ ...sent, body })
        sendJson(response, answered.status, hide(answered.body.toString()), answered.headers)
      }
      if (!format) return await pass(await this.#plainBody(request, caller, provider))

      const given = await this.#bodyOf(request, caller, format.list)
      checkFields(given.body, format, provider.spec)
      const asked = format.read(given.body, given.history)
      const dialogue = await this.#enter(caller, asked, termsOf(request, provider))
      response.setHeader('interlock-request', dialogue.scope.request)
      const body = amended(given, format, asked, dialogue)
      // To count a remote server's tools, the provider would connect to it.
      if (isPassed)
        return await pass(writeJson(asked.hosted.reduce((rest, { remove }) => remove?.(rest) ?? rest, body)))
      const calls = new ReplyCalls(this.gateway, this.#names, format, dialogue, gone)
      await new Exchange({ provider, format, dialogue, calls, sent, given, response }).run(body, asked.hosted)
    } catch (error) {
      if (!(error instanceof InterlockError || error instanceof ProviderFault))
        read.log(`A request to the model "${name}" failed: ${error instanceof Error ? error.stack : error}`)
      const { status, body } = failureOf(api, error)
      if (response.headersSent) response.destroy()
      else sendJson(response, status, writeJson(body))
    }
  }

  async #bodyOf(request: IncomingMessage, { key, scope }: ModelCaller, list: string): Promise<Given> {
    const chunks = await readChunks(request, MAX_REQUEST_BYTES)
    await together()
    return this.#histories.parse(chunks, list, `${(key ?? scope).task} ${request.url}`)
  }

  async #enter(caller: ModelCaller, asked: Asked, terms: Omit<Entry, keyof Messages | 'toolOf'>) {
    const { dialogues, api } = this.gateway
    const { agent } = caller.key ?? caller.scope
    checkFetches(caller, asked)
    // No budget counts what an agent's messages add to history.
    if (caller.scope) api.delegations.take(caller.scope, 1)
    const { items, previous, endUser, functions, hosted, memo } = asked
    const toolOf = (name: string) => this.#names.of(name, agent).tools[0]
    const dialogue = await dialogues.enter(caller, {
      items,
      previous,
      endUser,
      functions,
      memo,
      toolOf,
      ...terms,
    })
    const unknown = [
      ...functions.map((definition) => ({ agent, definition })),
      ...hosted.map(({ name }) => ({
        agent,
        definition: { name, inputSchema: { type: 'object' } },
        isHosted: true,
      })),
    ].filter(({ definition }) => !this.#names.of(definition.name, agent).isGranted)
    this.#declared.add(unknown, dialogue.amendments.mask.hide)
    return dialogue
  }

  /** Text that belongs to no conversation, such as what is to be embedded. */
  async #plainBody(
    request: IncomingMessage,
    caller: ModelCaller,
    { spec }: Provider,
  ): Promise<string | undefined> {
    const { dialogues } = this.gateway
    const { body } =
      request.method === 'GET' ? { body: undefined } : await this.#bodyOf(request, caller, 'input')
    const reading = new Reading()
    reading.noteFetches(body?.input)
    reading.noteFetches(body?.messages)
    checkFetches(caller, reading)
    const { hide } = dialogues.maskOutside(
      caller,
      scalarsIn(body).filter((each) => typeof each === 'string'),
      spec.withhold,
    )
    return body && writeJson(withHidden(body, hide))
  }

  close(): void {
    for (const provider of this.#providers.values()) void provider.close()
  }
}

export const modelRoutes = (gateway: Gateway): Route[] => [new ModelRoute(gateway)]
