import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { text } from 'node:stream/consumers'

export const CREDENTIAL = 'key-0123456789abcdef'

const string = { type: 'string' }
const id = { name: 'id', in: 'path', required: true, schema: string }
const body = (type, schema) => ({ required: true, content: { [type]: { schema } } })

export const DOCUMENT = {
  openapi: '3.0.3',
  servers: [{ url: 'https://elsewhere.invalid' }],
  paths: {
    '/notes': {
      get: {
        operationId: 'list',
        parameters: [
          { name: 'limit', in: 'query', schema: { type: 'integer' } },
          { name: 'tag', in: 'query', schema: { type: 'array', items: string } },
          { name: 'X-Trace', in: 'header', schema: string },
          ...['Authorization', 'Host', 'Cookie'].map((name) => ({ name, in: 'header', schema: string })),
        ],
      },
    },
    '/notes/export': { get: { operationId: 'export' } },
    '/notes/{id}': { parameters: [id], get: { operationId: 'get' }, delete: {} },
    '/messages': {
      post: {
        operationId: 'send',
        requestBody: body('application/json', { $ref: '#/components/schemas/Message' }),
      },
    },
    '/charges': {
      post: {
        operationId: 'charge',
        requestBody: body('application/x-www-form-urlencoded', {
          properties: {
            amount: { type: 'integer' },
            metadata: { type: 'object', additionalProperties: string },
          },
        }),
      },
    },
  },
  components: {
    schemas: {
      Message: {
        type: 'object',
        required: ['to', 'id'],
        properties: {
          id: { ...string, readOnly: true },
          to: string,
          text: { ...string, nullable: true },
          quoted: { $ref: '#/components/schemas/Message' },
        },
      },
    },
  },
}

/** An API on loopback that keeps what it receives. `reply` can be replaced. */
export async function startApi() {
  const api = {
    received: [],
    reply: undefined,
    url: '',
    close: () => server.close().closeAllConnections(),
  }
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming
    api.received.push({ method, url, headers, body: await text(incoming) })
    if (api.reply) api.reply(response)
    else response.writeHead(200, { 'content-type': 'application/json' }).end('{"ok":true}')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  api.url = `http://127.0.0.1:${server.address().port}`
  return api
}

export const upstreamAt = (api) => ({
  url: `${api.url}/v1`,
  openapi: 'api.yaml',
  headers: { Authorization: `Bearer ${CREDENTIAL}` },
})

/** Unlike `fetch`, it sends the path exactly as written. */
export async function plainRequest(
  { url },
  token,
  line,
  { json, body = JSON.stringify(json), headers } = {},
) {
  const [method, path] = line.split(' ')
  const all = {
    authorization: `Bearer ${token}`,
    ...(json && { 'content-type': 'application/json' }),
    ...headers,
  }
  const [response] = await once(
    request(url, { method, path: `/http/api${path}`, headers: all }).end(body),
    'response',
  )
  return { status: response.statusCode, headers: response.headers, body: await text(response) }
}
