import { join } from 'node:path'
import { isJsonObject, writeJson } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { type DataFolder, writeDurably } from '../deployment/data-folder.js'
import { readUserFile } from '../deployment/user-files.js'

const MAX_TOOLS = 1000
const MAX_DEFINITION_CHARS = 32_768
/** As the providers allow. */
const FUNCTION_NAME = /^[\w-]{1,128}$/

export interface Declared {
  agent: string
  definition: ToolDefinition
  /** Whether the provider runs it. */
  isHosted?: boolean
}

const idOf = ({ agent, definition }: Declared) => `${agent}\n${definition.name}`

/** Tools that applications have declared to their models and that have no contract, for `accept` to review. */
export class DeclaredTools {
  readonly #file: string
  readonly #noted = new Set<string>()

  constructor(data: DataFolder) {
    this.#file = join(data.path, 'declared-tools.json')
  }

  list(): Declared[] {
    const stored = parseJson(readUserFile(this.#file) ?? '[]')
    return (Array.isArray(stored) ? stored.filter(isJsonObject) : []) as unknown as Declared[]
  }

  /** The first definition of a name is kept. `hide` takes the secrets out of it. */
  add(declared: readonly Declared[], hide: (text: string) => string): void {
    const noted = this.#noted
    const fresh = declared.filter(
      (each) => !noted.has(idOf(each)) && FUNCTION_NAME.test(each.definition.name),
    )
    if (fresh.length === 0 || noted.size >= MAX_TOOLS) return
    const all = new Map(this.list().map((each) => [idOf(each), each]))
    for (const each of fresh) {
      noted.add(idOf(each))
      const fits = all.size < MAX_TOOLS && writeJson(each).length <= MAX_DEFINITION_CHARS
      if (fits && !all.has(idOf(each))) all.set(idOf(each), each)
    }
    writeDurably(this.#file, hide(writeJson([...all.values()])))
  }

  remove(reviewed: readonly Declared[]): void {
    const gone = new Set(reviewed.map(idOf))
    writeDurably(this.#file, writeJson(this.list().filter((each) => !gone.has(idOf(each)))))
  }
}
