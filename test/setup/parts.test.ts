import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { isInterlock, readClientServers } from '../../src/cli/setup/client-file.js'
import { usualClientFiles } from '../../src/cli/setup/client-places.js'
import { checkNode } from '../../src/cli/setup/doctor/machine.js'
import { JsonEditor } from '../../src/cli/setup/json-edits.js'
import { packFor } from '../../src/cli/setup/known-servers.js'
import { policyText } from '../../src/cli/setup/policy-text.js'
import { bridgeEntry } from '../../src/cli/setup/switch-over.js'
import { translate, upstreamNameFor } from '../../src/cli/setup/upstream-of.js'
import { deploymentFormat } from '../../src/deployment/format.js'
import { draftPolicy } from '../../src/drafts/draft.js'
import { loadPolicy, packNames } from '../../src/runtime/policy-files.js'
import { needsTestData } from '../support/needs.js'
import { Project } from '../support/project.js'

function projectWith(files) {
  const project = new Project(files)
  onTestFinished(() => project.close())
  return project
}

const toolOf = (name, properties, annotations) => ({
  name,
  inputSchema: { type: 'object', properties },
  annotations,
})
const text = { type: 'string' }

test("VS Code's placeholders and envFile become the deployment's own", () => {
  const args = [`\${workspaceFolder}/src`, 'costs $5', `\${env:REGION}`]
  const entry = { command: './bin/serve', args, envFile: '.env', env: { KEY: `\${input:api-key}`, PORT: 80 } }
  const project = projectWith({
    '.vscode/mcp.json': JSON.stringify({ servers: { entry } }),
    '.env': 'PASS="a$b"\r\nPORT=1\r\n',
  })
  const [server] = readClientServers(project.path('.vscode/mcp.json'))
  expect(translate(server, server.entry)).toMatchObject({
    upstream: {
      command: project.path('bin/serve'),
      args: [`${project.folder}/src`, 'costs $$5', `\${REGION}`],
      cwd: project.folder,
      env: { PASS: 'a$$b', PORT: '80', KEY: `\${INPUT_API_KEY}`, PATH: expect.any(String) },
    },
    variables: { REGION: `\${env:REGION}`, INPUT_API_KEY: `\${input:api-key}` },
  })
})

test('Claude Desktop fills in nothing, and Claude Code keeps its defaults', () => {
  const entry = { url: 'https://example.com/mcp', headers: { A: `\${X:-y}` }, args: [] }
  const headersIn = (file) => translate({ file, workspace: '/' }, entry).upstream.headers
  expect(headersIn('claude_desktop_config.json')).toEqual({ A: `$\${X:-y}` })
  expect(headersIn('.mcp.json')).toEqual(entry.headers)
})

test('any name becomes a valid upstream name that is not taken', () => {
  const names = fc.oneof(
    fc.string({ unit: 'grapheme', maxLength: 60 }),
    fc.constantFrom('interlock', 'a__b', '__proto__', 'a_'),
  )
  const holds = (written) => {
    const first = upstreamNameFor(written, new Set())
    const upstreams = {
      [first]: { local: true },
      [upstreamNameFor(written, new Set([first]))]: { local: true },
    }
    expect(Object.keys(deploymentFormat.parse({ upstreams }).upstreams)).toHaveLength(2)
  }
  fc.assert(fc.property(names, holds), { seed: 1 })
})

test('Interlock knows its own entry', () => {
  expect(isInterlock({ command: 'npx', args: ['agent-interlock', 'connect', '--agent', 'a'] })).toBe(true)
  expect(isInterlock(bridgeEntry('/etc/interlock.yaml'))).toBe(true)
  expect(isInterlock({ command: 'npx', args: ['server-filesystem', '/code/interlock'] })).toBe(false)
})

test.each([
  ['darwin', join('H', 'Library', 'Application Support')],
  ['win32', join('H', 'AppData', 'Roaming')],
  ['linux', join('H', '.config')],
])('on %s, settings are looked for in %s', (platform, settings) => {
  expect(usualClientFiles({ platform, home: 'H', folder: 'F', env: {} })).toEqual(
    expect.arrayContaining([
      join(settings, 'Claude', 'claude_desktop_config.json'),
      join(settings, 'Code', 'User', 'mcp.json'),
    ]),
  )
})

test('removing and adding members leaves strict JSON strict', () => {
  const members = fc.dictionary(fc.constantFrom('a', 'b', 'c', 'd'), fc.constantFrom(1, ',', { x: [] }))
  const holds = (servers, removed, indent) => {
    const editor = new JsonEditor('f', JSON.stringify({ servers, z: 1 }, null, indent))
    for (const name of removed) editor.remove(['servers'], name)
    editor.add(['servers'], 'new', { y: 2 })
    const kept = Object.entries(servers).filter(([name]) => !removed.includes(name))
    expect(JSON.parse(editor.text)).toEqual({ servers: { new: { y: 2 }, ...Object.fromEntries(kept) }, z: 1 })
  }
  fc.assert(
    fc.property(members, fc.shuffledSubarray(['a', 'b', 'c', 'd']), fc.constantFrom(0, 2, '\t'), holds),
    { seed: 1 },
  )
})

test('comments around a removed member stay', () => {
  const editor = new JsonEditor(
    'f',
    '{"s": {\n  "a": 1, // one\n  "b": 2 /* , */ ,\n  // three\n  "c": 3\n}}',
  )
  for (const name of ['b', 'c']) editor.remove(['s'], name)
  expect(editor.text.replace(/\s+/g, ' ')).toBe('{"s": { "a": 1 // one /* , */ // three }}')
})

test("a tool that only shares a known tool's name gets no pack", () => {
  expect(packFor([toolOf('fetch', { id: text })])).toBeUndefined()
  expect(packFor([toolOf('fetch', { url: text, max_length: {} })])).toEqual({
    pack: 'fetch',
    covered: ['fetch'],
  })
})

test.for(['filesystem', 'github', 'memory', 'playwright'])(
  '%s is recognised, and its tools could be drafted',
  (pack, context) => {
    const listed = JSON.parse(readFileSync(needsTestData(context, `mcp-tools/${pack}.json`), 'utf8'))
    const tools = listed.tools ?? listed
    expect(packFor(tools)?.pack).toBe(pack)

    const definitions = new Map(tools.map((tool) => [`x.${tool.name}`, tool]))
    const drafts = draftPolicy(definitions)
    const project = projectWith({ 'policy.yaml': policyText({ approver: 'ana', packs: {}, drafts }) })
    expect(loadPolicy(project.path('policy.yaml'), { tools: definitions }).contracts.size).toBe(tools.length)
  },
)

test('with every pack at once, the one approver may decide every hold', () => {
  const packs = Object.fromEntries(packNames().map((pack) => [pack, { pack }]))
  const project = projectWith({
    'policy.yaml': policyText({ approver: 'ana', packs, projectCommands: ['npm test'] }),
  })
  expect([...loadPolicy(project.path('policy.yaml')).approvers.keys()]).toEqual(['ana'])
})

test('Node is compared by number', () => {
  expect(['20.9.0', '20.19.0', '100.0.0'].map((version) => checkNode(version).status)).toEqual([
    'fail',
    'ok',
    'ok',
  ])
})
