import { dirname, join } from 'node:path'
import { InterlockError, messageOf } from '../base/errors.js'
import { canonicalJson, isJsonObject, type Json, writeJson } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { writeDurably } from '../deployment/data-folder.js'
import { readUserFile } from '../deployment/user-files.js'

const LOCK_VERSION = 1

/** By `upstream.tool`. */
export type Definitions = ReadonlyMap<string, ToolDefinition>

export function lockFileBeside(policyFile: string): string {
  return join(dirname(policyFile), 'interlock.lock')
}

/** The definitions that a person has accepted; undefined before the first start. */
export function readLock(file: string): Definitions | undefined {
  const text = readUserFile(file)
  if (text === undefined) return undefined
  try {
    const lock = parseJson(text)
    if (!isJsonObject(lock) || !isJsonObject(lock.tools)) throw new Error('It has no "tools".')
    if (lock.version !== LOCK_VERSION)
      throw new Error(`It has format ${lock.version}, and this Interlock reads ${LOCK_VERSION}.`)
    const entries = Object.entries(lock.tools)
    const broken = entries.find(([, tool]) => !isJsonObject(tool) || !isJsonObject(tool.inputSchema))
    if (broken) throw new Error(`"${broken[0]}" has no "inputSchema".`)
    return new Map(entries as [string, ToolDefinition][])
  } catch (error) {
    throw new InterlockError(
      'invalid',
      `${file} cannot be used. ${messageOf(error)} Restore it from version control.`,
    )
  }
}

export function writeLock(file: string, tools: Definitions): void {
  const sorted = Object.fromEntries([...tools].sort(([first], [second]) => (first < second ? -1 : 1)))
  writeDurably(file, `${indented({ version: LOCK_VERSION, tools: sorted })}\n`, 0o644)
}

/** One member a line, so that a change reads well as a diff. Unlike `JSON.stringify`, it keeps exact numbers. */
export function indented(value: Json, margin = ''): string {
  const inner = `${margin}  `
  const block = (lines: string[], open: string, close: string) =>
    lines.length === 0 ? open + close : `${open}\n${inner}${lines.join(`,\n${inner}`)}\n${margin}${close}`
  if (Array.isArray(value))
    return block(
      value.map((item) => indented(item, inner)),
      '[',
      ']',
    )
  if (!isJsonObject(value)) return writeJson(value)
  return block(
    Object.entries(value).map(([key, member]) => `${writeJson(key)}: ${indented(member, inner)}`),
    '{',
    '}',
  )
}

/** Every field counts, because every field can reach the model. */
export function isSameDefinition(
  first: ToolDefinition | undefined,
  second: ToolDefinition | undefined,
): boolean {
  return canonicalJson(first) === canonicalJson(second)
}
