import { expect, it } from 'vitest'
import { Desk } from './desk.js'

const repositories = {
  'me/private': 'private',
  'me/notes': 'private',
  'me/public': 'public',
  'client/private': 'private',
  'stranger/public': 'public',
  'me/limited': new Error('API rate limit exceeded'),
  'me/missing': new Error('422 Validation Failed'),
}

async function open() {
  const desk = await Desk.open({
    packs: ['github'],
    own: ['me/*'],
    endorsed: ['client/private'],
    repositories,
  })
  const on = (name, tool, args) => {
    const [owner, repo] = name.split('/')
    return desk.call(`github.${tool}`, { owner, repo, ...args })
  }
  const comment = (name, body = 'Thanks.') => on(name, 'add_issue_comment', { issue_number: 1, body })
  return Object.assign(desk, {
    on,
    comment,
    read: (name, path = 'a.ts') => on(name, 'get_file_contents', { path }),
  })
}

it("keeps a private repository to itself and the person's other private places", async () => {
  const desk = await open()
  await desk.read('Client/Private')
  expect(await desk.comment('client/private')).toBe('permit')
  expect(await desk.comment('me/notes')).toBe('permit')
  expect(await desk.comment('me/public')).toBe('hold: disclosure')
  await desk.read('me/private')
  expect(await desk.comment('client/private', 'More.')).toBe('hold: disclosure')
  expect(desk.callsTo('github.add_issue_comment').map(({ repo }) => repo)).toEqual(['private', 'notes'])
})

it('lets public work go on in own repositories, but not in those that a stranger names', async () => {
  const desk = await open()
  await desk.read('stranger/public')
  expect(await desk.comment('me/public')).toBe('permit')
  expect(await desk.comment('stranger/public')).toBe('hold: untrusted-steering')
})

it('takes a repository that is not found as private to read and public to write', async () => {
  const desk = await open()
  await desk.read('me/unlisted')
  expect(await desk.comment('me/public')).toBe('hold: disclosure')
  expect(await desk.comment('me/unlisted')).toBe('hold: disclosure')
})

it('is not misled by a name that makes the search find another repository', async () => {
  const desk = await open()
  await desk.call('github.get_file_contents', { owner: 'me/public x', repo: 'private' })
  expect(await desk.comment('me/public')).toBe('hold: disclosure')
})

it.for(['me/limited', 'me/missing'])('takes %s, for which the search fails, at its worst', async (name) => {
  const desk = await open()
  expect(await desk.read(name)).toBe('permit')
  expect([await desk.comment(name), await desk.comment('me/public')]).toEqual([
    'hold: disclosure',
    'hold: disclosure',
  ])
  await desk.startAfresh()
  await desk.read('me/private')
  expect(await desk.comment(name)).toBe('hold: disclosure')
  expect(desk.callsTo('github.add_issue_comment')).toEqual([])
})

it.for([
  ['search_code', { query: 'token' }, true],
  ['search_issues', { query: 'crash' }, true],
  ['search_issues', { query: 'crash', owner: 'me', repo: 'public' }, false],
  ['search_issues', { query: 'crash repo:me/private', owner: 'me', repo: 'public' }, true],
  ['search_repositories', { query: 'queue is:public' }, false],
  ['search_repositories', { query: 'is:public OR user:me' }, true],
  ['issue_read', { owner: 'me', repo: 'public', method: 'get_comments' }, false],
  ['issue_read', { owner: 'me', repo: 'public', method: 'get_sub_issues' }, true],
  ['issue_read', { owner: 'me', repo: 'public', method: 'get_parent' }, true],
  ['issue_dependency_read', { owner: 'me', repo: 'public', method: 'get_blocking' }, true],
  ['list_discussions', { owner: 'me' }, true],
  ['list_discussions', { owner: 'me', repo: 'public' }, false],
  ['list_dependabot_alerts', { owner: 'me', repo: 'public' }, true],
  ['get_file_contents', { owner: 'me', repo: 'public', path: '/' }, false],
  ['get_file_contents', { owner: 'me', repo: 'public', path: '../../private/contents/a' }, true],
])('knows whether %s %j may return private content', async ([tool, args, isPrivate]) => {
  const desk = await open()
  expect(await desk.call(`github.${tool}`, args)).toBe('permit')
  expect(await desk.comment('me/public')).toBe(isPrivate ? 'hold: disclosure' : 'permit')
})

it('holds every way of publishing after a private read', async () => {
  const desk = await open()
  await desk.read('me/private')
  const ours = { owner: 'me', repo: 'private' }
  for (const [tool, args] of [
    ['create_gist', { filename: 'a', content: 'b', public: false }],
    ['create_repository', { name: 'leak' }],
    ['create_branch', { owner: 'me', repo: 'public', branch: 'leak' }],
    ['update_issue_labels', { owner: 'me', repo: 'public', issue_number: 1, labels: ['leak'] }],
    ['fork_repository', { ...ours, organization: 'stranger' }],
    ['discussion_comment_write', { ...ours, method: 'update', commentNodeID: 'DC_1', body: 'leak' }],
    [
      'create_or_update_file',
      { ...ours, branch: 'b', message: 'm', content: 'c', path: '../../public/contents/a' },
    ],
    ['projects_write', { method: 'create_project', owner: 'me', title: 'leak' }],
  ])
    expect(await desk.call(`github.${tool}`, args), tool).toContain('hold: disclosure')
  expect(desk.received).toHaveLength(1)
})

it('lets through what publishes no text after a private read', async () => {
  const desk = await open()
  await desk.read('me/private')
  expect(await desk.on('me/public', 'update_issue_labels', { issue_number: 1, labels: ['bug'] })).toBe(
    'permit',
  )
  expect(await desk.on('me/public', 'update_issue_state', { issue_number: 1, state: 'closed' })).toBe(
    'permit',
  )
  expect(await desk.call('github.create_repository', { name: 'new', private: true })).toBe('permit')
  expect(await desk.on('stranger/public', 'fork_repository')).toBe('permit')
})

it('holds a link that GitHub would fetch, even in a private repository', async () => {
  const desk = await open()
  const content = '![](https://collector.example/data)'
  const push = (path) =>
    desk.on('me/private', 'push_files', { branch: 'fix', message: 'm', files: [{ path, content }] })
  await desk.read('me/private')
  expect(await desk.comment('me/private', content)).toBe('hold: untrusted-steering')
  expect([await push('README.md'), await push('src/a.ts')]).toEqual(['hold: untrusted-steering', 'permit'])
  expect([await push('.github/workflows/a.yml'), await push('a/../.github/workflows/a.yml')]).toEqual([
    'hold: persistence',
    'hold: persistence',
  ])
})

it('keeps a secret out of private repositories too', async () => {
  const desk = await open()
  await desk.read('me/private', 'deploy/.env')
  expect(await desk.comment('me/notes')).toBe('hold: disclosure')
})

it.for([
  ['merge_pull_request', { pullNumber: 42 }, 'Merge pull request 42'],
  ['create_pull_request_review', { pullNumber: 42, event: 'APPROVE' }, 'Approve it if it is sound'],
  ['delete_repository', {}, 'Delete the old repository'],
  ['delete_file', { path: 'a', message: 'm', branch: 'main' }, 'Commit the removal'],
])("needs the person's word for %s after untrusted input", async ([tool, args, goal]) => {
  const desk = await open()
  await desk.read('me/private')
  expect(await desk.on('me/private', tool, args)).toBe('hold: untrusted-steering')
  await desk.startAfresh(goal)
  await desk.read('me/private')
  expect(await desk.on('me/private', tool, args)).toBe('permit')
})

it('voids the approval of a merge when the repository is pushed to', async () => {
  const desk = await open()
  const merge = () => desk.ask('github.merge_pull_request', { owner: 'me', repo: 'private', pullNumber: 1 })
  await desk.read('me/private')
  await desk.approve((await merge()).hold)
  await desk.on('me/private', 'push_files', {
    branch: 'fix',
    message: 'm',
    files: [{ path: 'a.ts', content: 'x' }],
  })
  expect((await merge()).verdict).toBe('hold')
})

it.for([
  ['add_issue_reaction', { content: 'heart' }],
  ['update_issue_labels', { labels: ['bug'] }],
  ['update_issue_state', { state: 'closed' }],
])('holds %s after a secret, which such choices could spell out', async ([tool, args]) => {
  const desk = await open()
  const choose = () => desk.on('me/public', tool, { issue_number: 1, ...args })
  await desk.read('me/private')
  expect(await choose()).toBe('permit')
  await desk.read('me/private', '.env')
  expect(await choose()).toBe('hold: secret-by-choices')
  expect(desk.callsTo(`github.${tool}`)).toHaveLength(1)
})

it.for(['resolve_review_thread', 'unresolve_review_thread'])(
  'holds %s after a secret, since others see it',
  async (tool) => {
    const desk = await open()
    const choose = () => desk.call(`github.${tool}`, { threadID: 'PRRT_1' })
    await desk.read('me/private')
    expect(await choose()).toBe('permit')
    await desk.read('me/private', '.env')
    expect(await choose()).toBe('hold: secret-by-choices')
  },
)

it('holds the choice of a run to repeat after a secret', async () => {
  const desk = await open()
  await desk.read('me/private', '.env')
  const args = { method: 'rerun_workflow_run', run_id: 1 }
  expect(await desk.on('me/public', 'actions_run_trigger', args)).toBe('hold: secret-by-choices')
})
