import { InterlockError } from '../base/errors.js'
import { isJsonObject, type Json } from '../base/json.js'
import { RPC_ERROR } from '../base/mcp.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { resultOf } from './handshake.js'
import type { RpcClient } from './rpc-client.js'
import { MAX_REPLY_BYTES } from './transport.js'

const MAX_PAGES = 100

/** Every page of the server's tools. A list that does not end is cut short: a missing tool cannot be called. */
export async function listTools(
  rpc: RpcClient,
  timeoutMs: number,
  log: (line: string) => void,
): Promise<ToolDefinition[]> {
  const tools = new Map<string, ToolDefinition>()
  const cursors = new Set<string>()
  let listedChars = 0
  for (let params = {}; ; ) {
    const outcome = await rpc.request('tools/list', params, { timeoutMs })
    if (outcome.status === 'rejected' && outcome.error.code === RPC_ERROR.methodNotFound) break
    const { tools: page, nextCursor: cursor } = resultOf('tools/list', outcome)
    if (!Array.isArray(page))
      throw new InterlockError('unavailable', 'The reply to tools/list holds no list of tools.')
    for (const tool of page) {
      if (!isToolDefinition(tool)) log('Skipped a tool that lacks a name or an input schema.')
      else if (tools.has(tool.name)) log(`Skipped a second tool named "${tool.name}".`)
      else tools.set(tool.name, tool)
    }
    if (typeof cursor !== 'string') break
    if (cursors.has(cursor)) {
      log('Stopped listing tools: the server repeated a cursor.')
      break
    }
    if (outcome.status === 'answered') listedChars += outcome.text.length
    if (cursors.add(cursor).size >= MAX_PAGES || listedChars > MAX_REPLY_BYTES) {
      log(`Stopped listing tools at the limit of ${MAX_PAGES} pages or ${MAX_REPLY_BYTES} characters.`)
      break
    }
    params = { cursor }
  }
  return [...tools.values()]
}

function isToolDefinition(tool: Json): tool is ToolDefinition {
  return isJsonObject(tool) && typeof tool.name === 'string' && isJsonObject(tool.inputSchema)
}
