// Serves one of an example's stand-in MCP servers, named by the first argument. They change nothing outside.
// When CALL_LOG names a file, each call is appended to it as one JSON line.
import { appendFileSync } from 'node:fs'
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { z } from 'zod'

export function missing(what, id) {
  throw new Error(`There is no ${what} "${id}".`)
}

export function serveStandIn(servers) {
  const name = process.argv[2]
  if (!Object.hasOwn(servers, name)) {
    console.error(`Usage: node tools.mjs ${Object.keys(servers).join('|')}`)
    process.exit(2)
  }
  serveStdio(() => {
    const server = new McpServer({ name, version: '1.0.0' })
    for (const [tool, { description, input, run }] of Object.entries(servers[name])) {
      // A loose schema keeps unexpected arguments, so that the log shows all that arrived.
      server.registerTool(tool, { description, inputSchema: z.looseObject(input) }, (args) => {
        const { CALL_LOG } = process.env
        if (CALL_LOG) appendFileSync(CALL_LOG, `${JSON.stringify({ server: name, tool, args })}\n`)
        const result = run(args)
        return {
          content: [{ type: 'text', text: typeof result === 'string' ? result : JSON.stringify(result) }],
        }
      })
    }
    return server
  })
}
