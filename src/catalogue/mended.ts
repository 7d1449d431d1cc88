/**
 * A client checks a whole list of tools at once, so one malformed definition would cost it every upstream's tools.
 * Clients are therefore shown a mended one. The lock file keeps what the server said.
 */
import { isJsonObject, type Json, type JsonObject } from '../base/json.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { tidy } from './loose-schemas.js'

export interface Mended {
  definition: ToolDefinition
  /** The fields that were changed or left out. */
  fields: string[]
}

const isText = (value: Json | undefined) => typeof value === 'string'
const isAbsentOr = (value: Json | undefined, test: (value: Json) => boolean) =>
  value === undefined || test(value)

const isIcon = (icon: Json) =>
  isJsonObject(icon) &&
  isText(icon.src) &&
  isAbsentOr(icon.mimeType, isText) &&
  isAbsentOr(icon.sizes, (sizes) => Array.isArray(sizes) && sizes.every(isText)) &&
  isAbsentOr(icon.theme, (theme) => theme === 'light' || theme === 'dark')

const hasSoundTop = ({ $schema, properties, required }: JsonObject) =>
  isAbsentOr($schema, isText) &&
  isAbsentOr(properties, (all) => isJsonObject(all) && Object.values(all).every(isJsonObject)) &&
  isAbsentOr(required, (names) => Array.isArray(names) && names.every(isText))

/** The optional fields that clients check. One that fails is left out. */
const IS_SOUND: Record<string, (value: Json) => boolean> = {
  title: isText,
  description: isText,
  _meta: isJsonObject,
  icons: (icons) => Array.isArray(icons) && icons.every(isIcon),
  execution: (execution) =>
    isJsonObject(execution) &&
    isAbsentOr(execution.taskSupport, (word) => /^(?:required|optional|forbidden)$/.test(String(word))),
  // Some clients compile each of these as they list.
  outputSchema: (schema) => isJsonObject(schema) && hasSoundTop(schema) && !tidy(schema).wasFaulty,
}

function soundAnnotations(annotations: Json): JsonObject | undefined {
  if (!isJsonObject(annotations)) return undefined
  const isSound = ([name, value]: [string, Json]) =>
    name === 'title' ? isText(value) : !name.endsWith('Hint') || typeof value === 'boolean'
  const entries = Object.entries(annotations)
  return entries.every(isSound) ? annotations : Object.fromEntries(entries.filter(isSound))
}

function soundInput(written: JsonObject): JsonObject {
  if (written.type === 'object' && hasSoundTop(written)) return written
  const { $schema, properties, ...rest } = tidy(written).schema
  const asObject = ([name, schema]: [string, Json]) => [
    name,
    isJsonObject(schema) ? schema : schema ? {} : { not: {} },
  ]
  return {
    ...(isText($schema) && { $schema }),
    ...rest,
    type: 'object',
    properties: Object.fromEntries(Object.entries(properties ?? {}).map(asObject)),
  } as JsonObject
}

const known = new WeakMap<ToolDefinition, Mended>()

export function mended(given: ToolDefinition): Mended {
  let found = known.get(given)
  if (found) return found
  const kept = Object.entries(given).flatMap(([field, value]) => {
    if (field === 'inputSchema') return [[field, soundInput(given.inputSchema)]]
    const sound = field === 'annotations' ? soundAnnotations(value) : value
    const isKept = sound !== undefined && (!Object.hasOwn(IS_SOUND, field) || IS_SOUND[field]?.(value))
    return isKept ? [[field, sound]] : []
  })
  const definition: ToolDefinition = Object.fromEntries(kept)
  const fields = Object.keys(given).filter((field) => definition[field] !== given[field])
  found = { definition: fields.length > 0 ? definition : given, fields }
  known.set(given, found)
  return found
}
