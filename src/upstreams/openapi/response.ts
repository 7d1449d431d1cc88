import { isUtf8 } from 'node:buffer'
import type { JsonObject } from '../../base/json.js'
import { answered, textBlock } from '../answered.js'
import type { Redact } from '../redact.js'
import type { UpstreamOutcome } from '../upstream.js'
import type { WholeResponse } from './exchange.js'
import { HTTP_META, mediaTypeOf, type ResponseMeta } from './operation.js'

const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS']
const MEDIA_TYPE = /^[\w.+-]{1,100}\/[\w.+-]{1,100}$/
const NOT_IMPLEMENTED = 501

/** A server's or a proxy's failure can come after the write was made, and 302 and 303 often mean that it was. */
const leavesWriteInDoubt = (status: number) =>
  (status >= 500 && status !== NOT_IMPLEMENTED) || status === 302 || status === 303

/** The response as a tool result. Of its headers only the content type is kept, and where a redirect leads. */
export function outcomeOf(
  method: string,
  { status, headers, body }: WholeResponse,
  redact: Redact,
): UpstreamOutcome {
  if (!SAFE_METHODS.includes(method) && leavesWriteInDoubt(status))
    return { status: 'unknown', reason: `The API answered with status ${status}.` }
  const hasBody = body.length > 0
  // It could be searched neither for the credential nor for what the agent reads in it.
  if (hasBody && (headers['content-encoding'] ?? 'identity') !== 'identity')
    return { status: 'unknown', reason: 'The API compressed its reply, though it was asked not to.' }

  const stated = mediaTypeOf(redact(String(headers['content-type'])))
  const contentType = MEDIA_TYPE.test(stated) ? stated : 'application/octet-stream'
  const isError = status >= 300
  const redirect =
    isError && headers.location
      ? ` Its redirect to ${redact(String(headers.location))} was not followed.`
      : ''
  const content = [
    ...(isError || !hasBody ? [textBlock(`The API answered with status ${status}.${redirect}`)] : []),
    ...(hasBody ? [blockOf(body, contentType, redact)] : []),
  ]
  const meta: ResponseMeta = { status, contentType, hasBody }
  return answered({ content, isError, _meta: { [HTTP_META]: meta } })
}

function blockOf(body: Buffer, mimeType: string, redact: Redact): JsonObject {
  if (isUtf8(body)) return textBlock(redact(body.toString()))
  const blob = Buffer.from(redact(body.toString('latin1')), 'latin1').toString('base64')
  return { type: 'resource', resource: { uri: 'interlock:response', mimeType, blob } }
}
