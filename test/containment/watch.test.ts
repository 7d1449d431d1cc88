// A real sandbox and its watch, with no server. The watch's clock stands still, so nothing here is found by polling.
import {
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { Instance } from '../../dist/containment/instance.js'
import { StandIns } from '../../dist/containment/stand-ins.js'
import { KnownTexts } from '../../dist/containment/view/known-texts.js'
import { pathRulesOf } from '../../dist/containment/view/rules.js'
import { SecretFiles } from '../../dist/containment/view/secret-files.js'
import { Survey } from '../../dist/containment/view/survey.js'
import { lookAt, viewOf } from '../../dist/containment/view/view.js'
import { startWithin } from '../../dist/containment/walls.js'
import { Watch } from '../../dist/containment/watch.js'
import { needsProgram } from '../support/needs.js'

const LISTS = { startUpPaths: ['**/.mcp.json'], secretPaths: ['**/.env', '**/.aws/**'] }

/** Each folder of the project counts as ten thousand. */
class Crowded extends Survey {
  look = (roots, reach) =>
    super.look(roots, { ...reach, maxFolders: reach.maxFolders / (reach.isWritable ? 10_000 : 1) })
}

beforeEach((context) => needsProgram(context, 'bwrap'))

/** A sandbox in which a command has been running for a long time. */
async function running() {
  const top = realpathSync(mkdtempSync(`${tmpdir()}/interlock-watch-`))
  const [home, project] = [`${top}/home`, `${top}/home/shop`]
  for (const folder of [`${project}/src/deep`, `${top}/own/tmp`]) mkdirSync(folder, { recursive: true })
  writeFileSync(`${project}/src/.mcp.json`, 'mine')
  const survey = new Crowded(pathRulesOf((name) => LISTS[name] ?? []))
  const ownFiles = { frozen: [], hidden: [], deployment: `${project}/interlock.yaml` }
  const setting = { home, folders: [project], ownFolders: [], cwd: project, ownFiles, survey }
  const secretFiles = new SecretFiles(`${top}/own`, new StandIns('key', () => false))
  const look = (openings) =>
    viewOf(setting, { folder: `${top}/own`, secretFiles }, { readOnly: [], isReadOnly: false, openings })
  const known = new KnownTexts({ get() {}, async keep() {} }, () => undefined)
  const env = { INTERLOCK_PIPES: `${top}/own/tmp/pipes` }
  const instance = await Instance.start(await look(), env, survey.rules, known, [])

  vi.useFakeTimers({ toFake: ['setInterval'] })
  const watch = new Watch(new Set([instance]), secretFiles, {
    setting: () => setting,
    note() {},
    onTick() {},
  })
  vi.useRealTimers()
  onTestFinished(async () => {
    watch.close()
    await instance.supervised.ended
    await watch.inTurn(async () => {})
    rmSync(top, { recursive: true })
  })
  instance.commands.set({}, { since: 0, writes: [] })
  watch.add(instance)
  return { project, instance, look, survey, watch }
}

test('a new start-up file is set aside as soon as it is reported', async () => {
  const { project } = await running()
  writeFileSync(`${project}/src/deep/.mcp.json`, 'planted')
  await expect.poll(() => existsSync(`${project}/src/deep/.mcp.json.set-aside`)).toBe(true)
})

test('so it is behind more folders than a project may have', async () => {
  const { project, look } = await running()
  for (let count = 0; count < 25; count++) mkdirSync(`${project}/${count}`)
  writeFileSync(`${project}/src/deep/.mcp.json`, 'planted')
  await expect.poll(() => existsSync(`${project}/src/deep/.mcp.json.set-aside`)).toBe(true)
  await expect(look()).rejects.toThrow('holds over 200000 folders')
})

test('a new secret file ends the sandbox', async () => {
  const { project, instance } = await running()
  writeFileSync(`${project}/src/deep/.env`, 'API_KEY=made-up-added-1\n')
  await instance.supervised.ended
  expect(instance.supervised.reason).toContain('.env was added')
})

test('so does a new folder of secrets', async () => {
  const { project, instance } = await running()
  mkdirSync(`${project}/.aws`)
  writeFileSync(`${project}/.aws/credentials`, 'aws_secret_access_key = made-up-added-2\n')
  await instance.supervised.ended
  expect(instance.supervised.reason).toContain('.aws was added')
})

test("a client's empty folder of that name does not, even if it goes just after it is listed", async () => {
  const { project, instance, survey, watch } = await running()
  const { look } = survey
  survey.look = async (...asked) => {
    const found = await look(...asked)
    for (const folder of found.secretFolders) rmSync(folder, { recursive: true })
    return found
  }
  mkdirSync(`${project}/.aws`)
  await expect.poll(() => existsSync(`${project}/.aws`)).toBe(false)
  await watch.inTurn(async () => {})
  expect([instance.supervised.reason, instance.isAlive]).toEqual([undefined, true])
})

test('a folder of secrets that cannot be looked into is not taken for gone', async () => {
  const project = realpathSync(mkdtempSync(`${tmpdir()}/interlock-watch-`))
  onTestFinished(() => rmSync(project, { recursive: true }))
  mkdirSync(`${project}/src/.aws`, { recursive: true })
  writeFileSync(`${project}/src/.aws/credentials`, 'aws_secret_access_key = made-up-added-3\n')
  const survey = new Crowded(pathRulesOf((name) => LISTS[name] ?? []))
  const { look } = survey
  survey.look = async (...asked) => {
    const found = await look(...asked)
    // A loop, since no mode closes a folder to root.
    renameSync(`${project}/src`, `${project}/moved`)
    symlinkSync('src', `${project}/src`)
    return found
  }
  expect((await lookAt({ survey }, [project])).secretFolders).toEqual([`${project}/src/.aws`])
})

test('nor is one whose parent is away for a moment', async () => {
  const { project, look, survey } = await running()
  mkdirSync(`${project}/away/.aws`, { recursive: true })
  writeFileSync(`${project}/away/.aws/credentials`, 'aws_secret_access_key = made-up-added-4\n')
  const whole = survey.look
  survey.look = async (...asked) => {
    const found = await whole(...asked)
    if (found.secretFolders.length > 0) rmSync(`${project}/away`, { recursive: true, force: true })
    return found
  }
  expect((await look()).walls.hidden).toContain(`${project}/away/.aws`)
})

test("root's sandbox starts beside another user's closed folder, and cannot read its secret", async ({
  skip,
}) => {
  skip(process.getuid() !== 0)
  const { project, look } = await running()
  mkdirSync(`${project}/volume/keys`, { recursive: true, mode: 0o700 })
  writeFileSync(`${project}/volume/keys/.env`, 'API_KEY=made-up-volume-1\n')
  chownSync(`${project}/volume`, 999, 999)
  const child = await startWithin((await look()).walls, ['cat', `${project}/volume/keys/.env`], {
    stdio: 'pipe',
  })
  expect(await Promise.all([child.stdout, child.stderr].map(text))).toEqual([
    '',
    expect.stringMatching(/^cat: .*denied/),
  ])
})

test('leave to write one file in a hidden folder shows none of the others', async () => {
  const { project, look } = await running()
  const folder = resolve(project, '../work/.aws')
  mkdirSync(folder, { recursive: true })
  for (const name of ['config', 'credentials']) writeFileSync(`${folder}/${name}`, `${name}\n`)
  const { walls } = await look({ paths: [`${folder}/config`], isPlain: false })
  const child = await startWithin(walls, ['sh', '-c', `cat ${folder}/*`], { stdio: 'pipe' })
  expect(await text(child.stdout)).toBe('config\n')
})

test('a replaced start-up file ends the sandbox, and gets its text back', async () => {
  const { project, instance } = await running()
  writeFileSync(`${project}/next`, 'unknown')
  renameSync(`${project}/next`, `${project}/src/.mcp.json`)
  await expect.poll(() => existsSync(`${project}/src/.mcp.json.set-aside`)).toBe(true)
  expect(readFileSync(`${project}/src/.mcp.json`, 'utf8')).toBe('mine')
  expect(instance.supervised.reason).toContain('.mcp.json was replaced')
})
