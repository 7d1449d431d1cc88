import { createRequire } from 'node:module'
import { type Context, createContext, Script } from 'node:vm'
import type { ErrorObject, FuncKeywordDefinition, Options, ValidateFunction } from 'ajv'
import { canonicalJson, isJsonObject, type Json, type JsonObject, replaceExactNumbers } from '../base/json.js'
import { printable } from '../base/printable.js'
import { suggest } from '../base/suggest.js'
import { tidy } from './loose-schemas.js'

// Loaded at the first call, because most commands never validate one.
const require = createRequire(import.meta.url)

const LOOKAROUND_OR_BACKREFERENCE = /\(\?<?[=!]|\\[1-9k]/

const MAX_MATCH_MS = 250

let timed: { script: Script; context: Context } | undefined

/** For what RE2 cannot run. It can backtrack, so a match that takes too long throws, which denies the call. */
function timedRegExp(pattern: string, flags: string): Pick<RegExp, 'test'> {
  const compiled = [flags, ''].flatMap((each) => attempt(() => new RegExp(pattern, each)) ?? []).at(0)
  return {
    test(text) {
      // A pattern of some other language is left to the server.
      if (!compiled) return true
      timed ??= { script: new Script('compiled.test(text)'), context: createContext() }
      return timed.script.runInContext(Object.assign(timed.context, { compiled, text }), {
        timeout: MAX_MATCH_MS,
      })
    },
  }
}

function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work()
  } catch {
    return undefined
  }
}

/** An agent's text meets an upstream's pattern here, so wherever RE2 can run the pattern, it does. */
function linearRegExp(pattern: string, flags: string) {
  const { RE2JS } = require('re2js') as typeof import('re2js')
  const linear = LOOKAROUND_OR_BACKREFERENCE.test(pattern)
    ? undefined
    : attempt(() => RE2JS.compile(RE2JS.translateRegExp(pattern)))
  const { test } = linear
    ? { test: (text: string) => linear.matcher(text).find() }
    : timedRegExp(pattern, flags)
  return { test, toString: () => pattern }
}

const OPTIONS: Options = {
  strict: false,
  validateSchema: false,
  validateFormats: false,
  addUsedSchema: false,
  ownProperties: true,
  meta: false,
  code: { regExp: Object.assign(linearRegExp, { code: 'linearRegExp' }) },
}

/** Ajv's own check compares every pair of items. */
const UNIQUE_ITEMS: FuncKeywordDefinition = {
  keyword: 'uniqueItems',
  type: 'array',
  errors: false,
  error: { message: 'must NOT have duplicate items' },
  validate: (isWanted: unknown, items: unknown[]) =>
    !isWanted || new Set(items.map(canonicalJson)).size === items.length,
}

const dialects = new Map<string, { compile(schema: object): ValidateFunction }>()

function compile(written: JsonObject): ValidateFunction {
  const { schema, hasTuple } = tidy(approximate(written) as JsonObject)
  const module = hasTuple || /draft-0[3467]/.test(String(schema.$schema)) ? 'ajv' : 'ajv/dist/2020.js'
  const ajv =
    dialects.get(module) ??
    new (require(module).default)(OPTIONS).removeKeyword('uniqueItems').addKeyword(UNIQUE_ITEMS)
  dialects.set(module, ajv)
  // An asynchronous validator returns a promise, which would pass for a yes.
  return ajv.compile({ ...schema, $schema: undefined, $async: undefined })
}

const approximate = (value: Json) => replaceExactNumbers(value, ({ text }) => Number(text))

/** Returns a check that says what is wrong with some arguments. It throws if the schema is unusable. */
export function argumentCheckFor(schema: JsonObject): (args: JsonObject) => string | undefined {
  let validate: ValidateFunction | undefined
  return (args) => {
    validate ??= compile(schema)
    const [error] = validate(approximate(args)) ? [] : (validate.errors ?? [])
    return error ? describe(error, schema) : caseVariant(args, schema)
  }
}

function describe({ instancePath, message, params }: ErrorObject, schema: JsonObject): string {
  const where = instancePath ? `"${printable(instancePath.slice(1))}"` : 'The arguments'
  const { additionalProperty, allowedValues } = params
  if (additionalProperty !== undefined) {
    const help = instancePath ? '' : ` ${suggest(additionalProperty, Object.keys(schema.properties ?? {}))}`
    return `${where} cannot have "${printable(additionalProperty)}".${help}`
  }
  return `${where} ${message}${allowedValues ? `: ${JSON.stringify(allowedValues)}` : ''}.`
}

const fold = (key: string) => key.toUpperCase().toLowerCase()

/** Some upstreams read "Path" as "path", and a contract would not have seen it. */
function caseVariant(value: Json | undefined, schema: Json | undefined): string | undefined {
  if (!isJsonObject(schema)) return undefined
  if (Array.isArray(value)) return value.map((item) => caseVariant(item, schema.items)).find(Boolean)
  const { properties } = schema
  if (!isJsonObject(value) || !isJsonObject(properties)) return undefined
  for (const key of Object.keys(value)) {
    if (Object.hasOwn(properties, key)) {
      const nested = caseVariant(value[key], properties[key])
      if (nested) return nested
      continue
    }
    const declared = Object.keys(properties).find((name) => fold(name) === fold(key))
    if (declared) return `"${printable(key)}" must be written "${declared}".`
  }
  return undefined
}
