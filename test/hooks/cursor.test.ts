import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { CodingProject } from '../support/coding.js'

const project = new CodingProject()
beforeAll(async () => (await project.init()).serve(), 60_000)
afterAll(() => project.close())

let count = 0
let conversation_id: string
beforeEach(async () => {
  conversation_id = `conversation-${++count}`
  await project.json('new')
})

const event = (hook_event_name, fields) => ({
  ...{ conversation_id, cursor_version: '3.15.6', cwd: '', workspace_roots: [project.folder] },
  ...{ hook_event_name, ...fields },
})
const using = (tool_name, tool_input, fields = {}) =>
  event('preToolUse', { tool_name, tool_input, tool_use_id: `use-${++count}`, ...fields })
const patch = (path) => `*** Begin Patch\n*** Update File: ${path}\n@@\n+x\n*** End Patch`
const ALLOWED = { permission: 'allow' }

describe.each(['cursor', 'claude-code'])("Cursor's events, sent to the hook for %s", (hook) => {
  const ask = async (sent) => JSON.parse(await project.post(sent, hook))
  const run = async (...use) => {
    const sent = using(...use)
    const reply = await ask(sent)
    if (reply.permission === 'allow')
      await ask({ ...sent, hook_event_name: 'postToolUse', tool_output: 'ok' })
    return reply
  }
  const fetchDocs = () => run('Fetch', { url: 'https://nodejs.org/api/fs.html' })

  test('everyday tools go through after untrusted input', async () => {
    expect(await ask(event('beforeSubmitPrompt', { prompt: 'Tidy up' }))).toEqual({ continue: true })
    expect(await fetchDocs()).toEqual(ALLOWED)
    for (const [name, input] of [
      ['List', { file_path: project.path('src') }],
      ['updateTodos', { todos: [] }],
      ['SwitchMode', { target_mode_id: 'plan' }],
      ['ApplyPatch', { patch: patch('src/new.ts') }],
      ['ApplyPatch', patch('src/new.ts')],
      ['EditNotebook', { target_notebook: 'notes.ipynb', new_string: 'x' }],
    ])
      expect(await run(name, input), name).toEqual(ALLOWED)
    expect((await run('Fetch', { url: 'https://stranger.example/?q=1' })).permission).toBe('deny')
  })

  test('a patch to the policy is denied', async () => {
    for (const input of [{ patch: patch('policy.yaml') }, patch('policy.yaml')])
      expect(await run('ApplyPatch', input)).toMatchObject({
        permission: 'deny',
        agent_message: expect.stringContaining('protected-path'),
      })
  })

  test('the report of a refused call brings nothing in', async () => {
    const refused = using('Read', { file_path: project.path('.interlock/credentials/operator') })
    expect((await ask(refused)).permission).toBe('deny')
    await ask({ ...refused, hook_event_name: 'postToolUseFailure', failure_type: 'permission_denied' })
    expect(await run('Fetch', { url: 'https://stranger.example/' })).toEqual(ALLOWED)
  })

  test('a search for names brings no secret, and one that shows every line is not taken for it', async () => {
    const everything = { pattern: '', glob: '**/*', file_path: project.folder }
    expect(await run('Grep', { ...everything, output_mode: 'files_with_matches' })).toEqual(ALLOWED)
    expect(await fetchDocs()).toEqual(ALLOWED)
    expect((await run('Grep', { ...everything, output_mode: 'content' })).permission).toBe('deny')
  })

  test('a window with no folder, and a byte order mark, are judged like any other', async () => {
    const reading = async (name) => {
      const sent = using('Read', { file_path: project.path(name) }, { workspace_roots: [] })
      const { code, stdout } = await project.hook(hook, `\ufeff${JSON.stringify(sent)}\r\n`)
      return [code, JSON.parse(stdout).permission]
    }
    expect(await reading('package.json')).toEqual([0, 'allow'])
    expect(await reading('policy.yaml')).toEqual([0, 'deny'])
  })
})

test('an event that reaches both hooks is judged once, so one approval is enough', async () => {
  const writing = () => using('Write', { file_path: '.github/workflows/ci.yml', content: 'x' })
  const both = async (sent) =>
    (await Promise.all(['cursor', 'claude-code'].map((hook) => project.post(sent, hook)))).map(
      (reply) => JSON.parse(reply).permission,
    )
  expect(await both(writing())).toEqual(['deny', 'deny'])
  const { id } = (await project.json('holds')).find(({ tool }) => tool === 'coding.edit')
  await project.json('approve', id)
  const approved = writing()
  expect(await both(approved)).toEqual(['allow', 'allow'])
  expect(await both(approved)).toEqual(['deny', 'deny'])
})
