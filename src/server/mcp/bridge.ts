import { addAbortSignal, type Readable, type Writable } from 'node:stream'
import { messageOf } from '../../base/errors.js'
import { LineSplitter } from '../../base/lines.js'
import { RPC_ERROR } from '../../base/mcp.js'
import { parseJson } from '../../base/parse-json.js'
import { MAX_BODY_BYTES, tooLarge } from '../http.js'
import { type Connection, GatewayLink } from './gateway-link.js'
import { errorText, idOf, isResponse, onOneLine, type RequestId, RpcError, readMessage } from './message.js'
import { Relay } from './relay.js'

const PROBE_MS = 250
const EDGE_LENGTH = 256
const ID = String.raw`"id"\s*:\s*(-?(?:0|[1-9]\d*)|"[ !#-[\]-~]*")\s*`
const TEXT_MEMBER = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*`
const ID_AT_HEAD = new RegExp(String.raw`^\s*\{\s*(?:${TEXT_MEMBER},\s*){0,2}${ID},`)
const ID_AT_TAIL = new RegExp(String.raw`,\s*${ID}(?:,\s*${TEXT_MEMBER}){0,2}\}\s*$`)

/** An answer travels as a notification does: nothing comes back for it. */
const RESPONSE = { id: undefined, method: '', params: {}, meta: {} }

export interface BridgeOptions {
  input: Readable
  output: Writable
  /** Asked at the first message, and again with `renew` when the token is refused or nothing listens. */
  connection: (renew: boolean) => Promise<Connection>
}

/** Serves a stdio client of either era from the gateway. Resolves once the input ends and all is answered. */
export async function bridgeStdio({ input, output, connection }: BridgeOptions): Promise<void> {
  let flushed: Promise<unknown> | undefined
  const write = (text: string) => {
    flushed = new Promise((resolve) => output.write(`${onOneLine(text)}\n`, resolve))
  }
  const link = new GatewayLink(connection)
  const relay = new Relay(link, write)
  const clientGone = new AbortController()
  output.on('error', () => {
    relay.abandon()
    clientGone.abort()
  })

  const lines = new LineSplitter(MAX_BODY_BYTES, {
    onLine(line) {
      let id: RequestId | undefined
      try {
        const body = parseJson(line)
        if (isResponse(body)) return relay.send(RESPONSE, line)
        id = idOf(body)
        relay.send(readMessage(body), line)
      } catch (error) {
        if (error instanceof RpcError) return write(errorText(id, error))
        id = idAtEdges(line.slice(0, EDGE_LENGTH), line.slice(-EDGE_LENGTH))
        write(errorText(id, { code: RPC_ERROR.parse, message: messageOf(error) }))
      }
    },
    onOversized(head, tail) {
      const { message } = tooLarge(MAX_BODY_BYTES)
      write(errorText(idAtEdges(head, tail), { code: RPC_ERROR.invalidRequest, message }))
    },
  })

  try {
    for await (const chunk of addAbortSignal(clientGone.signal, input)) {
      lines.push(Buffer.from(chunk))
      if (output.writableNeedDrain) await flushed
    }
    lines.end()
  } catch {
    // An input that broke, unlike one that ended, has nobody behind it waiting for answers.
    relay.abandon()
  }

  // Only a write tells a client that died from one that is waiting, and the held calls of a dead one must not
  // run. A space before the next message is still valid JSON.
  const probe = setInterval(() => output.write(' '), PROBE_MS)
  await relay.finish()
  clearInterval(probe)
  link.close()
  await flushed
}

/** The id of a line that cannot be parsed, so that its sender is not left waiting. Clients put it first or last. */
function idAtEdges(head: string, tail: string): RequestId | undefined {
  const text = (ID_AT_HEAD.exec(head) ?? ID_AT_TAIL.exec(tail))?.[1]
  return text === undefined ? undefined : (parseJson(text) as RequestId)
}
