import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { expect, it, onTestFinished } from 'vitest'
import { Project, scriptedServer } from '../support/project.js'

const inputSchema = { type: 'object' }
const TOOLS = [
  { name: 'sound', inputSchema, outputSchema: { type: 'object', properties: { id: { type: 'string' } } } },
  { name: 'typeless', inputSchema: { $schema: 'http://json-schema.org/draft-07/schema#' } },
  { name: 'loose', inputSchema: { type: 'object', properties: { a: true, b: 'string' }, required: true } },
  {
    name: 'nulls',
    inputSchema,
    description: null,
    title: 1,
    annotations: { readOnlyHint: 'yes' },
    icons: [{}],
  },
  {
    name: 'output',
    inputSchema,
    outputSchema: { type: 'object', properties: { a: { $ref: '#/$defs/gone' } } },
  },
]

it('lists malformed tools to both official clients, mended, and has doctor name them', async () => {
  const names = TOOLS.map(({ name }) => `odd.${name}`)
  const project = new Project({
    'odd.json': JSON.stringify([...TOOLS, { name: 'shapeless' }]),
    'interlock.yaml': { upstreams: { odd: scriptedServer('odd') } },
    'policy.yaml': {
      tools: Object.fromEntries(names.map((name) => [name, { does: 'read' }])),
      agents: { reader: { tools: names } },
    },
  })
  onTestFinished(() => project.close())
  const { client, token, call } = await (await project.serve()).agent('reader')
  const older = new Client({ name: 'test', version: '1.0.0' })
  const requestInit = { headers: { authorization: `Bearer ${token}` } }
  await older.connect(new StreamableHTTPClientTransport(new URL(`${project.url}/mcp`), { requestInit }))
  onTestFinished(() => older.close())

  for (const each of [client, older]) {
    const { tools } = await each.listTools()
    expect(tools.filter(({ name }) => name.startsWith('odd__'))).toHaveLength(TOOLS.length)
    expect(tools.find(({ name }) => name === 'odd__sound')).toEqual({ ...TOOLS[0], name: 'odd__sound' })
  }
  await call('odd__typeless')
  await call('odd__loose', { a: 1 })
  expect(project.received().map(({ tool }) => tool)).toEqual(['typeless', 'loose'])

  const { stdout } = await project.run('doctor')
  for (const name of [
    'odd.typeless has a malformed inputSchema',
    'odd.loose',
    'odd.nulls',
    'odd.output',
    '"shapeless"',
  ])
    expect(stdout).toContain(name)
  expect(stdout).not.toContain('odd.sound')
})
