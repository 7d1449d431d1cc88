import { readFileSync } from 'node:fs'
import { OfflineJudge } from '../../src/analysis/replay/offline-judge.js'
import { compilePolicy } from '../../src/policy/load.js'
import { formatProblem } from '../../src/policy/problem.js'

const BUILT_IN = readFileSync(new URL('../../packs/builtin.yaml', import.meta.url), 'utf8')

/** `decide()` and its history alone, for tests that make many calls. */
export function judgeOf(written, files = {}) {
  const all = { 'policy.yaml': JSON.stringify(written), 'pack:builtin': BUILT_IN, ...files }
  const where = { main: 'policy.yaml', folder: '/project', home: '/home/user' }
  const { policy, problems } = compilePolicy({
    ...where,
    packs: [],
    offline: true,
    read: (name) => all[name],
  })
  if (!policy) throw new Error(problems.map(formatProblem).join('\n'))
  return new OfflineJudge(policy, 0)
}

export const resultOf = (value, isError = false) => ({
  content: [{ type: 'text', text: JSON.stringify(value) }],
  isError,
})
