import type { Literal } from '../../datalog/syntax.js'
import type { Shape } from '../../history/archive.js'
import type { Call } from '../../history/call.js'
import type { Step } from '../policy.js'
import { nativeTest } from './conditions.js'

export type Selectors = Pick<Step, 'tools' | 'does' | 'labels'>

export function selects({ tools, does, labels }: Selectors, call: Shape & { effect?: boolean }): boolean {
  if (tools && !tools.includes(call.tool)) return false
  if (does && !does.some((verb) => call.does.includes(verb) || (verb === 'effect' && call.effect)))
    return false
  return !labels || labels.some((label) => call.labels.includes(label))
}

/** The selectors as a test on a call that is already at hand. */
export function selectorTests(selectors: Selectors, name: string): Literal[] {
  const either = (terms: string[]) => (terms.length > 1 ? `(${terms.join(' || ')})` : terms[0])
  const quoted = (text: string) => JSON.stringify(text)
  const text = [
    selectors.tools?.map((tool) => `${name}.tool == ${quoted(tool)}`),
    selectors.does?.map((verb) => (verb === 'effect' ? `${name}.effect` : `${quoted(verb)} in ${name}.does`)),
    selectors.labels?.map((label) => `${quoted(label)} in ${name}.labels`),
  ].flatMap((terms) => (terms ? [either(terms)] : []))
  if (text.length === 0) return []
  return [nativeTest(text.join(' && '), [name], ([call]) => selects(selectors, call as Call))]
}
