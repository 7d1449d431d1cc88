import { expect, it } from 'vitest'
import { MODERN_META, modernHeaders, request, startGateway } from './testing/gateway.js'

const listenWith = ({ post }, notifications) =>
  post(
    request('subscriptions/listen', { notifications, _meta: MODERN_META }),
    modernHeaders('subscriptions/listen'),
  )
const get = ({ url }, signal = undefined) =>
  fetch(url, { signal, headers: { authorization: 'Bearer a', accept: 'text/event-stream' } })

async function kindsIn(response) {
  const lines = (await response.text()).split('\n').filter((line) => line.startsWith('data:'))
  return lines.map((line) => JSON.parse(line.slice(5)).method?.split('/').at(-1) ?? 'result')
}

it('sends only what was asked for, and ends gracefully on closing', async () => {
  const gateway = await startGateway()
  const tools = await listenWith(gateway, { toolsListChanged: true })
  const prompts = await listenWith(gateway, { promptsListChanged: true })
  gateway.backend.changeTools()
  gateway.endpoint.close()
  expect(await kindsIn(tools)).toEqual(['acknowledged', 'list_changed', 'result'])
  expect(await kindsIn(prompts)).toEqual(['acknowledged', 'result'])
  expect(gateway.backend.listeners.size).toBe(0)
})

it('ends streams when the token expires', async () => {
  const gateway = await startGateway()
  gateway.backend.expiresAt = Date.now() + 50
  expect(await kindsIn(await listenWith(gateway, {}))).toEqual(['acknowledged', 'result'])
  expect(await kindsIn(await get(gateway))).toEqual([])
})

it('bounds the streams of one key, and frees those whose client left', async () => {
  const gateway = await startGateway()
  const controller = new AbortController()
  const streams = await Promise.all(Array.from({ length: 64 }, () => get(gateway, controller.signal)))
  expect((await get(gateway)).status).toBe(429)
  expect(streams.every(({ ok }) => ok)).toBe(true)
  controller.abort()
  await expect.poll(async () => (await get(gateway)).status, { timeout: 15_000 }).toBe(200)
})
