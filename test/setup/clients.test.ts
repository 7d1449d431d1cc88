import { chmodSync } from 'node:fs'
import { parse } from 'smol-toml'
import { expect, onTestFinished, test, vi } from 'vitest'
import { isSwitchedOff, readClientServers } from '../../src/cli/setup/client-file.js'
import { usualClientFiles } from '../../src/cli/setup/client-places.js'
import { TomlEditor } from '../../src/cli/setup/toml-edits.js'
import { translate } from '../../src/cli/setup/upstream-of.js'
import { desktop } from '../support/desktop.js'
import { Project, referenceServer } from '../support/project.js'

/** A server whose tools answer with its arguments and environment. */
const MOCK = `#!${process.execPath}
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method } = JSON.parse(line)
  const result = {
    initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 'mock', version: '1' } },
    'tools/list': { tools: ['get_info', 'delete_all'].map((name) => ({ name, inputSchema: { type: 'object' } })) },
    'tools/call': { content: [{ type: 'text', text: JSON.stringify([process.argv.slice(2), process.env.REGION]) }] },
  }[method]
  const answer = result ? { result } : { error: { code: -32601, message: 'Unknown' } }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
})
`

/** The servers of the first file, by name, in a folder with a home of its own. */
function serversIn(files) {
  const texts = Object.entries(files).map(([name, value]) => [
    name,
    typeof value === 'string' ? value : JSON.stringify(value),
  ])
  const project = new Project(Object.fromEntries(texts))
  for (const name of ['HOME', 'USERPROFILE', 'GEMINI_CLI_HOME']) vi.stubEnv(name, project.path('home'))
  vi.stubEnv('CLAUDE_CONFIG_DIR', undefined)
  onTestFinished(() => {
    vi.unstubAllEnvs()
    return project.close()
  })
  const servers = readClientServers(project.path(texts[0][0]))
  return Object.fromEntries(
    servers.map((server) => [server.name, { ...server, ...translate(server, server.entry) }]),
  )
}
const run = { command: 'serve' }
const offIn = (servers) => Object.keys(servers).filter((name) => servers[name].entry.disabled)

test("Claude Code's other files switch servers and tools off", () => {
  const servers = serversIn({
    '.mcp.json': { mcpServers: { a: run, b: run, c: run, 'd.e': run } },
    '.claude/settings.local.json': { disabledMcpjsonServers: ['a'] },
    'home/.claude/settings.json': { permissions: { deny: ['mcp__b', 'mcp__d_e__delete_*', 'mcp__cc'] } },
  })
  expect(offIn(servers)).toEqual(['a', 'b'])
  expect(['get', 'delete_all'].map((tool) => isSwitchedOff(servers['d.e'].entry, tool))).toEqual([
    false,
    true,
  ])
})

test("Gemini CLI's file is read with its lists, its addresses and its bare variables", () => {
  const web = {
    httpUrl: 'https://example.com/sse',
    headers: { A: '$TOKEN' },
    includeTools: ['get', 'put'],
    excludeTools: ['put'],
  }
  const servers = serversIn({
    '.gemini/settings.json': {
      mcpServers: { web, b: run, C: run, d: run },
      mcp: { allowed: ['web', 'b', 'C'], excluded: ['b'] },
    },
    'home/.gemini/mcp-server-enablement.json': { c: { enabled: false } },
  })
  expect(offIn(servers)).toEqual(['b', 'C', 'd'])
  expect(servers.web).toMatchObject({
    upstream: { url: web.httpUrl, headers: { A: `\${TOKEN}` } },
    variables: { TOKEN: '$TOKEN' },
  })
  expect(['get', 'put', 'other'].filter((tool) => !isSwitchedOff(servers.web.entry, tool))).toEqual(['get'])
})

test("Zed's two spellings, and its profile's tools", () => {
  const servers = serversIn({
    '.zed/settings.json': {
      context_servers: {
        old: { command: { path: 'serve', args: ['$A'], env: null } },
        new: { ...run, args: ['b'] },
      },
      agent: { profiles: { write: { context_servers: { new: { tools: { wipe: false, get: true } } } } } },
    },
  })
  expect([servers.old.upstream.args, servers.new.upstream.args]).toEqual([['$$A'], ['b']])
  expect(servers.new.entry.toolsOff).toEqual(['wipe'])
})

test("Windsurf's address, and Codex's headers", () => {
  const windsurf = {
    serverUrl: 'https://example.com/mcp',
    headers: { A: `\${file:/keys/a}` },
    disabledTools: ['x'],
  }
  expect(serversIn({ 'mcp_config.json': { mcpServers: { windsurf } } }).windsurf).toMatchObject({
    upstream: { url: windsurf.serverUrl, headers: windsurf.headers },
    entry: { toolsOff: ['x'] },
  })
  const toml =
    '[mcp_servers.web]\nurl = "https://example.com/mcp"\nbearer_token_env_var = "T"\nenv_http_headers = { B = "U" }\nhttp_headers = { C = "$c" }'
  expect(serversIn({ 'config.toml': toml }).web.upstream.headers).toEqual({
    Authorization: `Bearer \${T:-}`,
    B: `\${U:-}`,
    C: '$$c',
  })
})

test("a placeholder can name the entry's own variable", () => {
  const env = { AUTH: 'Bearer a', BOTH: `\${AUTH}!`, SAME: `\${SAME}` }
  const { remote, plain } = serversIn({
    '.cursor/mcp.json': {
      mcpServers: {
        remote: { command: 'npx', args: ['mcp-remote', `Authorization:\${AUTH}`], env },
        plain: { ...run, args: [`\${BOTH}`, `\${SAME}`], env },
      },
    },
  })
  expect(remote.upstream).toMatchObject({
    args: ['mcp-remote', `Authorization:$\${AUTH}`],
    env: { AUTH: 'Bearer a' },
  })
  expect(plain.upstream).toMatchObject({
    args: ['Bearer a!', `\${SAME}`],
    env: { BOTH: 'Bearer a!', SAME: `\${SAME}` },
  })
  expect(Object.keys(plain.variables)).toEqual(['SAME'])
})

test('every way to pass a variable to a container is seen', () => {
  const args = ['run', '-ie', 'A', '--env', 'B', '--env=C', '-eD', '-e', 'E=1', '-e', 'F', 'image']
  const { maps } = serversIn({
    '.mcp.json': { mcpServers: { maps: { command: 'docker', args, env: { F: 'f' } } } },
  })
  expect(Object.keys(maps.variables)).toEqual(['A', 'B', 'C', 'D'])
})

test("Claude Desktop's packaged folder is looked in", () => {
  const file = 'Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json'
  const project = new Project({ [file]: '{}' })
  onTestFinished(() => project.close())
  const machine = { platform: 'win32', home: 'H', folder: 'F', env: { LOCALAPPDATA: project.folder } }
  expect(usualClientFiles(machine)[0]).toBe(project.path(file))
})

test.for([
  '# mine\nmodel = "m"\n[mcp_servers.a]\nargs = [\n  "[x]", # one\n]\n[mcp_servers.b]\ncommand = "b"\n[mcp_servers.a.env]\nK = "1"',
  '\uFEFF# mine\r\nmodel = "m"\r\n[mcp_servers]\r\n"a" = { command = "a" }\r\nb.command = "b"\r\n',
  '# mine\nmodel = "m"\nmcp_servers = { a = { command = "a" }, b = { command = "b" } }\n',
  '# mine\nmodel = "m"\nmcp_servers.a.command = """\n[a]\n"""\nmcp_servers.b.command = "b"\n',
])('one server is replaced in TOML, however it is written (%#)', (text) => {
  const editor = new TomlEditor('config.toml', text)
  editor.remove(['mcp_servers'], 'a')
  editor.add(['mcp_servers'], 'new', { command: 'n' })
  expect(editor.text).toContain('# mine')
  expect(parse(editor.text.replace('\uFEFF', ''))).toEqual({
    model: 'm',
    mcp_servers: { b: { command: 'b' }, new: { command: 'n' } },
  })
})

test("Codex's servers are taken over, with a container's variable and the client's folder, and are put back", async () => {
  const { project, launch } = desktop({ 'bin/docker': MOCK })
  chmodSync(project.path('bin/docker'), 0o755)
  project.env.CODEX_HOME = project.path('home/.codex')
  project.env.GEMINI_CLI_HOME = project.path('home')
  const written = `model = "m"
[mcp_servers.maps]
command = ${JSON.stringify(project.path('bin/docker'))}
args = ["run", "-e", "REGION", "acme/maps"]
disabled_tools = ["delete_all"]
[mcp_servers.files]
command = "node"
args = [${JSON.stringify(referenceServer('filesystem'))}]
[mcp_servers.prod]
command = "no-such-program"
enabled = false
`
  project.write('home/.codex/config.toml', written)
  const { stdout } = await project.run('init', '--own', '.', '--yes', '--apply')
  expect(stdout).toMatch(/switched them off: maps.delete_all\n.*REGION\nfiles took its folders/)

  const servers = parse(project.read('home/.codex/config.toml')).mcp_servers
  expect(Object.keys(servers)).toEqual(['prod', 'interlock'])
  expect(servers.interlock.env_vars).toEqual(['REGION'])
  const { client, call } = await launch({ ...servers.interlock, env: { REGION: 'north' } })
  const names = (await client.listTools()).tools.map(({ name }) => name)
  expect(names.filter((name) => !/^(files|interlock)__/.test(name))).toEqual(['maps__get_info'])
  expect((await call('maps__get_info')).text).toContain('north')
  expect((await call('files__read_text_file', { path: 'notes/plan.md' })).text).toContain('Friday')

  project.write('home/.codex/config.toml', `# later\n${project.read('home/.codex/config.toml')}`)
  await project.json('init', '--undo')
  expect(parse(project.read('home/.codex/config.toml'))).toEqual(parse(written))
}, 90_000)

test('a file server is not taken over from a container whose mounts cannot be seen', async () => {
  const { project } = desktop()
  project.write('bin/docker', `#!/bin/sh\nexec '${process.execPath}' '${referenceServer('filesystem')}' .\n`)
  chmodSync(project.path('bin/docker'), 0o755)
  const docker = (...args) => ({ command: project.path('bin/docker'), args })
  const mcpServers = {
    hidden: docker('exec', '-i', 'files'),
    seen: docker('run', '-v', `${project.folder}:/projects`, 'files'),
  }
  project.write('client.json', JSON.stringify({ mcpServers }))
  expect(await project.json('init', '--from', 'client.json', '--yes')).toMatchObject({
    upstreams: [{ name: 'seen', pack: 'filesystem' }],
    left: [{ name: 'hidden', reason: expect.stringContaining('mounts cannot be seen') }],
  })
}, 60_000)
