import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { onTestFinished } from 'vitest'
import { Api } from '../../src/server/api/api.js'
import { withQuickCommands } from './in-process-cli.js'
import { Project, referenceServer, withVerdict } from './project.js'

/** A person's folder with a home of its own, so that no real client's configuration is ever found. */
export function desktop(files = {}) {
  const project = withQuickCommands(
    new Project({ 'home/.keep': '', 'notes/plan.md': 'Ship on Friday.', ...files }),
  )
  const home = project.path('home')
  const folders = {
    HOME: home,
    USERPROFILE: home,
    APPDATA: home,
    XDG_CONFIG_HOME: home,
    CLAUDE_CONFIG_DIR: home,
  }
  Object.assign(project.env, folders)
  const clients = []
  onTestFinished(async () => {
    await Promise.allSettled(clients.map((client) => client.close()))
    await project.run('shutdown')
    await project.close()
  })

  /** Starts a server's entry as a desktop app does: from another folder, and with little environment. */
  const launch = async ({ command, args, env }) => {
    const transport = new StdioClientTransport({
      command,
      args,
      env: { ...folders, PATH: '', ...env },
      cwd: home,
      stderr: 'pipe',
    })
    const launched = {
      client: new Client({ name: 'desktop', version: '1.0.0' }),
      stderr: '',
      call: async (name, input = {}) =>
        withVerdict(await launched.client.callTool({ name, arguments: input })),
    }
    transport.stderr.on('data', (chunk) => {
      launched.stderr += chunk
    })
    clients.push(launched.client)
    await launched.client.connect(transport)
    return launched
  }
  const servers = {
    filesystem: { command: 'node', args: [referenceServer('filesystem'), project.folder] },
    memory: {
      command: 'node',
      args: [referenceServer('memory')],
      env: { MEMORY_FILE_PATH: project.path('memory.jsonl') },
    },
  }
  return { project, launch, servers }
}

/** A stage's API, asked with one of its data folder's credentials. */
export function apiOf(stage) {
  const api = new Api(stage.faces, () => {})
  return async (credential, name, input = {}) =>
    api.run(await api.identities.of(stage.project.credential(credential)), name, input)
}
