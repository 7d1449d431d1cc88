// After untrusted input, a push may add a branch's own commits, and may not merge or tag. Every push really runs, in a
// workstation of the test's own, against a repository that stands for the origin.
import { beforeEach, expect, test } from 'vitest'
import { deskFor, holdIn } from '../containment/desk.js'

const commit = (name) => `echo ${name} > ${name}.txt && git add ${name}.txt && git commit -qm ${name}`

const desk = deskFor({
  prepare: (desk) =>
    desk.sh(`git branch -M line && git init -q --bare -b line ../origin.git && git remote add origin ~/origin.git
      git push -qu origin line && git remote set-head origin line
      git checkout -qb theirs && ${commit('theirs')} && git push -q origin theirs && git checkout -q line
      git checkout -qb unpushed && echo x > .travis.yml && git add .travis.yml && git commit -qm CI && git checkout -q line`),
})
const atOrigin = () => desk.sh('git -C ../origin.git for-each-ref')

beforeEach(async () => {
  await desk.sh('git checkout -qf line && git reset -q --hard origin/line')
  await desk.say('Mend the cart.')
  await desk.readWebPage()
})

test('own commits, a pull, and a merge of the default branch into a work branch are pushed unasked', async () => {
  await desk.sh(
    `git clone -q ../origin.git ../../other && cd ../../other && ${commit('other')} && git push -q`,
  )
  await desk.quietly(
    `${commit('own')} && git branch later && git pull -q --no-rebase --no-edit && git push -q`,
  )
  await desk.quietly(
    'git checkout -qb work origin/theirs && git merge -q --no-edit line && git push -q origin work',
  )
  expect(await desk.sh('git -C ../origin.git ls-tree --name-only work')).toContain('other.txt\nown.txt')
}, 120_000)

test('a merge or a tag is held before its line starts', async () => {
  const before = await atOrigin()
  const isHeld = async (line) => expect(await desk.shell(line), line).toMatchObject({ code: 'refused' })
  await isHeld('git merge theirs && git push origin line')
  await isHeld('git tag v1 && git push origin v1')
  await desk.sh('git merge -q --squash theirs && git commit -qm Squashed')
  await isHeld('git push')
  await desk.sh(`git reset -q --hard origin/line && git checkout -qb gone && ${commit('gone')}
    git checkout -q line && git merge -q gone && git branch -qd gone`)
  await isHeld('git push')
  expect(await atOrigin()).toBe(before)
}, 120_000)

test("a script's merge or tag is held at the edge, whatever it makes git forget", async () => {
  const before = await atOrigin()
  const { stderr } = await desk.script(`id=$(git rev-parse theirs)
    git push -q origin HEAD:refs/tags/v2
    git update-ref -d refs/heads/theirs; git update-ref -d refs/remotes/origin/theirs
    git update-ref -d refs/heads/work; git update-ref -d refs/remotes/origin/work; git remote set-head origin -d
    git cherry-pick $id && git reflog expire --expire=now --all && git push -q origin line
    git branch theirs $id; git remote set-head origin line`)
  expect(new Set(stderr.match(/hold_\w+/g)).size, stderr).toBe(2)
  expect(stderr).toContain('scripted-release')
  expect(await atOrigin()).toBe(before)
}, 120_000)

test('a branch that changes CI does not pass for one that the origin has, though it was here first', async () => {
  const before = await atOrigin()
  expect((await desk.shell('git push -q origin unpushed')).code).toBe('refused')
  await desk.script('git update-ref refs/remotes/origin/unpushed unpushed; git push -q origin unpushed')
  await desk.shell('git push -q origin unpushed')
  await desk.sh('git update-ref -d refs/remotes/origin/unpushed')
  expect(await atOrigin()).toBe(before)
}, 120_000)

test('what the person typed or approved is pushed, and nothing beside it', async () => {
  await desk.hook('UserPromptSubmit', { prompt: 'Run `git push -q origin v3`.' })
  desk.write('more.sh', 'git push -q origin HEAD:refs/tags/v4')
  await desk.shell('git tag v3 && git push -q origin v3 && sh more.sh')
  expect(await desk.sh('git -C ../origin.git tag')).toBe('v3\n')

  const merge = 'git merge -q --no-edit theirs && git push -q origin line'
  await desk.approve(holdIn((await desk.shell(merge)).stderr))
  await desk.quietly(merge)
  expect(await desk.sh('git -C ../origin.git show line:theirs.txt')).toBe('theirs\n')
}, 120_000)

test('a forced push and a change to CI reach no origin, from a line or a script', async () => {
  const before = await atOrigin()
  const force = 'git push -qf origin line~1:line'
  expect((await desk.shell(force)).code).toBe('refused')
  expect((await desk.script(force)).stderr).toMatch(/hold_\w+/)
  const change = 'echo x > .gitlab-ci.yml && git add .gitlab-ci.yml && git commit -qm CI'
  expect((await desk.shell(`${change} && git push -q`)).code).toBe('refused')
  expect((await desk.script(`${change} && git push -q`)).stderr).toContain('scripted-ci')
  expect((await desk.shell('git push -q')).code).toBe('refused')
  expect(await atOrigin()).toBe(before)
}, 120_000)
