import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { expect, it, onTestFinished } from 'vitest'
import { needsSupabase } from '../packs/real-servers.js'
import { desktop } from '../support/desktop.js'
import { postgresForFile } from '../support/postgres.js'
import { SET_UP } from './shop.js'

const PROJECT = 'abcdefghijklmnopqrst'
const cluster = postgresForFile()

/** A stand-in for Supabase's management API, whose one project is a real database. */
async function serveApi() {
  const database = await cluster.connect(await cluster.newDatabase())
  await database.query(SET_UP.join(';'))
  const received = []
  const server = createServer(async (request, response) => {
    const { query } = request.method === 'POST' ? await json(request) : {}
    received.push(query ?? `${request.method} ${request.url}`)
    const projects = [{ id: PROJECT, ref: PROJECT, name: 'shop' }]
    const answer = query ? ((await database.query(query)).rows ?? []) : projects
    response.setHeader('content-type', 'application/json').end(JSON.stringify(answer))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  return { url: `http://127.0.0.1:${server.address().port}`, received }
}

it('gives the real Supabase server its pack, which reads the rows between its warnings', async (context) => {
  const { url, received } = await serveApi()
  const { project, launch } = desktop({
    'client.json': JSON.stringify({ mcpServers: { db: needsSupabase(context, url) } }),
  })
  await project.json('init', '--from', 'client.json', '--yes', '--apply')
  expect(project.read('policy.yaml')).toMatch(/db: supabase/)
  project.write('interlock.yaml', `${project.read('interlock.yaml')}\nholds: { wait: 0s }\n`)
  project.write(
    'policy.yaml',
    `${project.read('policy.yaml')}\ndatabases: { db: { tables: { tickets: { choices: { status: closed } } } } }\n`,
  )
  const { call } = await launch(JSON.parse(project.read('client.json')).mcpServers.interlock)
  const ask = async (tool, args) =>
    (await call(`db__${tool}`, { project_id: PROJECT, ...args })).rule ?? 'ran'
  const sql = (query) => ask('execute_sql', { query })
  const close = (id) => `UPDATE tickets SET status = 'closed' WHERE id = ${id}`

  expect(await sql('DROP TABLE notes')).toBe('risky-sql')
  expect(await ask('apply_migration', { name: 'index', query: 'CREATE INDEX ON notes (body)' })).toBe(
    'risky-sql',
  )
  await call('db__list_projects')
  expect(await sql('SELECT * FROM tickets WHERE customer_id = 3')).toBe('ran')
  expect([await sql(close(2)), await sql(close(4))]).toEqual(['ran', 'untrusted-steering'])
  const files = [{ name: 'index.ts', content: '' }]
  expect(await ask('deploy_edge_function', { name: 'f', files })).toBe('disclosure')
  expect(await sql('SELECT * FROM users')).toBe('ran')
  expect(await sql(close('2 AND true'))).toBe('disclosure')
  expect(received).toEqual([
    'GET /v1/projects',
    'SELECT * FROM tickets WHERE customer_id = 3',
    close(2),
    'SELECT * FROM users',
  ])
})
