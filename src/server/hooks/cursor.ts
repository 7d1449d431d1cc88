import { createHash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { canonicalJson, isJsonObject, type Json, type JsonObject } from '../../base/json.js'

const RENAMED: Record<string, string> = {
  List: 'LS',
  Fetch: 'WebFetch',
  ApplyPatch: 'apply_patch',
  ReadFile: 'Read',
  updateTodos: 'TodoWrite',
}
const SAME_EVENT_WITHIN_MS = 30_000

/** A call of Cursor's under the name that the other clients have for it. */
export function meantByCursor(name: string, input: Json): [string, Json] {
  if (name === 'ApplyPatch' && typeof input === 'string') return ['apply_patch', { patch: input }]
  if (name === 'EditNotebook' && isJsonObject(input))
    return ['NotebookEdit', { notebook_path: input.target_notebook ?? null, ...input }]
  if (name === 'Grep' && isJsonObject(input) && onlyListsNames(input)) return ['Glob', input]
  return [(Object.hasOwn(RENAMED, name) && RENAMED[name]) || name, input]
}

/** Its Glob comes as a search for nothing. An empty pattern in any other mode shows every line. */
const onlyListsNames = ({ pattern, output_mode: mode }: JsonObject) =>
  mode === undefined ? pattern === undefined : mode === 'files_with_matches' && !pattern

/**
 * Answers an event once, though Cursor sends it to its own hook and to Claude Code's. Judged twice, a call would
 * need two approvals, and would be history twice.
 */
export class CursorEvents {
  readonly #first = new LRUCache<string, { hook: string; reply: Promise<string> }>({
    max: 200,
    ttl: SAME_EVENT_WITHIN_MS,
  })

  once(hook: string, asker: Json, event: Json, answer: () => Promise<string>): Promise<string> {
    const key = createHash('sha256')
      .update(canonicalJson([asker, event]))
      .digest('hex')
    const first = this.#first.get(key)
    if (first && first.hook !== hook) {
      this.#first.delete(key)
      return first.reply
    }
    const reply = answer()
    this.#first.set(key, { hook, reply })
    return reply
  }
}
