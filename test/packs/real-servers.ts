import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { cannotRun, needsFolder } from '../support/needs.js'

const OPTIONAL_SLACK_TOOLS = ['ADD_MESSAGE', 'REACTION', 'ATTACHMENT', 'MARK']

const SERVERS = 'the servers that packs are checked against (see .ci/run)'

/** dbhub needs Node 22 or later, which `.ci/run` keeps beside the conformance suite. */
export function needsDbhub(context, ...args) {
  const script = join(
    needsFolder(context, 'INTERLOCK_SERVERS', SERVERS),
    'node_modules/@bytebase/dbhub/dist/index.js',
  )
  const newer = join(process.env.INTERLOCK_CONFORMANCE ?? '', 'node/bin/node')
  const command = Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : newer
  if (!existsSync(command)) cannotRun(context, 'dbhub needs Node 22 or later')
  return { command, args: [script, '--transport', 'stdio', ...args] }
}

/** Its documentation's address is the stand-in's too, so that it never uses the network. */
export function needsSupabase(context, url) {
  const folder = needsFolder(context, 'INTERLOCK_SERVERS', SERVERS)
  const script = join(folder, 'node_modules/@supabase/mcp-server-supabase/dist/cli.js')
  const features = 'account,branching,database,debugging,development,functions,storage'
  return {
    command: process.execPath,
    args: [script, '--api-url', url, '--content-api-url', url, '--features', features],
    env: { SUPABASE_ACCESS_TOKEN: 'made-up-token' },
  }
}

/** By pack. With these settings, none of them uses the network until a tool is called. */
export function needsServers(context) {
  const folder = needsFolder(context, 'INTERLOCK_SERVERS', SERVERS)
  const script = (path, ...args) => ({
    command: process.execPath,
    args: [join(folder, 'node_modules', path), ...args],
  })
  const account = (path) => script(`../accounts/node_modules/${path}`)
  const switches = OPTIONAL_SLACK_TOOLS.map((name) => [`SLACK_MCP_${name}_TOOL`, 'true'])
  return {
    fetch: [{ command: join(folder, 'fetch/bin/mcp-server-fetch'), args: [] }],
    get dbhub() {
      return [needsDbhub(context, '--config', join(import.meta.dirname, '../fixtures/dbhub.toml'))]
    },
    supabase: [needsSupabase(context, 'http://127.0.0.1:1')],
    gmail: [
      {
        ...account('@gongrzhe/server-gmail-autoauth-mcp/dist/index.js'),
        env: { GMAIL_OAUTH_PATH: join(import.meta.dirname, '../fixtures/gmail-client.json') },
      },
    ],
    notion: [{ ...account('@notionhq/notion-mcp-server/bin/cli.mjs'), env: { NOTION_TOKEN: 'made-up' } }],
    kubernetes: [account('mcp-server-kubernetes/dist/index.js')],
    slack: [
      {
        ...script('@modelcontextprotocol/server-slack/dist/index.js'),
        env: { SLACK_BOT_TOKEN: 'made-up', SLACK_TEAM_ID: 'T0' },
      },
      {
        ...script('slack-mcp-server/bin/index.js', '--no-cache'),
        env: { SLACK_MCP_XOXP_TOKEN: 'demo', ...Object.fromEntries(switches) },
      },
    ],
  }
}

export async function toolsOf(server) {
  const home = mkdtempSync(join(tmpdir(), 'interlock-server-'))
  const client = new Client({ name: 'test', version: '1.0.0' })
  try {
    const env = { ...server.env, HOME: home }
    await client.connect(new StdioClientTransport({ ...server, env, cwd: home, stderr: 'ignore' }))
    return (await client.listTools()).tools
  } finally {
    await client.close()
    rmSync(home, { recursive: true })
  }
}
