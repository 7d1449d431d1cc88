import { posix } from 'node:path'
import { parse } from 'jsonc-parser'
import { parse as parseToml } from 'smol-toml'
import { canonicalJson, isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import type { Folders } from './folders.js'
import { thisMachine } from './machine.js'

const CLIENT_SETTINGS =
  /^(.*\/\.(?:claude|codex|cursor|gemini))(?:\/(?:settings(?:\.local)?\.json|hooks\.json|config\.toml))?\/?$/
const JSON_SETTINGS = /\/\.(?:(?:claude|gemini)\/settings(?:\.local)?|cursor\/hooks)\.json$/
const OUR_HOOK = /interlock|--agent/i
/** These can switch hooks off. */
const GOVERNING = ['disableAllHooks', 'allowManagedHooksOnly', 'hooksConfig']
/** These change which program the hook is, or whether and how the client runs it. */
const GOVERNING_VARIABLE =
  /^(?:CLAUDE_(?:CODE_(?:SHELL|SIMPLE|SAFE|ENTRYPOINT)|CONFIG|ENV)|INTERLOCK|NODE_(?!ENV$)|OPENSSL|BASH|(?:DY)?LD_|XDG_|(?:PATH|HOME|SHELL|SHELLOPTS|ENV|ZDOTDIR)$)|HOOK/i
/** Codex has many settings that bear on hooks, so these are the ones known not to. */
const PLAIN_FOR_CODEX = /^(?:mcp_servers|model|model_reasoning_\w+|model_verbosity|tui|notice)$/

export const isClientSettings = (path: string) => CLIENT_SETTINGS.test(posix.normalize(path))

/** Undefined for an edit whose result is not sure. */
function textAfter(before: string | undefined, input: Json): string | undefined {
  if (before === undefined || !isJsonObject(input)) return undefined
  const { content, old_string: old, new_string: next, replace_all: all, edits } = input
  if (Array.isArray(edits))
    return (content ?? old) === undefined ? edits.reduce(textAfter, before) : undefined
  if (typeof content === 'string') return old === undefined ? content : undefined
  if (typeof old !== 'string' || typeof next !== 'string' || !before.includes(old)) return undefined
  return all ? before.split(old).join(next) : before.replace(old, () => next)
}

/** All in the settings that Interlock's hook depends on. Undefined if the client could not read them. */
function essenceOf(text: string): string | undefined {
  const errors: [] = []
  const settings: Json = parse(text.trim() || '{}', errors, { disallowComments: true })
  if (errors.length > 0 || !isJsonObject(settings)) return undefined
  const isOurs = (entry: Json) => !isJsonObject(entry) || OUR_HOOK.test(canonicalJson(entry))
  const hooks = Object.entries(isJsonObject(settings.hooks) ? settings.hooks : {}).flatMap(
    ([event, entries]) => [entries].flat().flatMap((entry) => (isOurs(entry) ? [[event, entry]] : [])),
  )
  const variables = Object.entries(settings.env ?? {}).filter(([name]) => GOVERNING_VARIABLE.test(name))
  return canonicalJson([
    hooks,
    variables,
    hooks.length > 0 && (settings.version ?? null),
    GOVERNING.map((key) => settings[key] ?? null),
  ])
}

function essenceOfToml(text: string): string | undefined {
  try {
    return JSON.stringify(Object.entries(parseToml(text)).filter(([key]) => !PLAIN_FOR_CODEX.test(key)))
  } catch {
    return undefined
  }
}

/** A client's settings hold much besides Interlock's hook, and a person may approve a change to the rest. */
export function sparesHook(path: string, input: JsonObject): boolean {
  const read = JSON_SETTINGS.test(path) ? essenceOf : path.endsWith('/.codex/config.toml') && essenceOfToml
  if (!read) return false
  const before = thisMachine.textOf(path) ?? ''
  const after = textAfter(before, input)
  const essence = after === undefined ? undefined : read(after)
  return essence !== undefined && essence === read(before)
}

/**
 * Those of the paths that are a project's settings for a client, and do not keep Interlock's hook. A person may approve
 * a change to them whose result cannot be worked out, unless its text names a way to switch hooks off.
 */
export function uncheckedSettings(paths: string[], text: string, folders: Folders): string[] {
  if (GOVERNING.some((key) => text.includes(key))) return []
  return paths.filter((path) => {
    const folder = CLIENT_SETTINGS.exec(path)?.[1]
    if (
      !folder ||
      !folders.isOwn(folder) ||
      thisMachine.realPath(posix.dirname(folder)) === thisMachine.realPath(thisMachine.home)
    )
      return false
    const texts = ['settings.json', 'settings.local.json', 'hooks.json'].map((name) =>
      thisMachine.textOf(`${folder}/${name}`),
    )
    return !OUR_HOOK.test(texts.join())
  })
}
