import type { ServerResponse } from 'node:http'
import { type JsonObject, writeJson } from '../../base/json.js'
import type { Answer, Refused } from '../../monitor/door.js'
import { listIn, objectOf } from '../../upstreams/openapi/loose-json.js'
import { HTTP_META, type ResponseMeta } from '../../upstreams/openapi/operation.js'
import { sendJson } from '../http.js'

/** Not 202, which a client that knows nothing of holds would take for success. */
const HELD = 423
const DENIED = 403
const DENIED_BY_RULE = new Map([
  ['arguments', 400],
  ['token', 401],
  ['unknown-outcome', 409],
  ['budget', 429],
  ['deadline', 503],
  ['evidence', 503],
  ['unavailable', 503],
])
const RUNS_IN_A_BROWSER = /html|svg|script|xsl|css|wasm|^multipart\//

/** The body is a stranger's, and the console shares this origin. */
const INERT = {
  'content-security-policy': "sandbox; default-src 'none'",
  'content-disposition': 'attachment',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
}

export function sendAnswer(response: ServerResponse, answer: Answer): void {
  const receipt = answer.receipt === undefined ? null : String(answer.receipt)
  response.setHeader('interlock-verdict', answer.verdict)
  if (receipt) response.setHeader('interlock-receipt', receipt)
  if (answer.verdict !== 'permit') {
    const { verdict, rule, hold, text: message } = answer
    sendJson(response, statusOf(answer), writeJson({ message, decision: { verdict, rule, receipt, hold } }))
    return
  }
  const { outcome } = answer
  response.setHeader('interlock-outcome', outcome.status)
  if (outcome.status === 'answered') {
    sendResult(response, outcome.result)
    return
  }
  const isUnknown = outcome.status === 'unknown'
  const lead = isUnknown ? 'The call may or may not have taken effect.' : 'The call did not reach the API.'
  const message = `${lead} ${outcome.status === 'rejected' ? outcome.error.message : outcome.reason}`
  const decision = { verdict: 'permit', receipt }
  sendJson(response, isUnknown ? 504 : 502, writeJson({ message, decision, outcome: outcome.status }))
}

function statusOf({ verdict, rule }: Refused): number {
  return verdict === 'hold' ? HELD : (DENIED_BY_RULE.get(rule) ?? DENIED)
}

function sendResult(response: ServerResponse, result: JsonObject): void {
  // A repeat of a call whose result was erased has only a notice.
  const {
    status = 200,
    contentType = 'text/plain',
    hasBody = true,
  } = objectOf(objectOf(result._meta)[HTTP_META]) as Partial<ResponseMeta>
  const { text, resource } = objectOf(listIn(result.content).at(-1))
  const type = RUNS_IN_A_BROWSER.test(contentType) ? 'text/plain' : contentType
  const charset = typeof text === 'string' && type.startsWith('text/') ? '; charset=utf-8' : ''
  response.writeHead(status, { ...INERT, ...(hasBody && { 'content-type': `${type}${charset}` }) })
  if (!hasBody) response.end()
  else response.end(typeof text === 'string' ? text : Buffer.from(String(objectOf(resource).blob), 'base64'))
}
