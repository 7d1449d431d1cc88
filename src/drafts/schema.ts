import { isJsonObject, type Json, type JsonObject } from '../base/json.js'
import { singular, wordsOfName } from '../base/words.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { stepsOfNested } from '../contracts/nested-arguments.js'
import { shapesOf } from '../policy/input-schemas.js'

const MAX_DEPTH = 4
/** A recursive schema has no end. Past this many, an object is taken whole. */
const MAX_ARGUMENTS = 400
const MAX_TEXT_CHARS = 600

/** An argument, or a member nested in one, that has no members of its own. */
export interface Argument {
  /** As a contract names it: `to`, or `$.message.to`. */
  name: string
  /** The argument that it lies in, or is. */
  top: string
  /** The words of its own name, each in the singular. */
  words: string[]
  /** The words of the names above it. */
  above: string[]
  type: 'text' | 'number' | 'boolean' | 'object'
  isList: boolean
  format?: Json
  /** Present when its values are listed. Only those that are text are kept. */
  choices?: string[]
  fallback?: Json
  description: string
  isRequired: boolean
}

export const textOf = (value: Json | undefined) =>
  typeof value === 'string' ? value.slice(0, MAX_TEXT_CHARS) : ''
export const nounsOf = (name: string) => wordsOfName(name.slice(0, MAX_TEXT_CHARS)).map(singular)

/** The schemas that a value may fit, with references followed and lists opened. */
function alternatives(schema: Json | undefined, root: JsonObject, depth = 0): JsonObject[] {
  return shapesOf(schema, root).flatMap(({ schema: shape }) => {
    if (shape.type === 'null') return []
    return shape.items && depth < 2 ? alternatives(shape.items, root, depth + 1) : [shape]
  })
}

function typeOf(shapes: readonly JsonObject[]): Argument['type'] {
  const types = shapes.flatMap(({ type }) => [type].flat()).filter((type) => type !== 'null')
  const areAll = (...among: Json[]) => types.length > 0 && types.every((type) => among.includes(type ?? null))
  if (areAll('boolean')) return 'boolean'
  if (areAll('number', 'integer')) return 'number'
  return types.includes('object') ? 'object' : 'text'
}

function choicesOf(shapes: readonly JsonObject[]): string[] | undefined {
  const lists = shapes.map((shape) => ('const' in shape ? [shape.const] : shape.enum))
  if (lists.length === 0 || !lists.every(Array.isArray)) return undefined
  return typeOf(shapes) === 'text' ? lists.flat().filter((choice) => typeof choice === 'string') : []
}

export function argumentsIn({ inputSchema: root }: ToolDefinition): Argument[] {
  const found = new Map<string, Argument>()
  let visits = 0
  const visit = (holders: readonly JsonObject[], path: string[], isRequired: boolean) => {
    for (const { properties, required } of holders) {
      for (const [key, schema] of Object.entries(isJsonObject(properties) ? properties : {})) {
        const steps = [...path, key]
        const nested = `$.${steps.join('.')}`
        if (path.length > 0 && stepsOfNested(nested)?.length !== steps.length) continue
        const shapes = alternatives(schema, root)
        const isNeeded = isRequired && Array.isArray(required) && required.includes(key)
        const hasMembers = shapes.some(
          (each) => isJsonObject(each.properties) && Object.keys(each.properties).length > 0,
        )
        if (
          hasMembers &&
          steps.length < MAX_DEPTH &&
          visits++ + found.size < MAX_ARGUMENTS &&
          stepsOfNested(`${nested}.a`)
        ) {
          visit(shapes, steps, isNeeded)
          continue
        }
        const stated = [...(isJsonObject(schema) ? [schema] : []), ...shapes]
        const name = path.length > 0 ? nested : key
        found.set(name, {
          ...{ name, top: steps[0] as string, words: nounsOf(key), above: path.flatMap(nounsOf) },
          ...{ type: typeOf(shapes), choices: choicesOf(shapes), isRequired: isNeeded },
          isList: shapesOf(schema, root).some((shape) => shape.schema.items !== undefined),
          format: stated.find(({ format }) => format)?.format,
          fallback: stated[0]?.default,
          description: textOf(stated.find(({ description }) => description)?.description).toLowerCase(),
        })
      }
    }
  }
  visit(alternatives(root, root), [], true)
  return [...found.values()].filter(({ name }) => name !== '')
}
