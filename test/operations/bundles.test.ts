import { expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { withQuickCommands } from '../support/in-process-cli.js'
import { EXAMPLE_POLICY, operationsProject } from '../support/project.js'

const MAIL = { to: ['team@example.com'], subject: 'Hello', body: 'Hello.' }
const NO_MAIL_AFTER_DOCS = {
  says: 'No mail after a document.',
  steps: { read: { tool: 'docs.read_document' }, send: { does: 'send' } },
  order: [['read', 'send']],
  verdict: 'forbid',
}

function stricter() {
  const policy = parse(EXAMPLE_POLICY)
  policy.rules.quiet = NO_MAIL_AFTER_DOCS
  return policy
}

async function site(publishers = async () => ({})) {
  const project = withQuickCommands(operationsProject())
  onTestFinished(() => project.close())
  const { key } = await project.json('key', 'release.pem')
  const own = { release: { key, may: ['policy', 'stops'] } }
  project.write('interlock.yaml', {
    ...parse(project.read('interlock.yaml')),
    publishers: { ...own, ...(await publishers()) },
  })
  project.key = key
  return project.serve()
}

test('a bundle takes effect over earlier history with no call dropped, and is rolled back as a new version', async () => {
  const project = await site()
  await project.json('bundle', 'publish', '--key', 'release.pem')
  const [ops, busy] = [await project.agent('ops'), await project.agent('ops')]
  await ops.call('docs__read_document', { id: 'handbook' })

  project.write('policy.yaml', stricter())
  expect((await project.run('bundle', 'diff', '1')).stdout).toContain('+    says: No mail after a document.')
  await project.json('reload')
  expect((await ops.call('mail__send', MAIL)).verdict).toBe('permit')

  let published
  const publishing = project
    .json('bundle', 'publish', '--key', 'release.pem')
    .then((result) => (published = result))
  for (let calls = 0; !published && calls < 190; calls++)
    expect((await busy.call('crm__list_customers')).verdict).toBe('permit')
  expect(await publishing).toMatchObject({ version: 2 })
  await project.stop('SIGKILL')
  await project.serve()
  expect(await ops.call('mail__send', MAIL)).toMatchObject({ verdict: 'deny', rule: 'quiet' })

  expect(await project.json('bundle', 'rollback', '1', '--key', 'release.pem')).toMatchObject({ version: 3 })
  expect((await ops.call('mail__send', MAIL)).verdict).toBe('permit')
  expect(await project.json('fleet')).toMatchObject([{ bundle: 3, behind: 0 }])
})

test("another organisation's files are taken in only as far as its key is accepted", async () => {
  const theirs = await site()
  const ours = await site(async () => ({ partner: { key: theirs.key, may: 'stops' } }))
  const carry = async (...args) => {
    await theirs.json('bundle', ...args, '--key', 'release.pem', '--out', 'carried')
    ours.write('carried', `\uFEFF${theirs.read('carried').replace('\n', '\r\n')}`)
    return ours.run('bundle', 'import', 'carried')
  }
  expect(await carry('publish')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('accepts for policy'),
  })

  await ours.api('stops/add', { kind: 'agent', name: 'reader' })
  for (const name of ['reader', 'mailer']) await theirs.api('stops/add', { kind: 'agent', name })
  expect((await carry('stops')).code).toBe(0)
  await expect(ours.agent('mailer')).rejects.toThrow('stopped')
  const older = ours.read('carried')

  for (const name of ['reader', 'mailer']) await theirs.api('stops/remove', { kind: 'agent', name })
  await carry('stops')
  expect(await ours.api('stops/list')).toMatchObject([{ name: 'reader', by: 'operator' }])
  await expect(ours.api('bundles/publish', { signed: older })).rejects.toThrow('newer list')
})

test('a bad bundle leaves the old one in force', async () => {
  const project = await site()
  project.write('policy.yaml', stricter())
  const { policy } = await project.json('bundle', 'publish', '--key', 'release.pem', '--number', '5')
  const signedAs = async (number) => {
    await project.json('bundle', 'publish', '--key', 'release.pem', '--number', number, '--out', 'next')
    return project.read('next').trim()
  }
  const refused = (signed) => expect(project.api('bundles/publish', { signed })).rejects

  project.write('policy.yaml', EXAMPLE_POLICY)
  const old = await signedAs('4')
  await refused(old).toThrow('Versions only rise')
  const [header, payload, signature] = old.split('.')
  const raised = Buffer.from(
    Buffer.from(payload, 'base64url').toString().replace('"version":4', '"version":9'),
  ).toString('base64url')
  await refused([header, raised, signature].join('.')).toThrow('altered')
  await refused('nonsense').toThrow('not a bundle')

  const deployment = parse(project.read('interlock.yaml'))
  project.write('interlock.yaml', {
    ...deployment,
    upstreams: { ...deployment.upstreams, extra: { local: true } },
  })
  project.write(
    'policy.yaml',
    EXAMPLE_POLICY.replace('\ntools:\n', '\ntools:\n  extra.tool: { does: read }\n'),
  )
  await refused(await signedAs('6')).toThrow('Unknown upstream "extra"')
  expect(await project.api('fleet/nodes')).toMatchObject([{ policy, bundle: 5 }])
})

test('a failing test keeps a policy from being reloaded, published or started', async () => {
  const project = await site()
  project.write('policy.test.yaml', {
    tests: {
      'mail after a document': {
        agent: 'ops',
        steps: [
          { tool: 'docs.read_document', args: { id: 'handbook' } },
          { tool: 'mail.send', args: MAIL },
        ],
      },
    },
  })
  expect((await project.run('test')).code).toBe(0)
  project.write('policy.yaml', stricter())
  const fails = { code: 2, stderr: expect.stringContaining('fails its test "mail after a document"') }
  expect(await project.run('reload')).toMatchObject(fails)
  expect(await project.run('bundle', 'publish', '--key', 'release.pem')).toMatchObject(fails)
  const ops = await project.agent('ops')
  await ops.call('docs__read_document', { id: 'handbook' })
  expect((await ops.call('mail__send', MAIL)).verdict).toBe('permit')
  await project.stop()
  expect(await project.run('serve', '--port', '0')).toMatchObject(fails)
})
