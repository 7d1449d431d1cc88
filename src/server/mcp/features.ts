import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { RPC_ERROR } from '../../base/mcp.js'
import { upstreamOf } from '../../contracts/resources.js'
import type { Door } from '../../monitor/door.js'
import { keyOf } from '../../upstreams/lines.js'
import { isListMethod, LISTS, type ListKind, type ListMethod } from '../../upstreams/mcp/features.js'
import type { Caller, Notice } from '../../upstreams/upstream.js'
import type { FeatureAccess, ToolReply } from './backend.js'
import { quote, RpcError } from './message.js'
import { featureReplyFor } from './replies.js'

/** A list is answered without an upstream that is slower than this. */
const LISTING_WAIT_MS = 10_000

/** For each kind: the feature that uses an entry, and what joins an upstream's name to the entry's. */
const KINDS = {
  prompts: { use: 'prompts/get', joint: '__', noun: 'prompt' },
  resources: { use: 'resources/read', joint: '+', noun: 'resource' },
} as const
const NAMING_MEMBER = { prompts: 'name', resources: 'uri', resourceTemplates: 'uriTemplate' } as const

/** Turns requests for resources, prompts and completion into calls on the one path. It decides nothing. */
export class Features implements FeatureAccess {
  constructor(
    private readonly door: Pick<Door, 'calls' | 'read'>,
    private readonly scope: VerifiedScope,
  ) {}

  offers(capability: ListKind | 'completions'): boolean {
    return this.#upstreamsWith(capability === 'completions' ? 'completion/' : `${capability}/`).length > 0
  }

  hears(upstream: string, notice: Notice): boolean {
    if (notice.owner !== undefined && notice.owner !== keyOf(this.scope)) return false
    if ('list' in notice) return this.#upstreamsWith(`${notice.list}/`).includes(upstream)
    const tool = `${upstream}.resources/subscribe`
    return this.scope.tools.includes(tool) && !this.door.read.stops.covering({ scope: this.scope, tool })
  }

  spellingsOf(upstream: string, uri: string): string[] {
    return [`${upstream}${KINDS.resources.joint}${uri}`, uri].filter((spelling) => {
      const found = this.#find('resources', spelling)
      return found?.upstream === upstream && found.name === uri
    })
  }

  async use(method: string, params: JsonObject, caller: Caller): Promise<ToolReply> {
    if (isListMethod(method)) return this.#list(method, caller)
    if (method === 'completion/complete') {
      const ref = isJsonObject(params.ref) ? params.ref : {}
      const [kind, member] =
        ref.type === 'ref/prompt' ? (['prompts', 'name'] as const) : (['resources', 'uri'] as const)
      const { upstream, name } = this.#locate(kind, ref[member])
      return this.#act(upstream, method, { ...params, ref: { ...ref, [member]: name } }, caller)
    }
    const [kind, member] =
      method === 'prompts/get' ? (['prompts', 'name'] as const) : (['resources', 'uri'] as const)
    const { upstream, name } = this.#locate(kind, params[member])
    const reply = await this.#act(upstream, method, { ...params, [member]: name }, caller)
    if ('error' in reply || !Array.isArray(reply.result.contents) || name === params.uri) return reply
    const contents = this.#shown(upstream, 'resources', 'uri', reply.result.contents)
    return { result: { ...reply.result, contents } }
  }

  async #act(upstream: string, method: string, args: JsonObject, caller: Caller, waitMs?: number) {
    return featureReplyFor(
      await this.door.calls.act(this.scope, { tool: `${upstream}.${method}`, args, caller, waitMs }),
    )
  }

  /** A token that holds the list's own feature gets it afresh, as input. Any other gets only what is pinned. */
  async #list(method: ListMethod, { gone }: Caller): Promise<ToolReply> {
    const { capability, member } = LISTS[method]
    const { tools } = this.scope
    const cancellation = new Cancellation()
    const timer = setTimeout(() => cancellation.cancel('The list took too long.'), LISTING_WAIT_MS)
    const listOf = async (upstream: string): Promise<JsonObject | undefined> => {
      if (tools.includes(`${upstream}.${method}`)) {
        const reply = await this.#act(upstream, method, {}, { cancellation, gone }, 0)
        return 'result' in reply ? reply.result : undefined
      }
      const mayUse = tools.includes(`${upstream}.${KINDS[capability].use}`)
      return mayUse ? this.door.read.catalogue.pinned?.get(`${upstream}.${method}`) : undefined
    }
    const lists = this.#upstreamsWith(`${capability}/`).map(async (upstream) =>
      this.#shown(upstream, capability, NAMING_MEMBER[member], (await listOf(upstream))?.[member]),
    )
    return { result: { [member]: (await Promise.all(lists).finally(() => clearTimeout(timer))).flat() } }
  }

  #shown(upstream: string, kind: ListKind, member: string, entries: Json | undefined): JsonObject[] {
    const prefix = this.#isPrefixed(upstream) ? `${upstream}${KINDS[kind].joint}` : ''
    return (Array.isArray(entries) ? entries.filter(isJsonObject) : [])
      .filter((entry) => typeof entry[member] === 'string')
      .map((entry) => ({ ...entry, [member]: `${prefix}${entry[member]}` }))
  }

  #locate(kind: ListKind, given: Json | undefined): { upstream: string; name: string } {
    const { noun, joint } = KINDS[kind]
    if (typeof given !== 'string')
      throw new RpcError(RPC_ERROR.invalidParams, `The request names no ${noun}.`)
    const found = this.#find(kind, given)
    if (found) return found
    const upstreams = this.#upstreamsWith(`${kind}/`)
    const help =
      upstreams.length === 0
        ? `This token may use no ${kind}.`
        : `Put one of these before it: ${upstreams.map((name) => `"${name}${joint}"`).join(', ')}.`
    const data = kind === 'resources' ? { uri: given } : undefined
    throw new RpcError(
      RPC_ERROR.invalidParams,
      `No upstream is known for the ${noun} ${quote(given)}. ${help}`,
      200,
      data,
    )
  }

  /** A name with no prefix is never tried on several upstreams, which would show it to the wrong ones. */
  #find(kind: ListKind, given: string): { upstream: string; name: string } | undefined {
    const { joint } = KINDS[kind]
    const upstreams = this.#upstreamsWith(`${kind}/`)
    const named = upstreams.find((upstream) => given.startsWith(`${upstream}${joint}`))
    if (named) return { upstream: named, name: given.slice(named.length + joint.length) }
    const [upstream, another] =
      upstreams.length === 1 ? upstreams : upstreams.filter((each) => !this.#isPrefixed(each))
    return upstream && !another ? { upstream, name: given } : undefined
  }

  #isPrefixed(upstream: string): boolean {
    return this.door.read.deployment.settings.upstreams?.[upstream]?.prefix !== false
  }

  /** The upstreams of which the token holds a feature whose name starts so. */
  #upstreamsWith(start: string): string[] {
    const held = this.scope.tools.filter((tool) => tool.startsWith(start, tool.indexOf('.') + 1))
    return [...new Set(held.map(upstreamOf))]
  }
}
