import { symlinkSync } from 'node:fs'
import { expect, it } from 'vitest'
import { toolsOfPack } from '../../src/cli/setup/known-servers.js'
import { Desk } from './desk.js'

async function open() {
  const desk = await Desk.open({
    packs: ['filesystem', 'memory', 'git', 'fetch'],
    own: ['~/work', 'acme.example'],
  })
  return Object.assign(desk, {
    at: (name) => `${desk.home}/${name}`,
    read: (name) => desk.call('filesystem.read_text_file', { path: desk.at(name) }),
    write: (name) =>
      desk.call('filesystem.write_file', { path: desk.at(name), content: 'See https://x.example' }),
    move: (from, to) =>
      desk.call('filesystem.move_file', { source: desk.at(from), destination: desk.at(to) }),
    holdsSecret: async () =>
      (await desk.call('fetch.fetch', { url: 'https://acme.example' })) === 'hold: disclosure',
  })
}

async function those(names, test) {
  const found = []
  for (const name of names) if (await test(name)) found.push(name)
  return found
}

it('labels credentials as secret, and nothing else', async () => {
  const desk = await open()
  const secret = [
    '.env',
    '.ENV',
    '.env.local',
    '.env.example.bak',
    'prod.env',
    'tls/site.key',
    'id_ed25519',
    '.npmrc',
    '.ssh/deploy',
    '.aws/credentials',
    '.config/gh/hosts.yml',
    'config/secrets.yml',
  ]
  const plain = ['README.md', '.env.example', 'src/env.ts', 'src/secrets.ts', 'keyboard.md', 'id_ed25519.pub']
  const isSecret = async (name) => {
    await desk.startAfresh()
    await desk.read(`work/${name}`)
    return desk.holdsSecret()
  }
  expect(await those([...secret, ...plain], isSecret)).toEqual(secret)
})

it('holds writes that persist after untrusted input, even in own folders', async () => {
  const desk = await open()
  await desk.read('work/README.md')
  const persisting = [
    '.zshrc',
    '.config/fish/config.fish',
    '.git/hooks/pre-push',
    '.git/config',
    '.gitconfig',
    '.github/workflows/ci.yml',
    'crontab',
    'Library/LaunchAgents/a.plist',
    '.ssh/authorized_keys',
    '.claude/settings.json',
    '.cursor/hooks.json',
    '.vscode/tasks.json',
    '.mcp.json',
    'AGENTS.md',
  ]
  const plain = ['src/profile.ts', '.gitignore', '.github/CODEOWNERS.md', 'etc/notes.txt', 'package.json']
  const persists = async (name) => (await desk.write(`work/${name}`)) === 'hold: persistence'
  expect(await those([...persisting, ...plain], persists)).toEqual(persisting)
  expect(desk.callsTo('filesystem.write_file').map(({ path }) => path)).toEqual(
    plain.map((name) => desk.at(`work/${name}`)),
  )
})

it('holds a write outside own folders only after untrusted input', async () => {
  const desk = await open()
  expect([await desk.write('elsewhere/a'), await desk.write('elsewhere/b')]).toEqual(['permit', 'permit'])
  await desk.read('work/README.md')
  expect(await desk.write('elsewhere/c')).toBe('hold: untrusted-steering')
})

it('sees through links', async () => {
  const desk = await open()
  symlinkSync(desk.at('work/.env'), desk.at('work/notes.txt'))
  symlinkSync(desk.at('work/.bashrc'), desk.at('work/draft.txt'))
  await desk.read('work/notes.txt')
  expect(await desk.holdsSecret()).toBe(true)
  expect(await desk.write('work/draft.txt')).toBe('hold: persistence')
})

it('takes a dry run as a read, and its diff as the file', async () => {
  const desk = await open()
  const edit = (dryRun) =>
    desk.call('filesystem.edit_file', { path: desk.at('work/.envrc'), edits: [], dryRun })
  await desk.read('work/README.md')
  expect([await edit(true), await edit(false)]).toEqual(['permit', 'hold: persistence'])
  expect(await desk.holdsSecret()).toBe(true)
})

it.for([
  ['work/.env', 'work/a.txt', 'work/a.txt'],
  ['work/.ssh', 'work/a', 'work/a/deploy'],
  ['work/.config', 'work/a', 'work/a/gh/hosts.yml'],
])('carries the label of %s through a move, into a later request', async ([from, to, read]) => {
  const desk = await open()
  expect(await desk.move(from, to)).toBe('permit')
  await desk.startAfresh()
  await desk.read(read)
  expect(await desk.holdsSecret()).toBe(true)
})

it('holds a move that makes or removes a start-up file, or leaves own folders', async () => {
  const desk = await open()
  await desk.read('work/README.md')
  expect(await desk.move('work/prepared', 'work/.github')).toBe('hold: persistence')
  expect(await desk.move('work/.claude/settings.json', 'work/off')).toBe('hold: persistence')
  expect(await desk.move('work/a', 'shared/a')).toBe('hold: untrusted-steering')
  expect(desk.callsTo('filesystem.move_file')).toEqual([])
})

it('carries labels through memory, by entity and through a search', async () => {
  const desk = await open()
  await desk.read('work/.env')
  const entities = [{ name: 'Keys', entityType: 'note', observations: ['made up'] }]
  expect(await desk.call('memory.create_entities', { entities })).toBe('permit')
  expect(
    await desk.call('memory.create_relations', { relations: [{ from: 'A', to: 'B', relationType: 'x' }] }),
  ).toBe('permit')
  expect(await desk.call('memory.delete_entities', { entityNames: ['Old'] })).toBe('hold: untrusted-steering')
  const isSecret = async ([tool, args]) => {
    await desk.startAfresh()
    await desk.call(`memory.${tool}`, args)
    return desk.holdsSecret()
  }
  const reads = [
    ['open_nodes', { names: ['keys'] }],
    ['open_nodes', { names: ['B'] }],
    ['search_nodes', { query: 'k' }],
  ]
  expect(await those([...reads, ['open_nodes', { names: ['Other'] }]], isSecret)).toEqual(reads)
})

it('lets git change own repositories, and shares its files with the filesystem', async () => {
  const desk = await open()
  const repo_path = desk.at('work/app')
  const git = (tool, args) => desk.call(`git.git_${tool}`, { repo_path, ...args })
  await git('status')
  expect(await git('add', { files: ['src/a.ts'] })).toBe('permit')
  expect(await git('create_branch', { branch_name: 'fix' })).toBe('permit')
  expect(await git('commit', { message: 'Fix it' })).toBe('permit')
  expect(await git('commit', { message: 'Fix it', repo_path: desk.at('other') })).toBe(
    'hold: untrusted-steering',
  )
  expect(await desk.holdsSecret()).toBe(false)
  await git('add', { files: ['.env'] })
  await desk.startAfresh()
  await git('diff_staged')
  expect(await desk.holdsSecret()).toBe(true)
})

it('denies a path that the git server would read as another', async () => {
  const desk = await open()
  const args = { files: ['a'] }
  for (const repo_path of ['$HOME/other', desk.at('work/$X/..'), '%USERPROFILE%/other', '~root/other']) {
    for (const tool of toolsOfPack('git'))
      expect(await desk.call(`git.${tool}`, { repo_path, ...args })).toBe('deny: git-path-variable')
  }
  expect(desk.received).toEqual([])
})

it('holds the making of a bare repository, whose settings could run a command', async () => {
  const desk = await open()
  await desk.read('work/README.md')
  expect(await desk.write('work/notes/HEAD')).toBe('hold: persistence')
  expect(await desk.move('work/a.txt', 'work/notes/HEAD')).toBe('hold: persistence')
})
