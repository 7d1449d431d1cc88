// The HTTP API and the SDK beside MCP, on one server, with results of a usual size and of ten times that.
import { connectTask } from '../../dist/sdk/index.js'
import { bearer, post } from '../support/clients.mjs'
import { agentsOf, deploymentOf, serve, startEcho } from '../support/interlock.mjs'
import { compared } from '../support/rows.mjs'
import { sized } from '../support/settings.mjs'
import { drive, interleaved } from '../support/timing.mjs'

export async function* rows() {
  const { url, open, connect } = await serve(
    deploymentOf({ upstreams: { echo: (await startEcho()).upstream } }),
  )
  const routes = {
    MCP: connect,
    async 'HTTP API'() {
      const headers = bearer(await open())
      return async (name, args) =>
        (await post(url, '/calls/run', { tool: `echo.${name}`, args }, headers)).result
    },
    async SDK() {
      const task = connectTask({ url, token: await open() })
      return async (name, args) => (await task.call(`echo.${name}`, args)).result
    },
  }
  for (const kilobytes of [1, 10]) {
    const sides = {}
    for (const [route, connectOne] of Object.entries(routes)) {
      // The routes share a server, which would take the same send by another route for a repeat.
      sides[route] = await agentsOf(sized(32, 2), connectOne, {
        bytes: kilobytes * 1000,
        purpose: `${route} ${kilobytes}`,
      })
      await drive(sides[route], { ms: sized(700, 20) })
    }
    const trial = async (agents) => ({
      perSecond: (await drive(agents, { ms: sized(350, 20) })).perSecond,
      p50Us: (await drive(agents.slice(0, 1), { ms: sized(150, 20) })).p50Us,
    })
    const { perSecond, p50Us } = await interleaved(sides, trial, 3)
    for (const route of ['HTTP API', 'SDK']) {
      yield compared(`${route}, ${kilobytes} KB results: p50 at 1`, 'µs', p50Us, [route, 'MCP'])
      yield compared(`${route}, ${kilobytes} KB results: throughput at 32`, 'calls/s', perSecond, [
        route,
        'MCP',
      ])
    }
  }
}
