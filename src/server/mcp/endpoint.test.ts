import { once } from 'node:events'
import { request as httpRequest } from 'node:http'
import { describe, expect, it, vi } from 'vitest'
import { InterlockError } from '../../base/errors.js'
import { META } from '../../base/mcp.js'
import { DONE, MODERN_META, modernHeaders, request, startGateway } from './testing/gateway.js'

const ECHO = request('tools/call', { name: 'echo' })
const MODERN_ECHO = request('tools/call', { name: 'echo', _meta: MODERN_META })
const MODERN = modernHeaders('tools/call', 'echo')
const callWith = (params) => request('tools/call', { name: 'echo', ...params })
const rawCall = (params, id = '1') => `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":${params}}`

describe('what never reaches the backend', () => {
  it.each([
    ['a forged token', ECHO, { authorization: 'Bearer z' }, 401, -32600, 'token is not valid'],
    ['a batch', [ECHO], {}, 400, -32600, 'Batches'],
    ['a batch as Application/JSON', [ECHO], { 'content-type': 'Application/JSON' }, 400, -32600, 'Batches'],
    ['another content type', ECHO, { 'content-type': 'text/plain' }, 400, -32700, 'application/json'],
    ['broken JSON', '{', {}, 400, -32700, 'not valid JSON'],
    ['a duplicate key', rawCall('{"name":"echo","name":"x"}'), {}, 400, -32700, 'duplicate key'],
    ['`Name` beside `name`', callWith({ Name: 'x' }), {}, 200, -32602, '"Name"'],
    ['`Params` beside `params`', { ...ECHO, Params: {} }, {}, 400, -32600, '"Params"'],
    ['state that was never issued', callWith({ requestState: 'x' }), {}, 200, -32602, '"requestState"'],
    ['a list of arguments', callWith({ arguments: [] }), {}, 200, -32602, '"arguments"'],
    ['null arguments', callWith({ arguments: null }), {}, 200, -32602, '"arguments"'],
    ['a name that is no string', callWith({ name: ['echo'] }), {}, 200, -32602, '"name"'],
    ['a call with no id', { ...ECHO, id: undefined }, {}, 400, -32600, 'no "id"'],
    ['a null id', { ...ECHO, id: null }, {}, 400, -32600, '"id"'],
    ['an unknown legacy method', request('constructor'), {}, 200, -32601, 'constructor'],
    ['a modern ping', request('ping', { _meta: MODERN_META }), modernHeaders('ping'), 404, -32601, 'ping'],
    ['another Mcp-Name', MODERN_ECHO, { ...MODERN, 'mcp-name': 'x' }, 400, -32020, 'Mcp-Name'],
    ['another Mcp-Name in the legacy era', ECHO, { 'mcp-name': 'x' }, 400, -32020, 'Mcp-Name'],
    ['no Mcp-Name', MODERN_ECHO, modernHeaders('tools/call'), 400, -32020, 'Mcp-Name header is missing'],
    ['another Mcp-Method', MODERN_ECHO, { ...MODERN, 'mcp-method': 'ping' }, 400, -32020, 'Mcp-Method'],
    ['a modern body with no headers', MODERN_ECHO, {}, 400, -32020, 'MCP-Protocol-Version'],
    ['modern headers with no _meta', ECHO, MODERN, 400, -32602, META.protocolVersion],
    ['an unknown version', ECHO, { 'mcp-protocol-version': '1900-01-01' }, 400, -32022, '1900-01-01'],
    ['an oversized body', ' '.repeat(2 ** 24 + 1), {}, 413, -32600, 'limit of 16 MiB'],
  ])('%s', async (_, body, headers, status, code, reason) => {
    const { post, backend } = await startGateway()
    const response = await post(body, headers)
    expect(response.status).toBe(status)
    expect((await response.json()).error).toMatchObject({ code, message: expect.stringContaining(reason) })
    expect(backend.calls).toEqual([])
    expect((await post(ECHO)).status).toBe(200)
  })

  it('asks for a token before the body has arrived', async () => {
    const { url } = await startGateway()
    const unfinished = httpRequest(url, { method: 'POST', headers: { 'content-length': 100 } })
    unfinished.flushHeaders()
    const [response] = await once(unfinished, 'response')
    unfinished.destroy()
    expect(response.statusCode).toBe(401)
    expect(response.headers['www-authenticate']).toBe('Bearer realm="interlock"')
  })

  it('has no session to delete', async () => {
    const { url } = await startGateway()
    expect((await fetch(url, { method: 'DELETE', headers: { authorization: 'Bearer a' } })).status).toBe(405)
  })
})

describe('replies', () => {
  it.each([
    ['2025-03-26', '2025-03-26'],
    ['2025-06-18', '2025-06-18'],
    ['2024-11-05', '2025-11-25'],
  ])('answers an offer of %s with %s', async (protocolVersion, agreed) => {
    const { post } = await startGateway()
    const response = await post(request('initialize', { protocolVersion }))
    expect((await response.json()).result.protocolVersion).toBe(agreed)
  })

  it('marks a modern list as private', async () => {
    const { post } = await startGateway()
    const response = await post(request('tools/list', { _meta: MODERN_META }), modernHeaders('tools/list'))
    expect((await response.json()).result).toMatchObject({
      resultType: 'complete',
      ttlMs: 0,
      cacheScope: 'private',
    })
  })

  it.each(['9007199254740993', '"1"', '0', '""'])('keeps the id %s and large numbers exactly', async (id) => {
    const { post } = await startGateway()
    const response = await post(rawCall('{"name":"echo","arguments":{"n":9007199254740995}}', id))
    expect(response.headers.get('content-type')).toBe('application/json')
    const text = await response.text()
    expect(text).toContain(`"id":${id},`)
    expect(text).toContain('{"n":9007199254740995}')
  })

  it('hides an unexpected failure from the caller and logs it', async () => {
    const { post, backend } = await startGateway()
    const log = vi.spyOn(console, 'error').mockImplementation(() => {})
    const failure = new Error('secret')
    backend.respond = () => {
      throw failure
    }
    expect(await (await post(ECHO)).json()).toEqual({
      jsonrpc: '2.0',
      id: 1,
      error: {
        code: -32603,
        message: 'Interlock failed while handling this request. The cause is in its log.',
      },
    })
    expect(log).toHaveBeenCalledWith(expect.any(String), failure)
    log.mockRestore()
  })

  it('never answers 401, which clients retry, to a call that reached the backend', async () => {
    const { post, backend } = await startGateway()
    backend.respond = () => {
      throw new InterlockError('unauthenticated', 'The token expired.')
    }
    const response = await post(ECHO)
    expect(response.status).toBe(200)
    expect((await response.json()).error.message).toBe('The token expired.')
  })

  it('stays plain JSON for a client that accepts no stream', async () => {
    const { post, backend } = await startGateway()
    backend.respond = (_, caller) => {
      caller.onProgress({ progress: 1 })
      return { result: DONE }
    }
    const response = await post(callWith({ _meta: { progressToken: 1 } }), { accept: 'application/json' })
    expect((await response.json()).result).toEqual(DONE)
  })
})
