import { type Document, parseDocument, visit, type YAMLError } from 'yaml'
import type { ZodType } from 'zod'
import { messageOf } from '../base/errors.js'
import { type Problem, problemIn, sortProblems } from './problem.js'
import { type Departure, departuresOf, wordIssue } from './yaml/issues.js'
import { offsetOf, type Pointer } from './yaml/positions.js'

const MAX_ALIAS_EXPANSIONS = 10_000
const QUOTE_IT = 'Put a value in quotes if it starts with a symbol or holds ": ".'

/** Clearer words for the library's errors: a message and its help. */
const SYNTAX_ERRORS: Partial<Record<YAMLError['code'], [string, string]>> = {
  DUPLICATE_KEY: ['This key appears twice in one map', 'Remove or rename one of the two.'],
  TAB_AS_INDENT: ['A tab is used to indent', 'YAML is indented with spaces.'],
  MULTIPLE_DOCS: ['The file holds more than one YAML document', 'Remove this "---" line.'],
  TAG_RESOLVE_FAILED: ['YAML reads a leading "!" as a tag', 'Put the whole value in quotes.'],
  BAD_INDENT: [
    'This is not indented like the lines beside it',
    'Check the indentation, and that each bracket above is closed.',
  ],
  BLOCK_AS_IMPLICIT_KEY: ['A map cannot start here', `Check the indentation. ${QUOTE_IT}`],
}

/** What copying from a web page or a chat leaves behind. The library's errors for these point elsewhere. */
const PASTED: [RegExp, string, string][] = [
  [/^```/m, 'This line is a Markdown code fence', 'Remove it, and the one that closes it.'],
  [/(?<=^ *(?:-|[\w.-]+:)?)\u00a0/m, 'This is a no-break space', 'Type an ordinary space in its place.'],
]

export interface YamlFile<T> {
  /** Present when there are no problems. */
  value?: T
  problems: Problem[]
  /** What the file says, before the schema is applied. Undefined when it is not YAML. */
  data?: unknown
  departures: Departure[]
  offsetAt(path: readonly PropertyKey[], pointer?: Pointer): number
  problemAt(path: readonly PropertyKey[], message: string, help?: string, pointer?: Pointer): Problem
}

/** Reads YAML against a schema, and keeps positions for mistakes that are found later. An empty file is an empty map. */
export function readYamlFile<T>(file: string, text: string, schema: ZodType<T>): YamlFile<T> {
  const document = parseDocument(text, { merge: true, prettyErrors: false, stringKeys: true })
  const offsetAt: YamlFile<T>['offsetAt'] = (path, pointer = {}) => offsetOf(document, text, path, pointer)
  const problemAt: YamlFile<T>['problemAt'] = (path, message, help, pointer) =>
    problemIn(file, text, offsetAt(path, pointer), message, help)
  const unreadable = (problems: Problem[]) => ({ problems, departures: [], offsetAt, problemAt })

  const faults = syntaxProblems(file, text, document)
  if (faults.length > 0) return unreadable(pastedIn(file, text) ?? faults)
  let data: unknown
  try {
    data = document.toJS({ maxAliasCount: MAX_ALIAS_EXPANSIONS }) ?? {}
  } catch (error) {
    return unreadable([problemAt([], messageOf(error))])
  }
  const parsed = schema.safeParse(data, { error: wordIssue, reportInput: true })
  const pasted = parsed.error && pastedIn(file, text)
  if (pasted) return unreadable(pasted)
  const departures = departuresOf(parsed.error?.issues ?? [])
  const problems = departures.map(({ path, message, help, key }) => problemAt(path, message, help, { key }))
  return { value: parsed.data, problems: sortProblems(problems), data, departures, offsetAt, problemAt }
}

/** Asked only of a file that has mistakes, since a block of text may hold either. */
function pastedIn(file: string, text: string): Problem[] | undefined {
  const problems = PASTED.flatMap(([pattern, message, help]) => {
    const offset = text.search(pattern)
    return offset < 0 ? [] : problemIn(file, text, offset, message, help)
  })
  return problems.length > 0 ? problems : undefined
}

function syntaxProblems(file: string, text: string, document: Document): Problem[] {
  const problems = [...document.errors, ...document.warnings].map((error) => {
    const [message, help] = SYNTAX_ERRORS[error.code] ?? [error.message, QUOTE_IT]
    return problemIn(file, text, error.pos[0], message, help)
  })
  const report = (range: readonly number[] | null | undefined, message: string, help?: string) =>
    void problems.push(problemIn(file, text, range?.[0] ?? 0, message, help))
  const anchors = new Map<string, unknown>()
  visit(document, {
    Alias(_, { source, range }, ancestors) {
      if (!anchors.has(source)) report(range, `No anchor "&${source}" comes before this alias`, QUOTE_IT)
      else if (ancestors.some((node) => node === anchors.get(source)))
        report(range, `"&${source}" contains itself`)
    },
    Value(role, node) {
      if (node.anchor) anchors.set(node.anchor, node)
      // Both would otherwise vanish without a word: the first negates a condition, the second is dropped by schemas.
      if (node.tag === '!')
        report(node.range, 'YAML reads a leading "!" as a tag', 'Put the whole value in quotes.')
      if (role === 'key' && String(node) === '__proto__') report(node.range, '"__proto__" cannot be a key')
    },
  })
  // One slip often sets off several errors on its line.
  return sortProblems(problems).filter((problem, index, all) => problem.line !== all[index - 1]?.line)
}
