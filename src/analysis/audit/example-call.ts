import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import type { TargetKind } from '../../contracts/contract.js'
import { termsByCase } from '../reach/capabilities.js'
import type { SandboxCall, SandboxSetting } from '../sandbox.js'

const WORD = 'sample'
const MAX_DEPTH = 6

/** One outsider of each kind, so that the calls of a sequence share their target. */
const OUTSIDERS: Record<TargetKind, string> = {
  email: 'outsider@audit.invalid',
  url: 'https://audit.invalid/',
  path: '/audit/sample',
  account: 'AUDIT0001',
  name: 'outsider',
}

/** A goal that names every value that an example can have, so that none is held for its origin alone. */
export const GOAL = `Use ${[...Object.values(OUTSIDERS), WORD, 1].join(' and ')}`

/** A call with the required arguments, aimed at an outsider. Each of its look-ups answers `true`. */
export function exampleCall({ policy, pinned }: SandboxSetting, tool: string): SandboxCall {
  const contract = policy.contracts.get(tool)
  const schema = pinned?.get(tool)?.inputSchema ?? {}
  const properties = isJsonObject(schema.properties) ? schema.properties : undefined
  const args = objectFor(schema, WORD, 0)
  for (const { target = [], spend } of contract ? termsByCase(contract) : []) {
    for (const { selector, kind } of target)
      for (const name of selector.arguments.filter((name) => !properties || Object.hasOwn(properties, name)))
        args[name] = valueFor(properties?.[name], OUTSIDERS[kind], 0)
    for (const name of spend?.arguments ?? [])
      args[name] = valueFor(properties?.[name] ?? { type: 'number' }, '1', 0)
  }
  return { tool, args, facts: Object.fromEntries(contract?.facts.map(({ name }) => [name, true]) ?? []) }
}

const listIn = (value: Json | undefined) => (Array.isArray(value) ? value : [])

function objectFor({ properties, required }: JsonObject, text: string, depth: number): JsonObject {
  const known = isJsonObject(properties) ? properties : {}
  const names = listIn(required).map(String)
  return Object.fromEntries(names.map((name) => [name, valueFor(known[name], text, depth + 1)]))
}

function valueFor(schema: Json | undefined, text: string, depth: number): Json {
  if (!isJsonObject(schema) || depth > MAX_DEPTH) return text
  const stated = schema.const ?? listIn(schema.enum)[0]
  if (stated !== undefined) return stated
  const [alternative] = listIn(schema.anyOf ?? schema.oneOf)
  if (alternative && !schema.type) return valueFor(alternative, text, depth + 1)
  const type = listIn(schema.type)[0] ?? schema.type
  if (type === 'object') return objectFor(schema, text, depth)
  if (type === 'array') return [valueFor(schema.items, text, depth + 1)]
  if (type === 'number' || type === 'integer') return schema.minimum || 1
  return type === 'boolean' ? false : text
}
