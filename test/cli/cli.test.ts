import { existsSync } from 'node:fs'
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { COMMAND_GROUPS } from '../../src/cli/command-groups.js'
import { commandNames, interlock, parseOnly, programFor, withSubcommands } from '../support/in-process-cli.js'
import { EXAMPLE_POLICY, Project } from '../support/project.js'
import { interlockCommandsIn } from '../support/shell-lines.js'

const project = new Project({
  'broken.yaml': 'a: [\n\tb',
  'folder/file': '',
  'good/policy.yaml': EXAMPLE_POLICY,
  'good/interlock.yaml': { policy: 'small.yaml' },
  'good/small.yaml': { agents: { ops: { tools: [] } } },
  'keys.txt': `decider 1 ${'A'.repeat(43)}=\n`,
})
afterAll(() => project.close())
const run = (...args) => interlock(project.folder, ...args)

const wordsOf = (command) => (command.parent ? [...wordsOf(command.parent), command.name()] : [])
const programs = await Promise.all(commandNames().map((name) => programFor([name])))
const commands = programs.flatMap((program) => program.commands.flatMap(withSubcommands))
const named = (some) => some.map((command) => [wordsOf(command).join(' '), command])
const leaves = commands.filter((command) => command.commands.length === 0)

/** The least that a command can be given. */
function leastFor(command) {
  const sampleFor = ({ argChoices }) => argChoices?.[0] ?? '1s'
  return [
    ...wordsOf(command),
    ...command.registeredArguments.filter(({ required }) => required).map(sampleFor),
    ...command.options.filter(({ mandatory }) => mandatory).flatMap((flag) => [flag.long, sampleFor(flag)]),
  ]
}

function expectWrongInput({ code, stdout, stderr }, cause) {
  expect({ code, said: stdout + stderr }).toEqual({ code: 2, said: expect.stringContaining(cause) })
  expect(stdout + stderr).not.toMatch(/^\s+at .*:\d+/m)
}

test('the help lists every command under a purpose, fits a terminal, and says where to start', async () => {
  const { code, stdout } = await run('--help')
  expect(code).toBe(0)
  const grouped = Object.values(COMMAND_GROUPS).flatMap(Object.keys)
  expect(grouped).toEqual(expect.arrayContaining(commandNames()))
  for (const name of commandNames()) expect(stdout).toMatch(new RegExp(`^  ${name}  +[A-Z]`, 'm'))
  expect(stdout.split('\n').filter((line) => line.length > 80)).toEqual([])
  expect(stdout).toContain('New here? Run "interlock demo"')
  expect((await run('help', 'holds')).stdout).toBe((await run('holds', '--help')).stdout)
})

test('with several approvers, one must be named', async () => {
  project.write('two.yaml', 'policy: good/policy.yaml')
  expectWrongInput(
    await run('approve', 'hold_1', '--config', 'two.yaml'),
    '--as: security-lead, finance-lead',
  )
})

test('runs saved as indented JSON are told the form that is needed', async () => {
  project.write('runs.json', JSON.stringify([{ messages: [] }], null, 2))
  expectWrongInput(await run('replay', 'runs.json', '--policy', 'good/policy.yaml'), 'one whole run')
})

test('a near miss gets a suggestion', async () => {
  expectWrongInput(await run('hods'), 'Did you mean holds?')
})

describe.each(named(commands))('%s', (name, command) => {
  test('has help with an example that parses', async () => {
    const { code, stdout } = await run(...wordsOf(command), '--help')
    expect(code).toBe(0)
    const examples = interlockCommandsIn(stdout.split('\nExample:\n')[1] ?? '')
    expect(examples.map(({ args }) => args.join(' ')).join('\n')).toContain(name)
    for (const { args } of examples) await parseOnly(args)
  })

  test('refuses a flag that it does not know', async () => {
    expectWrongInput(await run(...leastFor(command), '--no-such-flag'), '--no-such-flag')
  })
})

test('every command takes --json', () => {
  const without = leaves.filter(({ options }) => !options.some(({ long }) => long === '--json'))
  expect(without.map(wordsOf)).toEqual([])
})

test.each([
  ...[
    'reload',
    'holds',
    'stop',
    'undo',
    'reconcile',
    'endorse',
    'observed',
    'new',
    'fleet',
    'keys',
    'shutdown',
  ],
  ...[
    'check',
    'reach',
    'accept',
    'bundle list',
    'export audit',
    'backup copy',
    'key key.pem',
    'rotate token',
  ],
])('%s --json prints one JSON value and nothing else', async (line) => {
  const { stdout } = await run(...line.split(' '), '--config', 'good/interlock.yaml', '--json')
  expect(JSON.parse(stdout)).toBeTypeOf('object')
})

describe('a deployment file that cannot be used', () => {
  // These write one, diagnose one, or begin with another file, which the next test gives them.
  const apart =
    /^(demo|init|doctor|key|verify|witness|what-if|hook .*|plan sign|bundle (import|diff|rollback))$/
  test.each(named(leaves).filter(([name]) => !apart.test(name)))(
    'is wrong input to %s',
    async (name, command) => {
      const given = [...leastFor(command), ...(name === 'token' ? ['--agent', 'a', '--principal', 'p'] : [])]
      for (const file of ['missing.yaml', 'folder'])
        expectWrongInput(await run(...given, '--config', file), file)
      // Finding mistakes is what `check` is for, so there it is a failed check.
      if (name !== 'check') expectWrongInput(await run(...given, '--config', 'broken.yaml'), 'broken.yaml:2')
    },
  )
})

test.each([
  'init --from FILE',
  'test --policy FILE',
  'test FILE --policy good/policy.yaml',
  'reach --policy FILE',
  'what-if --policy FILE',
  'replay keys.txt --policy FILE',
  'replay FILE --policy good/policy.yaml',
  'replay keys.txt --policy good/policy.yaml --tools FILE',
  'plan sign FILE',
  'bundle diff FILE',
  'verify folder --keys FILE',
  'verify folder --keys keys.txt --checkpoint FILE',
  'witness folder --state state --name w --keys FILE',
  'log --data FILE',
  'keys --data FILE',
  'export out --data FILE',
  'backup out --data FILE',
])('%s names a path that is missing or of the wrong kind', async (line) => {
  for (const file of ['missing', 'folder', 'broken.yaml/below'])
    expectWrongInput(await run(...line.replace('FILE', file).split(' ')), file)
  expect(existsSync(project.path('missing'))).toBe(false)
})

test('a missing export is wrong input, and a folder that is no export fails the check', async () => {
  expectWrongInput(await run('verify', 'missing', '--keys', 'keys.txt'), 'missing')
  expect(await run('verify', 'folder', '--keys', 'keys.txt')).toMatchObject({ code: 1, stderr: '' })
})

test.each([
  'key FILE',
  'demo FILE',
  'witness --name w --state FILE',
  'holds --config good/interlock.yaml --data FILE',
])('%s names a path that it cannot write', async (line) =>
  expectWrongInput(await run(...line.replace('FILE', 'broken.yaml/below').split(' ')), 'broken.yaml'),
)

describe('on a terminal', () => {
  const ESCAPE = '\x1b['
  const asTerminal = async (stream) => {
    const { WriteStream } = await import('node:tty')
    const { hasColors, getColorDepth } = WriteStream.prototype
    const traits = { isTTY: true, hasColors, getColorDepth }
    Object.assign(stream, traits)
    for (const name of ['NO_COLOR', 'FORCE_COLOR', 'CI']) vi.stubEnv(name, undefined)
    vi.stubEnv('TERM', 'xterm-256color')
    onTestFinished(() => {
      for (const trait of Object.keys(traits)) delete stream[trait]
      vi.unstubAllEnvs()
    })
  }
  const reach = ['reach', '--policy', 'good/policy.yaml']

  test('there is colour, but not under NO_COLOR', async () => {
    await asTerminal(process.stdout)
    expect((await run(...reach)).stdout).toContain(ESCAPE)
    vi.stubEnv('NO_COLOR', '1')
    expect((await run(...reach)).stdout).not.toContain(ESCAPE)
  })

  test('long work shows progress, which a pipe does not get', async () => {
    project.write('runs.jsonl', '[]\n')
    const replay = ['replay', 'runs.jsonl', '--policy', 'good/policy.yaml']
    expect((await run(...replay)).stderr).not.toContain('%')
    await asTerminal(process.stderr)
    expect((await run(...replay)).stderr).toContain('█ 100%')
  })

  test('a pipe gets no colour', async () => {
    const plain = new Project({ 'policy.yaml': EXAMPLE_POLICY })
    onTestFinished(() => plain.close())
    plain.env = { PATH: process.env.PATH, TERM: 'xterm-256color' }
    const { stdout } = await plain.run('reach', '--policy', 'policy.yaml')
    expect(stdout).toContain('is live')
    expect(stdout).not.toContain(ESCAPE)
  })
})

test('a command for a running server loads no library but the parser of its flags', async () => {
  const served = new Project({
    'interlock.yaml': { data: '.interlock' },
    'elsewhere.yaml': { data: 'elsewhere' },
    'policy.yaml': { agents: { ops: { tools: [] } } },
    'hooks.mjs': `export const resolve = async (name, context, next) => {
      const found = await next(name, context)
      if (/node_modules.(?!commander|fastest-levenshtein)/.test(found.url)) throw new Error('Loaded ' + name)
      return found
    }`,
    'register.mjs': `(await import('node:module')).register('./hooks.mjs', import.meta.url)`,
  })
  onTestFinished(() => served.close())
  await served.serve()
  served.env.NODE_OPTIONS = '--import ./register.mjs'
  expect(await served.run('holds')).toEqual({ code: 0, stdout: 'Nothing is held.\n', stderr: '' })
  expect(await served.run('token', '--agent', 'ops', '--principal', 'ana')).toMatchObject({
    code: 0,
    stderr: '',
  })
  // A deployment that names another data folder is not taken for the one beside it.
  const { stdout } = await interlock(served.folder, 'shutdown', '--config', 'elsewhere.yaml')
  expect(stdout).toBe('No server is running.\n')
})
