import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.js'
import { Permit } from '../../src/catalogue/permit.js'
import { Project, ROOT } from '../support/project.js'
import { Stage } from '../support/stage.js'

function lint(source) {
  const tree = new Project({ 'src/server/planted.ts': source })
  onTestFinished(() => tree.close())
  const script = join(ROOT, 'scripts/check-imports.mjs')
  return spawnSync(process.execPath, [script, tree.path('src')], { encoding: 'utf8' })
}

test('a route that uses the door passes the lint', () => {
  expect(lint("import type { Door } from '../monitor/door.js'\n").status).toBe(0)
})

test.each([
  [
    'opens a transaction',
    'export const plant = (read: any) => read.store.transact(() => {})',
    'may not open',
  ],
  ['takes the parts', "import type { Parts } from '../monitor/parts.js'", 'may import only monitor/door.js'],
  ['opens the store', "import { SqliteStore } from '../store/sqlite/sqlite-store.js'", 'only the runtime'],
  ['makes a permit', "import { Permit } from '../catalogue/permit.js'", 'only the path makes a permit'],
  ['connects to an upstream', "const kinds = await import('../upstreams/kinds.js')", 'only with a permit'],
])('a route that %s fails the lint', (_, source, why) => {
  expect(lint(source)).toMatchObject({ status: 1, stderr: expect.stringContaining(why) })
})

test('an upstream is called once for a permit, and never for a look-alike', async () => {
  const stage = await Stage.open({ policy: { tools: { 'docs.read': { does: 'read' } } } })
  const call = (permit) => stage.parts.catalogue.call(permit, { cancellation: new Cancellation() })
  const who = { tenant: 'default', principal: 'person' }
  const permit = new Permit('docs.read', {}, who)
  await call(permit)
  await expect(call(permit)).rejects.toThrow('has been used')
  await expect(call({ tool: 'docs.read', args: {}, who })).rejects.toThrow(TypeError)
  expect(stage.received).toHaveLength(1)
})
