import { applyEdits, type JSONPath, modify, type ParseError, parse, printParseErrorCode } from 'jsonc-parser'
import { InterlockError } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { CLIENTS, type Client, type ClientName } from '../../server/hooks/clients.js'
import { valueAt } from './codex-config.js'
import { commandLine, quoted, SHELL } from './command-line.js'

const TIMEOUT_SECONDS = 30
const WRITABLE = ['sandbox', 'filesystem', 'allowWrite']

/** Claude Code would use Git Bash if it found one, and Cursor runs the same entries in PowerShell. */
const CLAUDE_CODES_SHELL = SHELL === 'powershell' ? { shell: SHELL } : {}

const group = (hook: object) => ({ hooks: [{ type: 'command', ...hook }] })

const ENTRIES: Record<ClientName, (command: string, isBeforeTool: boolean) => object> = {
  'claude-code': (command, closed) =>
    group({
      command,
      ...CLAUDE_CODES_SHELL,
      timeout: TIMEOUT_SECONDS,
      ...(closed && { onFailure: 'block' }),
    }),
  codex: (command) => group({ command, timeout: TIMEOUT_SECONDS }),
  cursor: (command, failClosed) => ({ command, timeout: TIMEOUT_SECONDS, failClosed }),
  gemini: (command) => group({ name: 'interlock', command, timeout: TIMEOUT_SECONDS * 1000 }),
}

const hooksOf = (entry: Json) => (isJsonObject(entry) && Array.isArray(entry.hooks) ? entry.hooks : [entry])

const isHookOf = (client: ClientName, hook: Json): hook is JsonObject =>
  isJsonObject(hook) &&
  new RegExp(`(?:main\\.js|interlock)["']? hook ${client}\\b`).test(String(hook.command))

/** One of Interlock's hooks, at its entry's place in the event's list and its own in the entry. */
export interface Installed {
  event: string
  at: [number, number]
  hook: JsonObject
}

/** The hooks by which the settings ask this deployment. None, unless it is asked before a tool runs. */
export function hooksAsking(text: string, file: string, client: ClientName, config: string): Installed[] {
  const { events }: Client = CLIENTS[client]
  const found = Object.keys(events).flatMap((event) =>
    entriesIn(text, file, event).flatMap((entry, outer) =>
      hooksOf(entry).flatMap((hook, inner): Installed[] =>
        isHookOf(client, hook) && String(hook.command).includes(` --config ${quoted(config)}`)
          ? [{ event, at: [outer, inner], hook }]
          : [],
      ),
    ),
  )
  return found.some(({ event }) => events[event] === 'before') ? found : []
}

/**
 * The settings with the hook that `words` run in place of any earlier one, or with none. The rest is kept.
 * `tickets` is a folder that Claude Code's own sandbox must let a command write.
 */
export function withHook(
  text: string,
  file: string,
  client: ClientName,
  words?: string[],
  tickets?: string,
): string {
  let edited = text.trim() === '' ? '{}\n' : text
  const insertSpaces = !/^\t/m.test(edited)
  const set = (path: JSONPath, value: unknown) => {
    const formattingOptions = { insertSpaces, tabSize: /^ +/m.exec(edited)?.[0].length ?? 2 }
    edited = applyEdits(edited, modify(edited, path, value, { formattingOptions }))
  }
  const isOurs = (hook: Json) => isHookOf(client, hook)

  if (words && client === 'cursor' && settingsIn(edited, file).version === undefined) set(['version'], 1)
  if (tickets && client === 'claude-code') {
    const listed = valueAt(settingsIn(edited, file), WRITABLE) ?? []
    const at = [listed].flat().indexOf(tickets)
    if (words && at < 0 && Array.isArray(listed)) set([...WRITABLE, -1], tickets)
    if (!words && at >= 0) set([...WRITABLE, at], undefined)
  }
  for (const [event, kind] of Object.entries(CLIENTS[client].events)) {
    const entries = entriesIn(edited, file, event)
    const wanted = words && ENTRIES[client](commandLine(words, kind === 'before'), kind === 'before')
    const ours = entries.filter((entry) => hooksOf(entry).some(isOurs))
    if (JSON.stringify(ours) === JSON.stringify(wanted ? [wanted] : [])) continue
    for (const [index, entry] of [...entries.entries()].reverse()) {
      const others = hooksOf(entry).filter((hook) => !isOurs(hook))
      if (!ours.includes(entry)) continue
      if (others.length > 0) set(['hooks', event, index, 'hooks'], others)
      else set(['hooks', event, index], undefined)
    }
    if (wanted) set(['hooks', event, -1], wanted)
    else if (entriesIn(edited, file, event).length === 0) set(['hooks', event], undefined)
  }
  return edited
}

export function settingsIn(text: string, file: string) {
  const errors: ParseError[] = []
  const settings: Json = parse(text, errors, { allowTrailingComma: true })
  const [error] = errors
  if (!error && isJsonObject(settings)) return settings
  const cause = error
    ? `${printParseErrorCode(error.error)} on line ${text.slice(0, error.offset).split('\n').length}`
    : 'It holds no object'
  throw new InterlockError('invalid', `Cannot read ${file} as JSON. ${cause}.`)
}

function entriesIn(text: string, file: string, event: string): Json[] {
  const { hooks = {} } = settingsIn(text, file)
  const entries = isJsonObject(hooks) ? (hooks[event] ?? []) : undefined
  if (Array.isArray(entries)) return entries
  throw new InterlockError('invalid', `In ${file}, "hooks" must be an object and its "${event}" a list.`)
}
