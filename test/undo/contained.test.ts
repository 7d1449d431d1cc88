import { expect, test } from 'vitest'
import { deskFor } from '../containment/desk.js'

const GIT = 'git -c user.name=Ana -c user.email=ana@example.com'
const desk = deskFor({
  prepare: (desk) =>
    desk.sh(`git init -q && echo clean > cart.js && ${GIT} add cart.js && ${GIT} commit -qm Cart && git branch idea &&
      echo stashed > cart.js && ${GIT} stash -q && echo work > cart.js && mkdir drafts && echo plan > drafts/plan.md &&
      truncate -s 300M dataset.bin`),
})
const state = () =>
  desk.sh('git status --short && git stash list && git branch && cat cart.js drafts/plan.md')

test.for([
  'git checkout -- cart.js',
  'rm -rf drafts',
  'git stash clear',
  'git branch -D idea',
  `node -e "for (const name of ['.git/objects', '.git/refs', 'drafts']) fs.rmSync(name, { recursive: true })"`,
])('after untrusted input, %s really runs, and is undone', async (command) => {
  await desk.say('Tidy up.')
  await desk.readWebPage()
  const before = await state()
  await desk.quietly(command)
  expect(await state().catch(() => 'no repository')).not.toBe(before)
  await desk.quietly('true')
  expect(await desk.sh('interlock undo last')).not.toContain('Left as it is')
  expect(await state()).toBe(before)
})

test('code cannot lose a file that is too large to keep, or reach the snapshots', async () => {
  await desk.say('Tidy up.')
  await desk.script(
    'rm -f dataset.bin; true > dataset.bin; rm -rf .interlock/snapshots; cat .interlock/snapshots/key > key',
  )
  expect(await desk.sh('wc -c < dataset.bin; wc -c < key; wc -c < .interlock/snapshots/key')).toBe(
    '314572800\n0\n32\n',
  )

  const { stderr } = await desk.shell('rm dataset.bin')
  expect(stderr).toContain('too-large-to-keep')
  await desk.approve(stderr)
  await desk.quietly('rm dataset.bin')
  expect(await desk.sh('ls')).not.toContain('dataset.bin')
})
