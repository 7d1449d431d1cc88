import { isUtf8 } from 'node:buffer'
import type { IncomingMessage } from 'node:http'
import { InterlockError } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { parseJson } from '../../base/parse-json.js'
import { type Field, FORM, mediaTypeOf, type Operation } from '../../upstreams/openapi/operation.js'
import { MAX_BODY_BYTES, readBody } from '../http.js'
import { Decoder, Entry, readPairs } from './decode.js'

export interface Matched {
  operation: Operation
  inputSchema: JsonObject
  variables: Map<string, string>
}

type Argument = [name: string, value: Json]

/**
 * The arguments that an MCP client would give for the same request. Whatever is undeclared or repeated becomes an
 * argument that no closed schema has, so that the monitor denies the call and records it.
 */
export async function argumentsOf(
  request: IncomingMessage,
  query: string,
  { operation, inputSchema, variables }: Matched,
): Promise<JsonObject> {
  const decoder = new Decoder(inputSchema)
  const fieldsIn = (place: Field['in']) => operation.fields.filter((field) => field.in === place)
  const decode = ({ argument, separator }: Field, entry: Entry): Argument => [
    argument,
    decoder.argument(argument, entry, separator),
  ]
  const fromPairs = (place: Field['in'], text: string): Argument[] => {
    const fields = fieldsIn(place)
    const root = readPairs(
      text,
      fields.map(({ name }) => name),
    )
    const whole = wholeBodyAmong(fields)
    if (whole) return [decode(whole, root)]
    return [...root.members].map(([name, entry]) => {
      const field = fields.find((each) => each.name === name)
      return field ? decode(field, entry) : undeclared(place, name)
    })
  }

  const found = [
    ...fieldsIn('path').map((field) => decode(field, Entry.of(variables.get(field.name as string) ?? ''))),
    ...fromPairs('query', query),
    ...fieldsIn('header').flatMap((field) => {
      const texts = request.headersDistinct[String(field.name).toLowerCase()]
      return texts ? [decode(field, Entry.of(...texts))] : []
    }),
  ]
  const text = await bodyText(request, operation)
  const fromBody = (): Argument[] => {
    if (text === '') return []
    if (!operation.body) return [['a request body', true]]
    return operation.body.type === FORM
      ? fromPairs('body', text)
      : fromJson(parseJson(text), fieldsIn('body'))
  }
  return Object.fromEntries([
    ...found,
    ...fromBody(),
    ...decoder.repeated.map((name) => [`a second ${name}`, true]),
  ])
}

const undeclared = (place: string, name: string): Argument => [`${name} in the ${place}`, true]

const wholeBodyAmong = (fields: Field[]) => fields.find(({ name }) => name === undefined)

function fromJson(body: Json, fields: Field[]): Argument[] {
  const whole = wholeBodyAmong(fields)
  if (whole) return [[whole.argument, body]]
  if (!isJsonObject(body)) throw new InterlockError('invalid', 'The body must be a JSON object.')
  const argumentNames = new Map(fields.map(({ name, argument }) => [name, argument]))
  return Object.entries(body).map(([name, value]) => {
    const argument = argumentNames.get(name)
    return argument === undefined ? undeclared('body', name) : [argument, value]
  })
}

async function bodyText(request: IncomingMessage, { body: declared }: Operation): Promise<string> {
  const body = await readBody(request, MAX_BODY_BYTES)
  if (body.length > 0 && declared && mediaTypeOf(request.headers['content-type'] ?? '') !== declared.type)
    throw new InterlockError('invalid', `The Content-Type must be ${declared.type}.`)
  if (!isUtf8(body)) throw new InterlockError('invalid', 'The body is not valid UTF-8.')
  return body.toString()
}
