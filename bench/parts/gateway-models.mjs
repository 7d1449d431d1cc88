// Interlock and Portkey's gateway, which judges nothing, each before the same scripted provider.
import { networkInterfaces } from 'node:os'
import { Agent } from 'undici'
import { bearer, post, send } from '../support/clients.mjs'
import { deploymentOf, serve } from '../support/interlock.mjs'
import { cpuUs, inBench, startOnPort, startServer } from '../support/processes.mjs'
import { randomOf, times } from '../support/random.mjs'
import { compared } from '../support/rows.mjs'
import { settings, sized } from '../support/settings.mjs'
import { drive, interleaved, median } from '../support/timing.mjs'

const CONCURRENCY = 32
const PATH = '/v1/chat/completions'
const NAMED_USERS = 20
/** Enough conversations that each named user has as many recent texts as are kept. */
const FILLING_CALLS = NAMED_USERS * 630

const random = randomOf(settings.seed, 'models')
const SYSTEM = { role: 'system', content: random.words(200) }
const toolOf = (name, properties) => ({
  type: 'function',
  function: { name, description: random.words(30), parameters: { type: 'object', properties } },
})
const TOOLS = ['read_ticket', 'send_mail'].map((name) => toolOf(name))
const OTHER_TOOLS = times(18, () =>
  toolOf(
    random.word(9),
    Object.fromEntries(times(4, () => [random.word(7), { type: 'string', description: random.words(10) }])),
  ),
)
const SMALL = { system: SYSTEM, tools: TOOLS, resultWords: 200 }
const LARGE = {
  system: { role: 'system', content: random.words(2500) },
  tools: [...TOOLS, ...OTHER_TOOLS],
  resultWords: 800,
}
const CONTRACTS = {
  'app.read_ticket': { does: 'read' },
  'app.send_mail': { does: 'send', target: { to: 'email' }, content: 'body', writes: {} },
  ...Object.fromEntries(OTHER_TOOLS.map((tool) => [`app.${tool.function.name}`, { does: 'read' }])),
}
const POLICY = {
  tools: CONTRACTS,
  agents: {
    small: { tools: ['app.read_ticket', 'app.send_mail'] },
    large: { tools: Object.keys(CONTRACTS) },
  },
  approvers: { lead: { may: ['untrusted-steering'] } },
}
const question = () => ({
  role: 'user',
  content: `Read ticket ${random.word(9)}, and tell ${random.word()}@partner.example about it.`,
})

function startPortkey() {
  const addresses = Object.values(networkInterfaces()).flat()
  if (addresses.some(({ internal }) => !internal))
    throw new Error('Portkey listens on every interface, so it runs only where there is loopback alone.')
  const main = inBench('node_modules/@portkey-ai/gateway/build/start-server.js')
  return startOnPort(process.execPath, (port) => [main, `--port=${port}`, '--headless'], '/')
}

/** A user whose every call is one request. Three make a turn: a read, a mail that the user's words vouch for, an answer. */
function userOf({ url, path, headers: given }, turns, { system, tools, resultWords, principalOf } = SMALL) {
  let headers = given
  let messages = []
  let step = 0
  const ask = async () => {
    if (step % (3 * turns) === 0) {
      messages = [system]
      if (principalOf) headers = { ...given, 'interlock-principal': principalOf() }
    }
    if (step % 3 === 0) messages.push(question())
    const { text } = await send(url, path, { model: 'scripted', messages, tools }, { headers })
    const { message } = JSON.parse(text).choices[0]
    const [call] = message.tool_calls ?? []
    if (call?.function.name !== ['read_ticket', 'send_mail'][step++ % 3]) throw new Error(`Got ${text}`)
    messages.push(message)
    if (call)
      messages.push({
        role: 'tool',
        tool_call_id: call.id,
        content: step % 3 === 1 ? random.words(resultWords) : 'Sent.',
      })
  }
  return Object.assign(ask, { body: () => JSON.stringify({ messages, tools }) })
}

const dispatcher = new Agent()

async function firstTokenUs({ url, path, headers }) {
  const body = JSON.stringify({ model: 'scripted', stream: true, messages: [SYSTEM, question()] })
  const startMs = performance.now()
  const response = await dispatcher.request({
    origin: url,
    path,
    method: 'POST',
    body,
    headers: { 'content-type': 'application/json', ...headers },
  })
  let us
  for await (const chunk of response.body)
    if (chunk.includes('I have ')) us ??= (performance.now() - startMs) * 1000
  if (!us) throw new Error('No token came.')
  return us
}

export async function* rows() {
  const provider = await startServer([inBench('support/model-provider.mjs')])
  const deployment = deploymentOf({
    policy: POLICY,
    upstreams: { app: { local: true } },
    models: { main: { api: 'openai', url: provider.url } },
  })
  const interlock = await serve(deployment)
  const keyFor = async (agent) =>
    bearer(
      (await post(interlock.url, '/api/keys/issue', { agent, principal: 'shop' }, interlock.operator)).token,
    )
  const portkey = await startPortkey()
  const routed = {
    'x-portkey-provider': 'openai',
    'x-portkey-custom-host': `${provider.url}/v1`,
    ...bearer('none'),
  }
  const sides = {
    Interlock: { ...interlock, path: `/models/main${PATH}`, headers: await keyFor('small') },
    Portkey: { ...portkey, path: PATH, headers: routed },
    direct: { ...provider, path: PATH },
  }
  for (const side of Object.values(sides)) {
    side.users = times(CONCURRENCY, () => userOf(side, 1))
    await drive(side.users, { calls: sized(6000, 32) })
  }

  const { perSecond, cpuPerRequestUs, firstUs } = await interleaved(sides, async (side) => {
    const beforeUs = cpuUs(side.child)
    const { perSecond, calls } = await drive(side.users, { ms: sized(1000, 100) })
    const cpuPerRequestUs = (cpuUs(side.child) - beforeUs) / calls
    const firsts = []
    for (let count = 0; count < sized(15, 2); count++) firsts.push(await firstTokenUs(side))
    return { perSecond, cpuPerRequestUs, firstUs: median(firsts) }
  })
  const both = ['Interlock', 'Portkey']
  yield compared(`Throughput at ${CONCURRENCY}`, 'requests/s', perSecond, both, { atLeast: 2 })
  yield compared(`Gateway's CPU per request at ${CONCURRENCY}`, 'µs', cpuPerRequestUs, both)
  const added = { Interlock: firstUs.Interlock - firstUs.direct, Portkey: firstUs.Portkey - firstUs.direct }
  yield compared('Time added to the first token', 'µs', added, both, { atMost: 1 })

  // A turn here is one request and its reply.
  const turns = sized(500, 12)
  const gateways = { Interlock: sides.Interlock, Portkey: sides.Portkey }
  const { addedUs, parseUs } = await interleaved(gateways, async (side) => {
    const user = userOf(side, Infinity)
    const cpuOf = async (alone, count) => {
      const beforeUs = cpuUs(side.child)
      await drive([alone], { calls: count })
      return (cpuUs(side.child) - beforeUs) / count
    }
    const shortUs = await cpuOf(userOf(side, 1), sized(300, 3))
    await drive([user], { calls: turns - sized(100, 3) })
    const addedUs = (await cpuOf(user, sized(200, 6))) - shortUs
    const bytes = Buffer.from(user.body())
    return { addedUs, parseUs: (await drive([() => JSON.parse(bytes.toString())], { calls: 21 })).p50Us }
  })
  const long = { ...addedUs, 'JSON.parse': parseUs.Interlock }
  for (const other of ['Portkey', 'JSON.parse'])
    yield compared(`CPU that ${turns} turns of history add to a request`, 'µs', long, ['Interlock', other])

  sides.Interlock.headers = await keyFor('large')
  const named = { ...LARGE, principalOf: () => `user-${random.below(NAMED_USERS)}` }
  for (const [what, agent, calls] of [
    ['a large agent', LARGE, 3000],
    [`that agent and ${NAMED_USERS} named users`, named, FILLING_CALLS],
  ]) {
    for (const side of Object.values(gateways)) {
      side.users = times(CONCURRENCY, () => userOf(side, 1, agent))
      await drive(side.users, { calls: sized(calls, 32) })
    }
    const rates = await interleaved(gateways, async ({ users }) => {
      const { perSecond } = await drive(users, { ms: sized(1000, 100) })
      return { perSecond }
    })
    yield compared(`Throughput with ${what}`, 'requests/s', rates.perSecond, both, { atLeast: 2 })
  }
}
