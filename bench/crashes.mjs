// Kills a real server under load, again and again, and audits what got through. See docs/reference/measurements.md.
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { createViteServer } from 'vitest/node'

const LOADS = { calls: 'branch.mjs', models: 'shop.ts', edge: 'workshop.ts' }
const { values } = parseArgs({
  options: {
    route: { type: 'string' },
    rounds: { type: 'string', default: '200' },
    minutes: { type: 'string', default: 'Infinity' },
  },
})
const routes = values.route ? [values.route] : Object.keys(LOADS)
if (!Object.hasOwn(LOADS, routes[0])) throw new Error(`--route is one of ${Object.keys(LOADS).join(', ')}.`)

// The loads use the tests' TypeScript, which Node 20 cannot run by itself.
const root = fileURLToPath(new URL('..', import.meta.url))
const vite = await createViteServer({
  root,
  configFile: false,
  server: { middlewareMode: true, ws: false, watch: null },
})
for (const route of routes) {
  const { crashRounds } = await vite.ssrLoadModule(`/test/crashes/${LOADS[route]}`)
  const deadline = Date.now() + (Number(values.minutes) * 60_000) / routes.length
  const result = await crashRounds(Number(values.rounds), () => Date.now() > deadline)
  console.log(JSON.stringify({ route, ...result }))
  if (Object.values(result.broken).flat().length > 0) process.exitCode = 1
}
await vite.close()
