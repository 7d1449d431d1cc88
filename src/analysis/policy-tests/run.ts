import { toolsMatching } from '../../policy/matching.js'
import type { Problem } from '../../policy/problem.js'
import type { Policy } from '../../policy/program/compile.js'
import { Trial, type TrialSetting } from '../../runtime/trial/trial.js'
import { Play } from './play.js'
import { readTests, testFilesBeside } from './read.js'

export interface Coverage {
  /** Named by a step of a test that passed. */
  covered: string[]
  uncovered: string[]
}

export interface TestReport {
  /** At least one test ran, and none failed. */
  ok: boolean
  files: readonly string[]
  tests: { file: string; name: string; failure?: Problem }[]
  rules: Coverage
  templates: Coverage
}

/** Runs each test through the real monitor. It throws a `ProblemsError` if a test file has a mistake. */
export async function runPolicyTests(
  setting: TrialSetting,
  files: readonly string[] = testFilesBeside(setting.policy),
): Promise<TestReport> {
  const written = readTests(files, setting.policy)
  const tests: TestReport['tests'] = []
  const asserted = new Set<string>()
  const runAll = async (trial: Trial) => {
    for (const test of written) {
      if (tests.length > 0) await trial.reset()
      const play = new Play(trial, test)
      const failure = await play.failure()
      tests.push({ file: test.file, name: test.name, failure })
      if (!failure) for (const each of play.asserted) asserted.add(each)
    }
  }
  if (written.length > 0) await Trial.with(setting, runAll)

  const coverageOf = (kind: string, named: readonly { name: string }[]): Coverage => {
    const names = [...new Set(named.map(({ name }) => name))]
    const isCovered = (name: string) => asserted.has(`${kind} ${name}`)
    return { covered: names.filter(isCovered), uncovered: names.filter((name) => !isCovered(name)) }
  }
  const rules = rulesThatCanFire(setting.policy)
  const templates = rules.flatMap((rule) => rule.templates)
  const ok = tests.length > 0 && !tests.some(({ failure }) => failure)
  return { ok, files, tests, rules: coverageOf('rule', rules), templates: coverageOf('template', templates) }
}

/** A built-in rule about payments needs no test where no tool pays. */
function rulesThatCanFire({ rules, contracts }: Policy) {
  return rules.filter(({ steps }) => steps.every((step) => toolsMatching(step, contracts).length > 0))
}
