// Properties of the parsers that have none beside their source.

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { afterAll, expect, test } from 'vitest'
import { runLinesIn } from '../../src/analysis/replay/run-lines.js'
import { formatDecimal, parseDecimal } from '../../src/base/decimal.js'
import { formatDuration, parseDuration } from '../../src/base/duration.js'
import { InterlockError } from '../../src/base/errors.js'
import { canonicalJson } from '../../src/base/json.js'
import { isoDate } from '../../src/history/values/dates.js'
import { parseResultText } from '../../src/history/values/parse-result.js'
import { newPrivateKey } from '../../src/receipts/new-key.js'
import { readBundle, signBundle } from '../../src/runtime/bundles/bundle.js'
import { RpcError, readMessage } from '../../src/server/mcp/message.js'
import { readPairs } from '../../src/server/plain-http/decode.js'
import { argvOf } from '../../src/upstreams/commands/template.js'
import { fillPath, PathTable } from '../../src/upstreams/openapi/path-table.js'
import { Fault } from '../../src/verify/fault.js'
import { Keys, lineOfKey, parseKeys } from '../../src/verify/keys.js'
import { readCheckpoints } from '../../src/verify/notes.js'
import { parseReceipt } from '../../src/verify/receipt.js'
import { damaged, holds, SEEDED, textOf } from './properties.js'

const folder = mkdtempSync(join(tmpdir(), 'interlock-parsers-'))
afterAll(() => rmSync(folder, { recursive: true }))

function fileOf(content) {
  writeFileSync(join(folder, 'input'), content)
  return join(folder, 'input')
}

/** The result, or undefined for an error that was written for a person. Any other fails the test. */
function orRefused(parse) {
  try {
    return parse()
  } catch (error) {
    if (![InterlockError, Fault, RpcError].some((kind) => error instanceof kind)) throw error
  }
}

const base64 = (length) =>
  fc
    .uint8Array({ minLength: length, maxLength: length })
    .map((bytes) => Buffer.from(bytes).toString('base64'))

test('durations are read back, and anything else is a whole number of milliseconds or nothing', () => {
  holds(fc.nat(999_999_999), (ms) => expect(parseDuration(formatDuration(ms))).toBe(ms))
  holds(textOf(...'0159.-e smhd'), (text) => {
    const ms = parseDuration(text) ?? 0
    expect(Number.isInteger(ms) && ms >= 0).toBe(true)
  })
})

test('decimals are read back, and agree with Number', () => {
  holds(fc.bigInt(-(10n ** 63n), 10n ** 63n), (units) =>
    expect(parseDecimal(formatDecimal(units))).toBe(units),
  )
  holds(textOf(...'000159.-+eEx_ '), (text) => {
    const units = parseDecimal(text)
    if (units !== undefined) expect(Number(formatDecimal(units)) === Number(text)).toBe(true)
  })
})

test('a date is the same in every spelling', () => {
  const dates = fc.date({ min: new Date('1900-01-01'), max: new Date('2200-01-01'), noInvalidDate: true })
  const spellings = ['en-US', 'en-GB'].flatMap((locale) =>
    ['long', 'medium'].map((dateStyle) => new Intl.DateTimeFormat(locale, { dateStyle, timeZone: 'UTC' })),
  )
  holds(dates, fc.constantFrom(...spellings), (date, spelling) =>
    expect(isoDate(spelling.format(date))).toBe(date.toISOString().slice(0, 10)),
  )
})

test('a damaged result is read or left as text, and changes no prototype', () => {
  const results = fc.constantFrom(
    "[{'a': (1, None), '__proto__': {'b': 'c\\x41'}, 'd': datetime.datetime(2024, 5, 1, 9, 0)}]",
    "- a: 1\n  __proto__:\n    b: 'c'\n  d: |\n    text\n- e: [1, 2]\n",
    '{"a": [1e999, {"__proto__": {"b": "\\ud800"}}]}',
  )
  holds(damaged(results), (text) => {
    const first = parseResultText(text)?.[0] ?? {}
    expect(Object.getPrototypeOf(first)?.b).toBeUndefined()
    expect({}.b).toBeUndefined()
  })
})

test('keys files are read back, and damaged ones are usable or refused', () => {
  const role = fc.constantFrom('decider', 'recorder', 'witness', 'approver')
  const keys = fc.array(fc.record({ role, name: fc.stringMatching(/^[\w.-]{1,9}$/), publicKey: base64(32) }))
  const forms = [
    (all) => all.map(lineOfKey).join('\r\n'),
    (all) => JSON.stringify({ format: 1, keys: all }, null, 1),
  ]
  holds(keys, fc.constantFrom(...forms), (all, form) => expect(parseKeys(form(all), 'keys')).toEqual(all))
  holds(damaged(keys.chain((all) => fc.constantFrom(...forms.map((form) => form(all))))), (text) =>
    orRefused(() => new Keys(parseKeys(text, 'keys'))),
  )
})

test('a checkpoint says only what its signed body says', () => {
  const notes = fc
    .tuple(fc.integer({ min: 1 }), base64(32), base64(68))
    .map(
      ([size, root, signature]) =>
        `interlock/a1\n${size}\n${root}\nbeside b2 7\n\n— interlock/a1 ${signature}\n`,
    )
  holds(notes, (note) => expect(readCheckpoints(fileOf(note))[0].signatures).toHaveLength(1))
  holds(damaged(notes), (note) => {
    for (const { log, size, root, beside, body } of orRefused(() => readCheckpoints(fileOf(note))) ?? []) {
      const others = beside.map((other) => `beside ${other.log} ${other.size}\n`).join('')
      expect(body).toBe(`interlock/${log}\n${size}\n${root}\n${others}`)
    }
  })
})

test("a receipt's line is canonical or refused", () => {
  const lines = fc
    .jsonValue()
    .map((more) =>
      canonicalJson({ v: 1, log: 'a', index: 0, prev: '', seq: 1, time: 2, kind: 'policy', more }),
    )
  holds(lines, (line) => expect(parseReceipt(line).seq).toBe(1))
  holds(damaged(lines), (line) => {
    const receipt = orRefused(() => parseReceipt(line))
    if (receipt) expect(canonicalJson(receipt)).toBe(line)
  })
})

test('a bundle is read back, and a damaged one is a bundle or refused', async () => {
  const bundle = {
    format: 1,
    version: 3,
    kind: 'stops',
    stops: [{ kind: 'agent', name: 'ops', reason: 'A drill.' }],
  }
  expect(readBundle(await signBundle(bundle, newPrivateKey()))).toEqual(bundle)
  const wrap = (payload) => `e30.${Buffer.from(payload).toString('base64url')}.AA`
  const text = fc.constant(JSON.stringify(bundle))
  holds(fc.oneof(damaged(text).map(wrap), damaged(text.map(wrap)), fc.json().map(wrap)), (signed) =>
    expect(orRefused(() => readBundle(signed))?.format ?? 1).toBe(1),
  )
})

test('recorded runs keep their line numbers, plain or gzipped', async () => {
  const lines = fc.array(textOf('{}', 'é', '😀', ' ', '\r'))
  const property = fc.asyncProperty(lines, fc.boolean(), async (written, isZipped) => {
    const text = written.join('\n')
    const read = []
    for await (const line of runLinesIn(fileOf(isZipped ? gzipSync(text) : text), () => {})) read.push(line)
    expect(read).toEqual(
      written.flatMap((line, index) => (line.trim() ? { number: index + 1, text: line.trim() } : [])),
    )
  })
  await fc.assert(property, { ...SEEDED, numRuns: 200 })
})

test('an OpenAPI path gives back the values that it was filled with', () => {
  const template = '/repos/{owner}/files/v{name}.json'
  const table = new PathTable()
  table.add('GET', template, 'file')
  const value = fc.string({ unit: 'grapheme', minLength: 1 })
  holds(fc.record({ owner: value, name: value }), (values) => {
    const [{ variables }] = table.match(
      'GET',
      fillPath(template, (name) => encodeURIComponent(values[name])),
    )
    expect(Object.fromEntries(variables)).toEqual(values)
  })
  holds(
    damaged(fc.constant('/repos/a/files/vb.json')).filter((path) => !path.includes('%')),
    (path) => {
      for (const { variables } of table.match('GET', path))
        expect(fillPath(template, (name) => variables.get(name)).toLowerCase()).toBe(path.toLowerCase())
    },
  )
})

test('a query or form loses no value', () => {
  const valuesIn = ({ texts, members }) => [...texts, ...[...members.values()].flatMap(valuesIn)]
  holds(textOf('a', '__proto__', '[', ']', '[]', '=', '&', '%5B', '%', '+'), (text) => {
    const entry = orRefused(() => readPairs(text, ['a[a]']))
    if (entry) expect(valuesIn(entry).sort()).toEqual([...new URLSearchParams(text).values()].sort())
  })
})

test("a command's argument stays one word, and is never an option", () => {
  const template = {
    groups: [['--name={name}'], ['{word}']],
    args: { name: { type: 'string' }, word: { type: 'string' } },
  }
  const value = textOf('a', ' ', '-', '{name}', '{word}', '$&', '"', '\n')
  holds(value, value, (name, word) => {
    const make = () => argvOf(template, { name, word }, '/')
    if ([name, word].some((each) => each === '' || each.startsWith('-')))
      expect(make).toThrow('cannot be empty')
    else expect(make()).toEqual([`--name=${name}`, word])
  })
})

test('an MCP message of any shape is read or refused', () => {
  const or = (value) => fc.oneof(fc.constant(value), fc.jsonValue({ maxDepth: 1 }))
  const params = fc.oneof(fc.record({ _meta: or({}) }), or({}))
  const bodies = fc.record(
    { jsonrpc: or('2.0'), id: or(1), method: or('ping'), params },
    { requiredKeys: ['jsonrpc'] },
  )
  holds(fc.oneof(bodies, fc.jsonValue()), (body) => {
    const message = orRefused(() => readMessage(body))
    if (message) expect([body.jsonrpc, typeof message.method]).toEqual(['2.0', 'string'])
  })
})
