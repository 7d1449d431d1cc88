/** The part of the policy's format that drafts use. */
import type { TargetKind } from '../contracts/contract.js'
import type { Argument } from './schema.js'

export const PRIVATE = 'private'

export interface DraftTerms {
  does?: string[]
  reversibility?: string | { when: string; is: string }[]
  target?: Record<string, TargetKind>
  external?: boolean
  sends?: false
  content?: string[]
  inert?: string[]
  steers?: string[]
  reads?: Record<string, string>
  writes?: Record<string, string>
  asked?: string[]
  about?: string[]
  sources?: string[]
  returns?: { trusted?: string[]; labels?: string | { name: string; audience: string } }
}

export type DraftCase = DraftTerms & { when: string }
export type DraftContract = DraftTerms & {
  does: string[]
  sql?: { argument: string; dialect?: string; parameters?: string; labels: string }
  cases?: DraftCase[]
}

/** CEL for the value of a top-level argument. */
export const valueText = ({ name }: Argument, fallback: unknown) =>
  `call.args[?${JSON.stringify(name)}].orValue(${JSON.stringify(fallback)})`

/** CEL for whether any of the arguments is given. */
export const anyGiven = (args: readonly Argument[]) =>
  `${JSON.stringify([...new Set(args.map(({ top }) => top))])}.exists(name, name in call.args)`

/** A contract as cases of another, which apply when the condition holds. */
export function casesFor(when: string, { cases = [], ...terms }: DraftContract): DraftCase[] {
  const inner = cases.map((each) => ({ ...each, when: `${when} && ${each.when}` }))
  return [...inner, { when, ...terms, asked: terms.asked ?? [] }]
}

/** A case's condition sees only the paths that the terms outside the cases name. */
export function withCases(terms: DraftContract, cases: DraftCase[]): DraftContract {
  const paths = cases.flatMap(({ target = {} }) =>
    Object.entries(target).filter(([, kind]) => kind === 'path'),
  )
  return {
    ...terms,
    ...(paths.length > 0 && { target: { ...terms.target, ...Object.fromEntries(paths) } }),
    cases,
  }
}
