import type { IncomingHttpHeaders } from 'node:http'
import type { McpAccess } from './backend.js'
import type { Era } from './eras.js'
import type { Message } from './message.js'
import type { Reply } from './reply.js'

/** One authenticated, well-formed message, and the way to answer it. */
export interface Exchange {
  access: McpAccess
  era: Era
  message: Message
  headers: IncomingHttpHeaders
  reply: Reply
}
