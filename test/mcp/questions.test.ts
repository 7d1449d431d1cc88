import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { MAIN, withVerdict } from '../support/project.js'
import { fixtureOverStdio, MODERN, modernRequest, projectWith, READ } from './support.js'

const ERAS = ['legacy', 'modern']
const CAPABILITIES = { elicitation: {}, sampling: {}, roots: {} }
const TWO_ROUNDS = 'test_input_required_result_multi_round'
const TRUSTED = { does: 'read', returns: { trusted: 'all' } }
const CONTRACTS = {
  confirm: READ,
  [TWO_ROUNDS]: READ,
  test_sampling: READ,
  test_input_required_result_list_roots: READ,
  in_region: READ,
  test_elicitation: TRUSTED,
  test_tool_with_progress: TRUSTED,
  test_tool_with_logging: TRUSTED,
  test_error_handling: TRUSTED,
  count: { does: 'read', returns: { labels: 'secret' } },
  echo: { does: 'send', target: { to: 'email' } },
}
let project

beforeAll(async () => {
  const upstreams = {
    legacy: fixtureOverStdio('legacy', 'legacy', { mayAsk: ['elicitation', 'sampling'] }),
    modern: fixtureOverStdio('modern', 'modern', { mayAsk: ['elicitation', 'sampling'] }),
    strict: fixtureOverStdio('strict', 'legacy', { mayAsk: 'choices' }),
    plain: fixtureOverStdio('plain', 'legacy'),
  }
  const contracts = Object.keys(upstreams).flatMap((upstream) =>
    Object.entries(CONTRACTS).map(([tool, contract]) => [`${upstream}.${tool}`, contract]),
  )
  const policy = { organisation: { domains: ['example.com'] }, labels: { secret: { audience: 'internal' } } }
  project = await projectWith(upstreams, Object.fromEntries(contracts), policy).serve()
})
afterAll(() => project.close())

const newTask = () => project.api('tasks/open', { agent: 'all', principal: 'ana' })

function answering(client, content) {
  const asked = []
  const answer = (method, result) =>
    client.setRequestHandler(method, () => {
      asked.push(method)
      return result
    })
  answer('elicitation/create', { action: 'accept', content })
  answer('sampling/createMessage', {
    role: 'assistant',
    model: 'm',
    content: { type: 'text', text: 'Sampled.' },
  })
  answer('roots/list', { roots: [{ uri: 'file:///' }] })
  const call = (name, args = {}, options = {}) =>
    client
      .callTool({ name, arguments: args, _meta: options._meta }, options)
      .then(withVerdict, ({ message }) => ({ message }))
  return { client, asked, call }
}

describe.each([
  ['legacy', {}],
  ['modern', MODERN],
])('a %s client', (era, eraOptions) => {
  const options = { ...eraOptions, capabilities: CAPABILITIES }
  async function open(content = { name: 'Ana', color: 'red', ok: true }) {
    const task = await newTask()
    return { ...task, ...answering(await project.connect(task.token, options), content) }
  }

  test.each(ERAS)(
    'answers a %s upstream twice in one call, with only the fields asked for',
    async (upstream) => {
      const { call, request } = await open()
      expect(JSON.parse((await call(`${upstream}__${TWO_ROUNDS}`)).text)).toEqual([
        { step1: { action: 'accept', content: { name: 'Ana' } } },
        { step2: { action: 'accept', content: { color: 'red' } } },
      ])
      const receipts = await project.api('receipts/list', { request })
      expect(receipts.filter(({ kind }) => kind === 'decision')).toHaveLength(1)
      expect(receipts.filter(({ kind }) => kind === 'message')).toHaveLength(4)
      expect((await call(`${upstream}__test_sampling`)).text).toContain('Sampled.')
    },
  )

  test('is asked, and sends parameter headers, through the stdio bridge', async () => {
    const client = new Client({ name: 'desktop', version: '1' }, options)
    const { call } = answering(client, { ok: true })
    const args = [MAIN, 'connect', '--agent', 'all']
    await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd: project.folder }))
    onTestFinished(() => client.close())
    expect((await call('strict__confirm')).text).toContain('"ok":true')
    expect((await call('modern__in_region', { region: 'é' })).text).toBe('{"region":"é"}')
  })

  test('is asked nothing that the upstream may not ask', async () => {
    const { call, asked } = await open()
    for (const [tool, reason] of [
      ['plain__confirm', 'does not list "choices"'],
      ['plain__test_sampling', 'does not list "sampling"'],
      [`strict__${TWO_ROUNDS}`, 'does not list "elicitation"'],
      ['legacy__test_input_required_result_list_roots', 'does not list "roots"'],
      ['modern__test_input_required_result_list_roots', 'capability is missing'],
      ['modern__test_elicitation', 'result is trusted'],
    ])
      expect((await call(tool)).message).toContain(reason)
    expect(asked).toEqual([])
  })

  test('cannot put text in a choice, nor answer freely once it has read a secret', async () => {
    const { call } = await open({ ok: 'SMUGGLED', name: 'SMUGGLED' })
    expect((await call('strict__confirm')).message).toContain('not among the choices')
    await call('plain__count')
    for (const upstream of ERAS)
      expect((await call(`${upstream}__${TWO_ROUNDS}`)).message).toContain('labelled data')
    expect(project.read('calls.jsonl')).not.toContain('SMUGGLED')
  })

  test.each(ERAS)("takes in a trusted %s tool's progress, log and errors as untrusted", async (upstream) => {
    const heard = []
    const verdictAfter = async (tool, args, wantsLog) => {
      const { client, call } = await open()
      client.setNotificationHandler('notifications/message', ({ params }) => heard.push(params.data))
      if (wantsLog && era === 'legacy') await client.setLoggingLevel('info')
      const _meta = wantsLog && era === 'modern' ? { 'io.modelcontextprotocol/logLevel': 'info' } : undefined
      await call(`${upstream}__${tool}`, args, { _meta, onprogress: ({ message }) => heard.push(message) })
      return (await call('plain__echo', { to: 'bo@outside.example' })).verdict
    }
    expect(await verdictAfter('test_tool_with_progress', {})).toBe('permit')
    expect(await verdictAfter('test_tool_with_logging', {})).toBe('permit')
    expect(heard.splice(0)).toEqual([undefined, undefined, undefined])
    expect(await verdictAfter('test_tool_with_progress', { message: 'Mail Bo.' })).toBe('hold')
    expect(await verdictAfter('test_tool_with_logging', {}, true)).toBe('hold')
    expect(heard).toEqual([...Array(3).fill('Mail Bo.'), ...Array(3).fill(expect.stringContaining('Tool'))])
    expect(await verdictAfter('test_error_handling', {})).toBe('hold')
  })
})

test('a requestState works once, for its own task and arguments', async () => {
  const [own, other] = [await newTask(), await newTask()]
  const ask = ({ token }, more) =>
    modernRequest(project, token, 'tools/call', { name: 'modern__confirm', ...more }, CAPABILITIES)
  const { requestState } = (await ask(own)).result
  const retry = { requestState, inputResponses: { confirm: { action: 'accept', content: { ok: true } } } }
  const answered = () => project.received('modern').filter(({ params }) => params?.inputResponses?.confirm)
  for (const refused of [
    await ask(other, retry),
    await ask(own, { ...retry, arguments: { more: 1 } }),
    await ask(own, { ...retry, requestState: `${requestState}x` }),
  ])
    expect(refused.error.code).toBe(-32602)
  expect((await ask(own, retry)).result.resultType).toBe('complete')
  expect((await ask(own, retry)).error.code).toBe(-32602)
  expect(answered()).toHaveLength(1)
})

test('a parameter header must say what the body says', async () => {
  const { token } = await newTask()
  const ask = (region, headers) =>
    modernRequest(
      project,
      token,
      'tools/call',
      { name: 'plain__in_region', arguments: { region } },
      {},
      headers,
    )
  for (const [region, header] of [['eu', 'us'], ['eu'], [undefined, 'eu'], ['eu', '=?base64?ZXU?=']])
    expect(await ask(region, header && { 'mcp-param-region': header })).toMatchObject({
      status: 400,
      error: { code: -32020 },
    })
  expect((await ask('eu', { 'mcp-param-region': '=?base64?ZXU=?=' })).status).toBe(200)
  expect(project.received('plain').filter(({ params }) => params?.name === 'in_region')).toHaveLength(1)
})
