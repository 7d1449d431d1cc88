import { readFileSync } from 'node:fs'
import { checkPolicy, type PolicyInput } from '../check.js'
import { formatProblem } from '../problem.js'

type Options = Partial<PolicyInput> & { files?: Record<string, string> }

const fromRoot = (path: string) => readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8')

export const EXAMPLE = fromRoot('examples/operations/policy.yaml')

/** Checks a policy given as text, with the real built-in rules, and offline unless told otherwise. */
export function checkText(text: string, { files, ...input }: Options = {}) {
  const all: Record<string, string> = {
    'policy.yaml': text,
    'pack:builtin': fromRoot('packs/builtin.yaml'),
    ...files,
  }
  const defaults = { main: 'policy.yaml', folder: '/project', home: '/home/user', packs: [], offline: true }
  return checkPolicy({ ...defaults, read: (name) => all[name], ...input })
}

export function load(text: string, options?: Options) {
  const { policy, problems } = checkText(text, options)
  if (!policy) throw new Error(problems.map(formatProblem).join('\n'))
  return policy
}

/** Each problem as `line:column message | help`. */
export function problemsOf(text: string, options?: Options): string[] {
  return checkText(text, options).problems.map(
    ({ line, column, message, help }) => `${line}:${column} ${message}${help ? ` | ${help}` : ''}`,
  )
}
