import { type Environment, Optional, ParseError, type ParseResult } from '@marcbachmann/cel-js'
import { messageOf } from '../../base/errors.js'
import { suggest } from '../../base/suggest.js'
import { baseEnvironment, FIELDS_OF_TYPE, globs, isReserved, LINEAR_MATCHES, regexes } from './environment.js'
import { type MethodCall, type Reference, survey, textOf } from './references.js'

/** Takes a mistake at a character of the expression. */
export type Report = (offset: number, message: string, help?: string) => void

/** The CEL type of each variable in scope. */
export type Variables = Readonly<Record<string, string>>

export interface Compiled {
  type: string
  /** What it reads of the variables in scope. */
  references: readonly Reference[]
  /** An optional result is unwrapped, to undefined when it is empty. */
  evaluate(variables: Record<string, unknown>): unknown
}

/** Stands in for an expression with mistakes, so that checking can go on. */
export const BROKEN = 'broken'

const FUNCTIONS = baseEnvironment.getDefinitions().functions.filter(({ name }) => name !== LINEAR_MATCHES)
const METHODS = new Set(FUNCTIONS.filter(({ receiverType }) => receiverType).map(({ name }) => name))

/** Compiles the expressions of one policy, whose constants it holds. */
export class Compiler {
  readonly #root: Environment
  readonly #environments = new Map<string, Environment>()

  constructor(private readonly values: ReadonlyMap<string, unknown>) {
    this.#root = baseEnvironment
      .clone()
      .registerConstant('values', 'map<string, dyn>', Object.fromEntries(values))
  }

  compile(text: string, variables: Variables, report: Report): Compiled {
    const program = this.#parse(text, variables, report)
    if (!program) return broken(text, [])
    const { references, methods } = survey(program.ast)
    const inScope = references.filter(({ variable }) => Object.hasOwn(variables, variable))
    let isSound = true
    const fail: Report = (...mistake) => {
      isSound = false
      report(...mistake)
    }
    for (const reference of references) this.#checkNames(reference, variables, fail)
    for (const method of methods) prepareMethod(method, fail)
    // The type checker stops at its first complaint, which would repeat one of those above.
    if (!isSound) return broken(text, inScope)
    const { type, error } = program.check()
    if (error || !type) {
      report(error?.range?.start ?? 0, describe(error))
      return broken(text, inScope)
    }
    return {
      type,
      references: inScope,
      evaluate(given) {
        const value = program(given)
        return value instanceof Optional ? value.orValue(undefined) : value
      },
    }
  }

  /** The names that an expression reads and does not itself bind. */
  freeVariables(text: string): string[] {
    const program = this.#parse(text, {}, () => {})
    const names = new Set(program && survey(program.ast).references.map(({ variable }) => variable))
    return [...names].filter((name) => !isReserved(name))
  }

  #parse(text: string, variables: Variables, report: Report): ParseResult | undefined {
    try {
      return this.#environmentOf(variables).parse(text)
    } catch (error) {
      if (!(error instanceof ParseError)) throw error
      report(error.range?.start ?? 0, `The expression cannot be read: ${error.summary}`)
      return undefined
    }
  }

  #environmentOf(variables: Variables): Environment {
    const key = JSON.stringify(variables)
    let environment = this.#environments.get(key)
    if (!environment) {
      environment = this.#root.clone()
      for (const [name, type] of Object.entries(variables)) environment.registerVariable(name, type)
      this.#environments.set(key, environment)
    }
    return environment
  }

  #checkNames({ variable, offset, path: [member] }: Reference, variables: Variables, fail: Report): void {
    if (!Object.hasOwn(variables, variable) && !isReserved(variable)) {
      fail(
        offset,
        `"${variable}" is not known here`,
        suggest(variable, [...Object.keys(variables), 'values']),
      )
    }
    if (member?.name === undefined) return
    const fields = FIELDS_OF_TYPE[variables[variable] ?? '']
    if (variable === 'values' && !this.values.has(member.name)) {
      fail(member.offset, `Unknown value "${member.name}"`, suggest(member.name, this.values.keys()))
    } else if (fields && !Object.hasOwn(fields, member.name)) {
      fail(member.offset, `Unknown field "${member.name}"`, suggest(member.name, Object.keys(fields)))
    }
  }
}

function broken(text: string, references: readonly Reference[]): Compiled {
  const evaluate = () => {
    throw new Error(`The expression has mistakes: ${text}`)
  }
  return { type: BROKEN, references, evaluate }
}

/** Checks a method's name and literal patterns, and routes `matches` to the linear engine. */
function prepareMethod(method: MethodCall, fail: Report): void {
  const [name, receiver, parameters] = method.args
  if (!METHODS.has(name)) {
    fail(method.input.indexOf(name, receiver.end), `Unknown function "${name}"`, suggest(name, METHODS))
  }
  if (name === 'matches') method.args[0] = LINEAR_MATCHES
  else if (name !== 'glob') return
  for (const node of parameters.flatMap((each) => (each.op === 'list' ? each.args : [each]))) {
    const pattern = textOf(node)
    try {
      if (pattern === undefined) continue
      if (name === 'glob') globs.memo(pattern)
      else regexes.memo(pattern)
    } catch (error) {
      const help =
        name === 'glob' ? undefined : 'Patterns use RE2 syntax, without look-around or back-references.'
      fail(node.start, `The pattern is not valid: ${messageOf(error)}`, help)
    }
  }
}

function describe(error: (Error & { summary?: string }) | undefined): string {
  return (error?.summary ?? messageOf(error))
    .replace(LINEAR_MATCHES, 'matches')
    .replace(/^no such overload:/, 'These types do not go together:')
    .replace(/^found no matching overload for/, 'There is no function')
}
