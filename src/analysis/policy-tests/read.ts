import { existsSync, readdirSync } from 'node:fs'
import { basename, join, relative } from 'node:path'
import { InterlockError } from '../../base/errors.js'
import { ProblemsError, readUserFile } from '../../deployment/user-files.js'
import { type Problem, sortProblems } from '../../policy/problem.js'
import type { Policy } from '../../policy/program/compile.js'
import { Site } from '../../policy/site.js'
import { readYamlFile } from '../../policy/yaml-file.js'
import { type CallStep, type OpenStep, testFileFormat, type WrittenTest } from './format.js'

/** The denials that come from the monitor itself, which a test may expect by name. */
const MONITOR_RULES = [
  ...['arguments', 'budget', 'contract', 'evidence', 'protected-path'],
  ...['scope', 'stop', 'too-many-holds', 'unknown-outcome'],
]
const WHO = ['agent', 'principal', 'tenant', 'request'] as const

export interface PolicyTest extends WrittenTest {
  name: string
  file: string
  problemAt(step: number, message: string, help?: string): Problem
}

export function testFilesBeside({ sources: { folder, main } }: Policy): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : []
  // A test that is named after another policy in the folder belongs to that one.
  const isOwn = (name: string) => {
    const namesake = name.replace(/\.test(?=\.ya?ml$)/, '')
    return namesake === basename(main) || !names.includes(namesake)
  }
  return names
    .filter((name) => /\.test\.ya?ml$/.test(name))
    .filter(isOwn)
    .sort()
    .map((name) => relative('.', join(folder, name)))
}

/** Throws with every mistake in every file. */
export function readTests(files: readonly string[], policy: Policy): PolicyTest[] {
  const problems: Problem[] = []
  const tests = files.flatMap((file) => {
    const text = readUserFile(file)
    if (text === undefined) throw new InterlockError('invalid', `There is no test file ${file}.`)
    const yaml = readYamlFile(file, text, testFileFormat)
    problems.push(...yaml.problems)
    return Object.entries(yaml.value?.tests ?? {}).map(([name, written]): PolicyTest => {
      const [onlyAgent] = policy.agents.size === 1 ? policy.agents.keys() : []
      const test = { ...written, agent: written.agent ?? onlyAgent }
      checkTest(test, policy, new Site({ name: file, yaml, problems }, ['tests', name]))
      const problemAt: PolicyTest['problemAt'] = (step, message, help) =>
        yaml.problemAt(['tests', name, 'steps', step], message, help)
      return { ...test, name, file, problemAt }
    })
  })
  if (problems.length > 0) throw new ProblemsError(sortProblems(problems))
  return tests
}

function checkTest(test: WrittenTest, policy: Policy, site: Site): void {
  const tasks = new Set<string>()
  const checkWho = (step: CallStep | OpenStep, at: Site) => {
    if (step.agent !== undefined) at.at('agent').expect('agent', step.agent, policy.agents)
    else if (test.agent === undefined)
      at.error('No agent takes this step', 'Give "agent" here, or for the test.')
  }
  const checkTask = (step: object, key: string, task: string, settled: readonly string[], at: Site) => {
    at.at(key).expect('task', task, tasks)
    for (const other of settled.filter((each) => each in step))
      at.at(other).error(`"${other}" cannot be given with "${key}"`, undefined, { key: true })
  }
  if (test.agent !== undefined) site.at('agent').expect('agent', test.agent, policy.agents)
  if (!test.steps.some((step) => 'tool' in step)) site.error('This test makes no call, so it checks nothing')

  for (const [index, step] of test.steps.entries()) {
    const at = site.at('steps', index)
    if ('tool' in step) {
      checkCall(step, policy, at)
      if (step.task === undefined) checkWho(step, at)
      else checkTask(step, 'task', step.task, WHO, at)
    } else if ('open' in step) {
      checkWho(step, at)
      at.at('tools').expectAll('tool', step.tools, policy.contracts)
      if (step.parent !== undefined)
        checkTask(step, 'parent', step.parent, [...WHO.slice(1), 'goal', 'trigger', 'isolated'], at)
      if (tasks.has(step.open)) at.at('open').error(`The task "${step.open}" is already open`)
      tasks.add(step.open)
    } else if ('answer' in step) checkTask(step, 'task', step.task, [], at)
    else if ('approve' in step) at.at('approve').expect('approver', step.approve, policy.approvers)
    else if ('reject' in step) at.at('reject').expect('approver', step.reject, policy.approvers)
  }
}

function checkCall(step: CallStep, { contracts, rules }: Policy, at: Site): void {
  at.at('rule').expectAll('rule', step.rule, new Set([...rules.map(({ name }) => name), ...MONITOR_RULES]))
  const templates = new Set(rules.flatMap((rule) => rule.templates.map(({ name }) => name)))
  if (step.template !== undefined) at.at('template').expect('template', step.template, templates)
  if (step.expect !== 'permit' && !step.rule)
    at.error(
      `Say which rule must ${step.expect} this call`,
      'Without "rule", it could pass for the wrong reason.',
    )
  if ([step.result, step.error, step.outcome].filter((reply) => reply !== undefined).length > 1)
    at.error('Give only one of "result", "error" and "outcome"')
  if (!at.at('tool').expect('tool', step.tool, contracts)) return
  const facts = new Set(contracts.get(step.tool)?.facts.map(({ name }) => name))
  for (const name of Object.keys(step.facts ?? {}))
    at.at('facts', name).expect('fact', name, facts, { key: true })
}
