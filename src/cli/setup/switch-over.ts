import { chmodSync, existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { InterlockError } from '../../base/errors.js'
import { type DataFolder, readIfPresent, writeDurably } from '../../deployment/data-folder.js'
import { sha256 } from '../../receipts/chain.js'
import { isToml } from './dialects.js'
import { JsonEditor } from './json-edits.js'
import { AGENT } from './policy-text.js'
import type { Reached } from './survey.js'
import { TomlEditor } from './toml-edits.js'

/** In one of a client's lists of servers, the entry that takes the place of the `moved` ones. */
interface ListChange {
  list: string[]
  moved: string[]
  name: string
  entry: {
    type?: 'stdio'
    command: string
    args: string[]
    env?: Record<string, string>
    env_vars?: string[]
  }
}

export interface ClientChange {
  file: string
  lists: ListChange[]
  /** Present while the file is changed. `digest` is of the text that was written. */
  applied?: { backup: string; digest: string }
}

const SCRIPT = fileURLToPath(new URL('../main.js', import.meta.url))
const recordFile = (data: DataFolder) => join(data.path, 'clients.json')

export function readChanges(data: DataFolder): ClientChange[] {
  return JSON.parse(readIfPresent(recordFile(data)) ?? '[]')
}

export function saveChanges(data: DataFolder, changes: readonly ClientChange[]): void {
  data.create()
  writeDurably(recordFile(data), JSON.stringify(changes, null, 2))
}

/** Paths are absolute, because a desktop app has neither the shell's PATH nor its folder. */
export function bridgeEntry(config: string): ListChange['entry'] {
  return { command: process.execPath, args: [SCRIPT, 'connect', '--agent', AGENT, '--config', config] }
}

export function planChanges(reached: readonly Reached[], config: string): ClientChange[] {
  const changes = new Map<string, ClientChange>()
  for (const { sources, variables } of reached) {
    for (const { file, list, name, entry } of sources) {
      const { lists } = changes.get(file) ?? { lists: [] as ListChange[] }
      changes.set(file, { file, lists })
      let change = lists.find((each) => each.list.join('\n') === list.join('\n'))
      if (!change) {
        const type = list.at(-1) === 'servers' ? 'stdio' : undefined
        // A client that starts only the servers on a list would not start one with a new name.
        const bridge = entry?.isAllowListed ? name : freeName(file, list)
        change = { list, moved: [], name: bridge, entry: { ...(type && { type }), ...bridgeEntry(config) } }
        lists.push(change)
      }
      change.moved.push(name)
      // A default may be a secret, and interlock.yaml has it already.
      for (const [variable, written] of Object.entries(variables))
        if (isToml(file)) change.entry.env_vars = [...new Set([...(change.entry.env_vars ?? []), variable])]
        else change.entry.env = { ...change.entry.env, [variable]: written.replace(/:-.*/s, ':-}') }
    }
  }
  return [...changes.values()]
}

function freeName(file: string, list: string[]): string {
  const editor = editorOf(file)
  let name = 'interlock'
  for (let count = 2; editor.has([...list, name]); count++) name = `interlock-${count}`
  return name
}

/** Unlike `readUserFile`, this keeps a byte order mark. */
const editorOf = (file: string) =>
  new (isToml(file) ? TomlEditor : JsonEditor)(file, readFileSync(file, 'utf8'))
type Editor = ReturnType<typeof editorOf>

/** A link stays a link, and the file keeps its permissions. */
function replaceText(file: string, text: string): void {
  const real = realpathSync(file)
  const mode = statSync(real).mode & 0o777
  writeDurably(real, text, mode)
  chmodSync(real, mode)
}

/** Points the clients at Interlock. Backups hold secrets, so they go in the data folder, out of agents' reach. */
export function applyChanges(data: DataFolder): ClientChange[] {
  const changes = readChanges(data)
  for (const change of changes.filter(({ applied }) => !applied)) {
    const editor = editorOf(change.file)
    const original = editor.text
    for (const { list, moved, name, entry } of change.lists) {
      if (!editor.has(list))
        throw new InterlockError('refused', `${change.file} no longer has "${list.join('.')}".`)
      for (const each of [...moved, name]) editor.remove(list, each)
      editor.add(list, name, entry)
    }
    const backup = join(
      data.path,
      'backups',
      `${sha256(change.file + original).slice(0, 8)}-${basename(change.file)}`,
    )
    writeDurably(backup, original)
    // Recorded first, so that a crash leaves nothing that cannot be undone.
    change.applied = { backup, digest: sha256(editor.text) }
    saveChanges(data, changes)
    try {
      replaceText(change.file, editor.text)
    } catch (error) {
      change.applied = undefined
      saveChanges(data, changes)
      throw error
    }
  }
  return changes
}

/** A file that was not edited since is restored byte for byte. In any other, only the servers are put back. */
export function undoChanges(data: DataFolder): { file: string; isExact: boolean }[] {
  const changes = readChanges(data)
  return changes.flatMap((change) => {
    const { file, lists, applied } = change
    if (!applied) return []
    const original = editorOf(applied.backup)
    const current = existsSync(file) ? editorOf(file) : undefined
    const isExact = !current || sha256(current.text) === applied.digest
    if (!current) writeDurably(file, original.text)
    else replaceText(file, isExact ? original.text : putBack(current, original, lists, applied.backup))
    change.applied = undefined
    saveChanges(data, changes)
    return { file, isExact }
  })
}

function putBack(current: Editor, original: Editor, lists: ListChange[], backup: string): string {
  for (const { list, moved, name } of lists) {
    if (!current.has(list))
      throw new InterlockError(
        'refused',
        `"${list.join('.')}" has been removed since. Copy the servers back from ${backup}.`,
      )
    current.remove(list, name)
    for (const server of [...moved].reverse()) {
      const written = original.valueText(list, server)
      if (written !== undefined && !current.has([...list, server])) current.add(list, server, written)
    }
  }
  return current.text
}
