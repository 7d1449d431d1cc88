/**
 * PostgreSQL's own parser, as WebAssembly. It is loaded by the first statement, so a deployment with no SQL pays
 * nothing. The package's main entry starts only asynchronously, and neither a decision nor a replay can wait, so
 * this drives the compiled module beneath it. That is why the package is pinned to one version.
 */
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import type { Node, ParseResult } from 'libpg-query'

interface Instance {
  stringToUTF8(text: string, at: number, size: number): void
  UTF8ToString(at: number): string
  getValue(at: number, type: 'i32'): number
  _malloc(size: number): number
  _free(at: number): void
  _wasm_parse_query_raw(text: number): number
  _wasm_free_parse_result(result: number): void
}

/** A statement that cannot be analysed. Its message completes "it cannot be read, because…". */
export class Unreadable extends Error {}

const MODULE = 'libpg-query/wasm/libpg-query'
const ERROR_OFFSET = 8

// Node's types leave this global to those of the browser.
declare const WebAssembly: { Module: new (bytes: Uint8Array) => object }

let compiledWasm: object | undefined
let instance: Instance | undefined

function start(): Instance {
  const require = createRequire(import.meta.url)
  compiledWasm ??= new WebAssembly.Module(readFileSync(require.resolve(`${MODULE}.wasm`)))
  // Given compiled code, the factory fills in its argument before it returns.
  const started = { compiledWasm, readySync: false, print() {}, printErr() {} }
  require(`${MODULE}.js`)(started).catch(() => {})
  if (!started.readySync) throw new Error('The SQL parser could not be started.')
  return started as unknown as Instance
}

function treeOf(parser: Instance, text: string): string | undefined {
  const size = Buffer.byteLength(text) + 1
  const input = parser._malloc(size)
  parser.stringToUTF8(text, input, size)
  const result = parser._wasm_parse_query_raw(input)
  const failed = parser.getValue(result + ERROR_OFFSET, 'i32') !== 0
  const tree = failed ? undefined : parser.UTF8ToString(parser.getValue(result, 'i32'))
  parser._wasm_free_parse_result(result)
  parser._free(input)
  return tree
}

export function parseStatements(text: string): Node[] {
  // The parser would stop at either, and the database might not.
  if (/[\0\p{Surrogate}]/u.test(text)) throw new Unreadable('it holds a NUL or half a character')
  const parser = instance ?? start()
  // An exception out of the module leaves its memory corrupt, so the next statement starts a new one.
  instance = undefined
  let tree: string | undefined
  try {
    tree = treeOf(parser, text)
  } catch {
    throw new Unreadable('it is nested too deeply')
  }
  instance = parser
  if (tree === undefined) throw new Unreadable('it does not parse')
  return ((JSON.parse(tree) as ParseResult).stmts ?? []).flatMap(({ stmt }) => stmt ?? [])
}
