import { InterlockError } from '../../base/errors.js'
import { isJsonObject, type Json } from '../../base/json.js'
import { RPC_ERROR } from '../../base/mcp.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { FEATURES } from './features.js'
import { resultOf } from './handshake.js'
import type { RequestOptions, RpcClient } from './rpc-client.js'
import { MAX_REPLY_BYTES } from './transport.js'

const MAX_PAGES = 100

export interface ListOptions extends RequestOptions {
  log(line: string): void
}

/** Every page of a list. One that does not end is cut short. */
export async function listAll(
  rpc: RpcClient,
  method: string,
  member: string,
  options: ListOptions,
): Promise<Json[]> {
  const pages: Json[][] = []
  const cursors = new Set<string>()
  let listedChars = 0
  for (let params = {}; ; ) {
    const outcome = await rpc.request(method, params, options)
    if (outcome.status === 'rejected' && outcome.error.code === RPC_ERROR.methodNotFound) break
    const { [member]: page, nextCursor: cursor } = resultOf(method, outcome)
    if (!Array.isArray(page))
      throw new InterlockError('unavailable', `The reply to ${method} holds no list of ${member}.`)
    pages.push(page)
    if (typeof cursor !== 'string') break
    if (cursors.has(cursor)) {
      options.log(`Stopped listing ${member}: the server repeated a cursor.`)
      break
    }
    if (outcome.status === 'answered') listedChars += outcome.text.length
    if (cursors.add(cursor).size >= MAX_PAGES || listedChars > MAX_REPLY_BYTES) {
      options.log(
        `Stopped listing ${member} at the limit of ${MAX_PAGES} pages or ${MAX_REPLY_BYTES} characters.`,
      )
      break
    }
    params = { cursor }
  }
  return pages.flat()
}

export async function listTools(rpc: RpcClient, options: ListOptions): Promise<ToolDefinition[]> {
  const { log } = options
  const tools = new Map<string, ToolDefinition>()
  for (const tool of await listAll(rpc, 'tools/list', 'tools', options)) {
    const name = isJsonObject(tool) && typeof tool.name === 'string' ? tool.name : undefined
    if (name === undefined) log('Skipped a tool that has no name.')
    else if (!isToolDefinition(tool)) log(`Skipped the tool "${name}": it has no input schema.`)
    else if (tools.has(tool.name)) log(`Skipped a second tool named "${tool.name}".`)
    else if (FEATURES.has(tool.name))
      log(`Skipped the tool "${tool.name}": it has the name of an MCP method.`)
    else tools.set(tool.name, tool)
  }
  return [...tools.values()]
}

function isToolDefinition(tool: Json): tool is ToolDefinition {
  return isJsonObject(tool) && typeof tool.name === 'string' && isJsonObject(tool.inputSchema)
}
