import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { systemClock } from '../../monitor/clock.js'
import { httpServer } from '../../upstreams/testing/harness.js'
import { dispatcher } from '../dispatch.js'
import { Elsewhere } from './elsewhere.js'
import { Peers } from './peers.js'

/** The address of a node that passes every request to another, where `handle` answers it. */
async function passingTo(handle) {
  const listeners = {}
  const nodes = async () => ['near', 'far'].map((id) => ({ id, isAlive: true }))
  const post = async (to, letter) => void setImmediate(listeners[to], letter)
  const start = async (node, route) => {
    const { spec } = await httpServer((request, response) => dispatch(request, response))
    const fleet = {
      node,
      nodes,
      post,
      onLetter: (listener) => Object.assign(listeners, { [node]: listener }),
    }
    const peers = new Peers(fleet, { digestSecret: 'secret', ledger: { clock: systemClock } }, spec.url)
    const dispatch = dispatcher({ unguarded: [], routes: [{ path: '/', handle: route }], guard() {}, peers })
    onTestFinished(() => peers.close())
    return spec.url
  }
  await start('far', handle)
  return start('near', () => Promise.reject(new Elsewhere('far')))
}

test("a stream is passed back as it comes, and the caller's going is passed on", async () => {
  let closed
  const url = await passingTo((_, response) => {
    closed = once(response, 'close')
    response.writeHead(201, { 'set-cookie': ['a=1', 'b=2'] }).write('first')
  })
  const answer = await fetch(url)
  expect([answer.status, ...answer.headers.getSetCookie()]).toEqual([201, 'a=1', 'b=2'])
  const reader = answer.body.getReader()
  expect(Buffer.from((await reader.read()).value).toString()).toBe('first')
  await reader.cancel()
  await closed
})

test('an answer that fails or is cut short is never passed off as whole', async () => {
  const url = await passingTo((request, response) =>
    request.url.endsWith('?half') ? response.write('half', () => response.destroy()) : response.destroy(),
  )
  expect((await fetch(url)).status).toBe(503)
  await expect(fetch(`${url}?half`).then((answer) => answer.text())).rejects.toThrow()
})

test('a request is passed on once', async () => {
  const url = await passingTo(() => Promise.reject(new Elsewhere('near')))
  expect((await fetch(url)).status).toBe(404)
})
