import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { embed } from '../../src/sdk/embedded.js'
import {
  connectLauncher,
  connectTask,
  DeniedError,
  ExactNumber,
  HeldError,
  UnauthenticatedError,
  UnavailableError,
  UnknownOutcomeError,
} from '../../src/sdk/index.js'
import { ROOT } from '../support/project.js'
import { decide, FORBID, fresh, mailed, mailTo, PARTNER, SECRET, sdkProject } from './support.js'

const failureOf = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  )
const POST = { to: 'team@example.com', body: 'Hello.' }

describe.each(['over HTTP', 'embedded'])('%s', (mode) => {
  const project = sdkProject()
  let launcher
  let vote
  const open = (more = {}) => launcher.open({ agent: 'ops', principal: fresh(), ...more })

  beforeAll(async () => {
    if (mode === 'embedded') {
      launcher = await embed({ config: project.path('interlock.yaml') })
      vote = (hold, verdict) => launcher.approver('security-lead')[verdict](hold)
    } else {
      launcher = connectLauncher({ url: `${(await project.serve()).url}/`, secret: SECRET })
      vote = (hold, verdict) => decide(project, hold, verdict)
    }
  })
  afterAll(async () => {
    await launcher.close?.()
    await project.close()
  })

  test('delegates share one history', async () => {
    const task = await open()
    const reader = await task.delegate({ agent: 'reader', message: 'List them.' })
    const mailer = await task.delegate({ agent: 'mailer' })
    expect((await mailer.tools()).map(({ tool }) => tool)).toEqual(['mail.send'])
    expect(new Set([task.id, reader.id, mailer.id]).size).toBe(3)
    await task.call('iam.grant_access', { email: PARTNER })
    const { text } = await reader.call('crm.list_customers')
    expect(await reader.message(mailer, text)).toEqual({ receipt: expect.any(Number) })
    const mail = mailTo(PARTNER)
    const error = await failureOf(mailer.call('mail.send', mail))
    expect(error).toBeInstanceOf(DeniedError)
    expect(error).toMatchObject({
      name: 'DeniedError',
      code: 'denied',
      rule: FORBID,
      receipt: expect.any(Number),
    })
    expect(mailed(project, mail)).toEqual([])
    await expect(mailer.delegate({ agent: 'ops' })).rejects.toMatchObject({ code: 'refused' })
  })

  test.each([
    ['approve', 'approved', { text: 'Sent.' }, 1],
    ['reject', 'rejected', { code: 'denied' }, 0],
  ])('awaits a hold and resumes it: %s', async (verdict, state, resumed, sent) => {
    const task = await open()
    await task.call('crm.list_customers')
    const mail = mailTo(PARTNER)
    const held = await failureOf(task.call('mail.send', mail))
    expect(held).toBeInstanceOf(HeldError)
    const decided = task.waitForHold(held.hold)
    await vote(held.hold, verdict)
    expect((await decided).state).toBe(state)
    expect(await task.resume(held.hold).catch((error) => error)).toMatchObject(resumed)
    expect(mailed(project, mail)).toHaveLength(sent)
  })

  test('an aborted wait rejects with its reason', async () => {
    const task = await open()
    await task.call('crm.list_customers')
    const call = task.call('mail.send', mailTo(PARTNER), { wait: '50s', signal: AbortSignal.timeout(100) })
    await expect(call).rejects.toMatchObject({ name: 'TimeoutError' })
  })

  test('a guarded function runs once for a key, with exact numbers', async () => {
    const run = vi.fn(({ ticket }) => ({ ticket: String(ticket) }))
    const post = (await open()).guard('app.post', run)
    const args = { ...POST, ticket: new ExactNumber('9007199254740993') }
    for (const _ of [1, 2]) expect(await post(args, { key: 'k' })).toEqual({ ticket: '9007199254740993' })
    expect(run).toHaveBeenCalledOnce()
  })

  test('a guarded function waits for approval, and its error is its own', async () => {
    const task = await open()
    await task.guard('app.export', () => [{ since: new Date(0), id: 1n }])({})
    const run = vi.fn(() => Promise.reject(new RangeError('Full.')))
    const post = () => task.guard('app.post', run)({ ...POST, to: PARTNER })
    const { hold } = await failureOf(post())
    await vote(hold, 'approve')
    await expect(task.resume(hold)).rejects.toThrow('Call its guarded function again')
    expect(run).not.toHaveBeenCalled()
    await expect(post()).rejects.toBeInstanceOf(RangeError)
  })

  test('a function that outlasts its timeout is not run again', async () => {
    const run = vi.fn(() => new Promise((resolve) => setTimeout(resolve, 300)))
    const post = (await open()).guard('hasty.post', run)
    for (const _ of [1, 2]) await expect(post(POST)).rejects.toBeInstanceOf(UnknownOutcomeError)
    expect(run).toHaveBeenCalledOnce()
  })

  test("collects an isolated task's answer", async () => {
    const { request } = await open({ principal: 'isolating' })
    const reader = await open({
      agent: 'reader',
      principal: 'isolating',
      request,
      answer: { type: 'boolean' },
    })
    await reader.answer(true)
    expect(await launcher.collect(reader)).toEqual({ answer: true, clean: true })
  })

  test('a stop ends the work', async () => {
    const task = await open()
    await launcher.stop({ request: task.request }, 'Done.')
    await expect(task.call('crm.list_customers')).rejects.toMatchObject({ rule: 'stop' })
  })

  test('a token is renewed only where there is a launcher', async () => {
    const task = await open({ ttl: '2s' })
    const { token } = task
    await vi.waitUntil(() => task.tools().then(() => task.token !== token), {
      timeout: 20_000,
      interval: 300,
    })
    expect((await launcher.refresh(task.id)).request).toBe(task.request)
    if (mode === 'embedded') return
    await expect(connectTask({ url: project.url, token }).tools()).rejects.toBeInstanceOf(
      UnauthenticatedError,
    )
  })
})

test('a lost answer is an unknown outcome, and a refused connection is not', async () => {
  const server = createServer((request) => request.socket.destroy()).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const token = `a.${Buffer.from('{"task":"t","request":"r"}').toString('base64url')}.c`
  const task = connectTask({ url: `http://127.0.0.1:${server.address().port}`, token })
  await expect(task.call('mail.send')).rejects.toBeInstanceOf(UnknownOutcomeError)
  await once(server.close(), 'close')
  await expect(task.call('mail.send')).rejects.toBeInstanceOf(UnavailableError)
})

test('a wrong address or token is named at once', () => {
  expect(() => connectLauncher({ url: 'localhost:7411', secret: SECRET })).toThrow('is not an address')
  expect(() => connectTask({ url: 'http://127.0.0.1:1', token: undefined })).toThrow("not a task's token")
})

test.each(['index.js', 'embedded.js', 'index.d.ts', 'embedded.d.ts'])('%s imports no package', (entry) => {
  const files = new Set([join(ROOT, 'dist/sdk', entry)])
  for (const file of files) {
    for (const [, name] of readFileSync(file, 'utf8').matchAll(/^(?:import|export) .*from '(.+)'/gm)) {
      expect(name).toMatch(/^(\.|node:)/)
      if (name.startsWith('.'))
        files.add(join(dirname(file), entry.endsWith('.ts') ? name.replace(/js$/, 'd.ts') : name))
    }
  }
  expect(files.size).toBeGreaterThan(2)
})

test("the example runs through the package's own entry points", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(ROOT, 'examples/sdk/embedded.mjs')])
  expect(stdout).toBe('Held by disclosure.\nSent.\n')
})

test('every entry point of the package is built', () => {
  const { exports } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  const files = Object.values(exports).flatMap((entry) =>
    typeof entry === 'object' ? Object.values(entry) : [],
  )
  expect(files).toHaveLength(10)
  expect(files.filter((file) => !existsSync(join(ROOT, file)))).toEqual([])
})
