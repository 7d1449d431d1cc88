import { cpSync, existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { parse } from 'yaml'
import { readRegister, registerText } from '../../src/analysis/audit/register.js'
import { testFileFormat } from '../../src/analysis/policy-tests/format.js'
import { deploymentFormat } from '../../src/deployment/format.js'
import { planFormat } from '../../src/deployment/plan-format.js'
import { policyFormat } from '../../src/policy/format/policy.js'
import { formatProblem } from '../../src/policy/problem.js'
import { readYamlFile } from '../../src/policy/yaml-file.js'
import { readPolicy } from '../../src/runtime/policy-files.js'
import { commandNames, interlock, parseOnly } from '../support/in-process-cli.js'
import { PAGES, readPage } from '../support/pages.js'
import { EXAMPLE_POLICY, operationsProject, Project, ROOT, referenceServer } from '../support/project.js'
import { interlockCommandsIn } from '../support/shell-lines.js'

const FORMATS = {
  deployment: deploymentFormat,
  policy: policyFormat,
  tests: testFileFormat,
  plan: planFormat,
}

const KEYS = {
  ...Object.fromEntries(Object.entries(FORMATS).map(([kind, { shape }]) => [kind, shape])),
  register: parse(registerText([], [])),
}

const blocksOf = (page, language) => page.blocks.filter((block) => block.language === language)

/** A block is known by its top-level keys. */
function kindOf({ text }) {
  const keys = Object.keys(parse(text))
  return Object.keys(KEYS).find((kind) => keys.every((key) => key in KEYS[kind]))
}

const yamlOf = (page, kind) => blocksOf(page, 'yaml').filter((block) => kindOf(block) === kind)

function commandsOf(page) {
  const typed = ({ text }) => [...text.matchAll(/^\$ (.*)/gm)].map(([, line]) => line).join('\n')
  return page.blocks.flatMap((block) => {
    if (block.language === 'console') return interlockCommandsIn(typed(block))
    return /^(sh|bash|shell)$/.test(block.language) ? interlockCommandsIn(block.text) : []
  })
}

function temporary(project) {
  onTestFinished(() => project.close())
  return project
}

/**
 * A fragment is given what it leaves to the rest of a policy: the operations example's labels and contracts and a tool
 * that pays, its page's Datalog and providers, and a read for any other tool that it only names. It needs no approvers.
 */
function policyProblems(page, { text }) {
  const fragment = parse(text, { merge: true })
  const example = parse(EXAMPLE_POLICY)
  const project = temporary(new Project())
  for (const file of [fragment.datalog ?? []].flat()) project.write(file, blocksOf(page, 'prolog')[0].text)
  const providers = yamlOf(page, 'deployment').flatMap((block) =>
    Object.keys(parse(block.text).providers ?? {}),
  )
  const check = (tools) => {
    project.write('policy.yaml', {
      ...fragment,
      labels: { ...example.labels, ...fragment.labels },
      tools: { ...example.tools, 'bank.pay': { does: 'pay' }, ...tools, ...fragment.tools },
    })
    return readPolicy(project.path('policy.yaml'), { providers, offline: true }).problems
  }
  const named = check({}).flatMap(({ message }) => /^Unknown tool "(.+)"/.exec(message)?.[1] ?? [])
  const problems = check(Object.fromEntries(named.map((tool) => [tool, { does: 'read' }])))
  return problems.filter(({ severity }) => severity === 'error')
}

describe.each(PAGES.map((page) => [page.name, page]))('%s', (name, page) => {
  test('links lead somewhere', () => {
    const broken = page.links.filter((link) => {
      if (/^[a-z]+:/.test(link)) return false
      const [path, anchor] = link.split('#')
      const target = path === '' ? name : join(dirname(name), path)
      if (!existsSync(join(ROOT, target))) return true
      return anchor !== undefined && !readPage(target).anchors.includes(anchor)
    })
    expect(broken).toEqual([])
  })

  test('the commands that it mentions exist', () => {
    // `interlock vote v1` and its like are the first lines of signed statements.
    const mentions = page.prose.matchAll(/`interlock (?!\w+ v\d+`)([a-z][\w-]*)/g)
    const mentioned = [...mentions].map(([, command]) => command)
    // The command `reveal` exists only inside a sandbox.
    expect(mentioned.filter((command) => ![...commandNames(), 'reveal'].includes(command))).toEqual([])
  })

  for (const block of blocksOf(page, 'yaml')) {
    test(`the YAML at ${block.where} loads`, () => {
      const kind = kindOf(block)
      expect(kind, 'Its keys fit none of the formats').toBeDefined()
      if (kind === 'register')
        return expect(readRegister(temporary(new Project({ file: block.text })).path('file'))).toBeDefined()
      const { problems } = readYamlFile(block.where, block.text, FORMATS[kind])
      if (kind === 'policy') problems.push(...policyProblems(page, block))
      expect(problems.map(formatProblem)).toEqual([])
    })
  }

  for (const { args } of commandsOf(page))
    test(`interlock ${args.join(' ')} parses`, () => expect(parseOnly(args)).resolves.toBeUndefined())
})

test('the checks notice a wrong flag, command, key and expression', async () => {
  await expect(parseOnly(['holds', '--wach'])).rejects.toThrow('--wach')
  await expect(parseOnly(['bundle', 'publsh'])).rejects.toThrow('publsh')
  expect(kindOf({ text: 'rulez: {}' })).toBeUndefined()
  const text =
    'rules: { r: { says: No., verdict: forbid, steps: { pay: { does: pay, when: pya.external } } } }'
  expect(policyProblems({ blocks: [] }, { text }).map(formatProblem).join()).toContain('pya')
})

/** Lines that are only parsed, by what they need that a page cannot give. */
const NEEDS = {
  'a process that stays': /^(serve|recorder|console|hook (?!install))|--watch|--follow/,
  'the id of an earlier hold or call': /^(approve|reject|explain|reconcile \d)/,
  'a shell variable': /--parent/,
  'another service, or a publisher in the deployment': /^(sign-in|bundle) /,
  "a client's memory server": /^endorse memory:/,
  'a register that a person has filled in': /^audit --client/,
  'a place outside the folder': /(^| )[/~]|:\/\//,
}

const MEMORY = { command: process.execPath, args: [referenceServer('memory')] }

const RUN = [
  ...[
    'coding-agent',
    'desktop-client',
    'guides/approvals',
    'guides/auditing',
    'guides/operating',
    'reference/api',
    'reference/configuration',
    'reference/tokens',
  ].map((name) => `docs/${name}.md`),
  'examples/policies/README.md',
  'examples/taubench/README.md',
]

/** The operations example after a first start, with the files that the page shows. */
async function settingFor(page) {
  const project = temporary(operationsProject())
  if (page.name.startsWith('examples/'))
    cpSync(join(ROOT, dirname(page.name)), project.path(dirname(page.name)), { recursive: true })
  else await interlock(project.folder, 'reload')
  project.write('notes/plan.md', 'A plan.')
  for (const { text } of yamlOf(page, 'plan')) project.write('plan.yaml', text)
  for (const { text } of yamlOf(page, 'tests')) project.write('payments.test.yaml', text)
  return project
}

test.each(RUN)('the commands of %s run, in their order', async (name) => {
  const page = readPage(name)
  vi.stubEnv('HOME', temporary(new Project()).folder)
  for (const variable of ['XDG_CONFIG_HOME', 'CLAUDE_CONFIG_DIR', 'CODEX_HOME'])
    vi.stubEnv(variable, undefined)
  onTestFinished(() => vi.unstubAllEnvs())
  const commands = commandsOf(page).filter(
    ({ args }) => !Object.values(NEEDS).some((need) => need.test(args.join(' '))),
  )
  expect(commands.length).toBeGreaterThan(0)

  let project = commands[0].args[0] === 'init' ? undefined : await settingFor(page)
  let printed = ''
  for (const { args, output } of commands) {
    if (args[0] === 'init') {
      const client = args.includes('.mcp.json')
        ? { '.mcp.json': JSON.stringify({ mcpServers: { memory: MEMORY } }) }
        : {}
      project = temporary(new Project(client))
    }
    const given = args.map((word) => (word.startsWith('$(interlock ') ? printed.trim() : word))
    const { code, stdout, stderr } = await interlock(project.folder, ...given)
    expect(code, `interlock ${args.join(' ')}\n${stdout}${stderr}`).toBe(0)
    if (output) project.write(output, stdout)
    printed = stdout
  }
})

test("the service agent's walk-through has a policy that passes its test", async () => {
  const page = readPage('docs/service-agent.md')
  const [policy, tests] = ['policy', 'tests'].map((kind) => yamlOf(page, kind)[0].text)
  const { folder } = temporary(new Project({ 'policy.yaml': policy, 'policy.test.yaml': tests }))
  const { code, stdout, stderr } = await interlock(folder, 'test', '--policy', 'policy.yaml')
  expect(code, stdout + stderr).toBe(0)
})

test("the README's table names every page of the manual", () => {
  const { links } = readPage('README.md')
  expect(PAGES.filter(({ name }) => name.startsWith('docs/') && !links.includes(name))).toEqual([])
})
