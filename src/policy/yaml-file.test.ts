import { expect, it } from 'vitest'
import { z } from 'zod'
import { formatProblem } from './problem.js'
import { readYamlFile } from './yaml-file.js'

const server = z.strictObject({ host: z.string(), port: z.number().optional() })
const read = (text) => readYamlFile('a.yaml', text, z.record(z.string(), server))
const problemsOf = (text) =>
  read(text).problems.map(({ line, column, message }) => `${line}:${column} ${message}`)

it('reads a byte order mark, CRLF, anchors and merge keys, and finds merged values', () => {
  const file = read('\uFEFFa: &a { host: x }\r\nb:\r\n  <<: *a\r\n  port: 1\r\n')
  expect(file.value).toEqual({ a: { host: 'x' }, b: { host: 'x', port: 1 } })
  expect(file.problemAt(['b', 'host'], 'm')).toMatchObject({
    line: 1,
    column: 15,
    excerpt: 'a: &a { host: x }',
  })
})

it('reads an empty file as an empty map', () => {
  expect(read('# nothing\n').value).toEqual({})
})

it.each([
  ['a: { host: x }\na: { host: y }', '2:1 This key appears twice in one map'],
  ['a:\n\thost: x', '2:1 A tab is used to indent'],
  ['a: { host: x }\n---\nb: { host: y }', '2:1 The file holds more than one YAML document'],
  ['a:\n  host: !call.external', '2:9 YAML reads a leading "!" as a tag'],
  ['a:\n  host: ! call.external', '2:11 YAML reads a leading "!" as a tag'],
  ['```yaml\na: { host: x }\n```', '1:1 This line is a Markdown code fence'],
  ['a:\n  host:\u00a0x', '2:8 This is a no-break space'],
  ['a:\n\u00a0\u00a0host: x', '2:1 This is a no-break space'],
  ['a:\n    host: x\n  port: 1', '3:1 This is not indented like the lines beside it'],
  ['a: *b', '1:4 No anchor "&b" comes before this alias'],
  ['a: &a { host: *a }', '1:15 "&a" contains itself'],
  ['__proto__: { host: x }', '1:1 "__proto__" cannot be a key'],
  ['- a', '1:1 The file must be a map, but is a list'],
])('refuses %j', (text, problem) => {
  expect(problemsOf(text)).toEqual([problem])
})

it('reports every departure from the schema', () => {
  expect(problemsOf('a: { hots: x }\nb: { host: 1 }\nc:')).toEqual([
    '1:1 "host" is missing',
    '1:6 Unknown key "hots"',
    '2:12 "host" must be text, but is a number',
    '3:1 "c" must be a map, but is empty',
  ])
})

it('prints a problem with its source line and help', () => {
  expect(read('a: { host: x, prot: 1 }').problems.map(formatProblem)).toEqual([
    [
      'a.yaml:1:15: error: Unknown key "prot"',
      '  1 | a: { host: x, prot: 1 }',
      '    |               ^',
      '  Did you mean "port"?',
    ].join('\n'),
  ])
})

it('keeps control characters out of the terminal', () => {
  expect(read('a: { host: x, "\\e[2J": 1 }').problems.map(formatProblem).join()).not.toContain('\u001b')
})
