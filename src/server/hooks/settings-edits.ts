import { parse } from 'jsonc-parser'
import { canonicalJson, isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { thisMachine } from './machine.js'

const SETTINGS = /\/\.(?:claude|gemini)\/settings(?:\.local)?\.json$/
/** These can switch hooks off, or change how they and the commands run. */
const GOVERNING = ['disableAllHooks', 'allowManagedHooksOnly', 'hooksConfig', 'env', 'sandbox']

/** Undefined for an edit whose result is not sure. */
function textAfter(
  before: string,
  { content, old_string: old, new_string: next, replace_all: all }: JsonObject,
) {
  if (typeof content === 'string') return old === undefined ? content : undefined
  if (typeof old !== 'string' || typeof next !== 'string' || !before.includes(old)) return undefined
  return all ? before.split(old).join(next) : before.replace(old, () => next)
}

/** All in the settings that Interlock's hook depends on. Undefined if the client could not read them. */
function essenceOf(text: string): string | undefined {
  const errors: [] = []
  const settings: Json = parse(text.trim() || '{}', errors, { disallowComments: true })
  if (errors.length > 0 || !isJsonObject(settings)) return undefined
  const isOurs = (entry: Json) => !isJsonObject(entry) || /interlock|--agent/i.test(canonicalJson(entry))
  const hooks = Object.entries(isJsonObject(settings.hooks) ? settings.hooks : {}).flatMap(
    ([event, entries]) => [entries].flat().flatMap((entry) => (isOurs(entry) ? [[event, entry]] : [])),
  )
  return canonicalJson([hooks, GOVERNING.map((key) => settings[key] ?? null)])
}

/** A client's settings hold much besides Interlock's hook, and a person may approve a change to the rest. */
export function sparesHook(path: string, input: JsonObject): boolean {
  if (!SETTINGS.test(path)) return false
  const before = thisMachine.textOf(path) ?? ''
  const after = textAfter(before, input)
  const essence = after === undefined ? undefined : essenceOf(after)
  return essence !== undefined && essence === essenceOf(before)
}
