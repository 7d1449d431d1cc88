import { isJsonObject, type Json, type JsonObject } from '../base/json.js'
import { suggest } from '../base/suggest.js'
import type { ToolDefinition } from '../contracts/contract.js'
import type { Report } from './cel/compiler.js'
import type { Access, Reference } from './cel/references.js'

const MAX_ALTERNATIVES = 256

/** One shape that a value may have. `{}` allows anything. */
interface Shape {
  schema: JsonObject
  root: JsonObject
}

/** The shapes that a schema allows, with references followed and alternatives spread out. */
export function shapesOf(start: Json | undefined, root: JsonObject): Shape[] {
  const shapes: Shape[] = []
  const pending = [{ schema: start, isRefinement: false }]
  for (const { schema, isRefinement } of pending) {
    if (!isJsonObject(schema) || pending.length > MAX_ALTERNATIVES) return [{ schema: {}, root }]
    const parts = [schema.anyOf, schema.oneOf, schema.allOf].flatMap((list) =>
      Array.isArray(list) ? list : [],
    )
    if (typeof schema.$ref === 'string') parts.push(follow(schema.$ref, root))
    const hasMembers = 'properties' in schema || 'items' in schema
    if (hasMembers || (parts.length === 0 && !isRefinement)) shapes.push({ schema, root })
    for (const part of parts) pending.push({ schema: part, isRefinement: isRefinement || hasMembers })
  }
  return shapes
}

function follow(reference: string, root: JsonObject): Json {
  const [base, ...parts] = reference.split('/')
  let schema: Json | undefined = base === '#' ? root : undefined
  for (const part of parts) schema = isJsonObject(schema) ? schema[part] : undefined
  return schema ?? true
}

function typesOf({ schema }: Shape): Json[] | undefined {
  if (schema.type === undefined) return undefined
  return [schema.type].flat().map((type) => (type === 'integer' ? 'number' : type))
}

function propertiesOf({ schema }: Shape): JsonObject | undefined {
  return isJsonObject(schema.properties) ? schema.properties : undefined
}

/** The shapes of a member; none when this shape cannot have it. */
function membersOf(shape: Shape, name: string | undefined): Shape[] {
  const { schema, root } = shape
  const anything = [{ schema: {}, root }]
  const types = typesOf(shape)
  if (name === undefined) {
    if (types?.every((type) => type === 'null')) return []
    return types?.includes('array') && !schema.prefixItems ? shapesOf(schema.items, root) : anything
  }
  const properties = propertiesOf(shape)
  if (properties && Object.hasOwn(properties, name)) return shapesOf(properties[name], root)
  if (types && !types.includes('object')) return []
  // Listed properties are taken as all there are, unless the schema invites more.
  const isOpen = schema.patternProperties || (schema.additionalProperties ?? !properties)
  return isOpen ? anything : []
}

/** Reports an argument that none of the tools has, and a literal that it can never equal. */
export function checkArgument(
  tools: ReadonlyMap<string, ToolDefinition>,
  { path, literal, isOrdered }: Pick<Reference, 'literal' | 'isOrdered'> & { path: readonly Access[] },
  report: Report,
): void {
  let shapes = [...tools.values()].flatMap(({ inputSchema }) => shapesOf(inputSchema, inputSchema))
  const nameOf = (length: number) =>
    path
      .slice(0, length)
      .map(({ name }) => (name === undefined ? '[]' : `.${name}`))
      .join('')
      .slice(1)
  for (const [index, { name, offset }] of path.entries()) {
    const members = shapes.flatMap((shape) => membersOf(shape, name))
    if (members.length === 0) {
      const owner =
        tools.size === 1 ? `${[...tools.keys()][0]} has no` : 'No tool that this step can match has an'
      const known = new Set(shapes.flatMap((shape) => Object.keys(propertiesOf(shape) ?? {})))
      report(offset, `${owner} argument "${nameOf(index + 1)}"`, suggest(name ?? '', known))
      return
    }
    shapes = members
  }
  if (!literal || literal.args === null || path.length === 0) return
  const type = typeof literal.args === 'bigint' ? 'number' : typeof literal.args
  const types = shapes.map(typesOf)
  const choices = shapes.map(({ schema }) => schema.enum)
  const argument = `The argument "${nameOf(path.length)}"`
  if (types.every((each) => each && !each.includes(type))) {
    const declared = [...new Set(types.flat())].join(' or ')
    report(literal.start, `${argument} has the type ${declared}, and is compared with a ${type}`)
  } else if (type === 'string' && literal.args !== '' && !isOrdered && choices.every(Array.isArray)) {
    const known = choices.flat().map(String)
    const text = String(literal.args)
    if (!known.includes(text)) report(literal.start, `${argument} is never "${text}"`, suggest(text, known))
  }
}
