import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, it, onTestFinished, vi } from 'vitest'
import { AGENT, policyText } from '../../src/cli/setup/policy-text.js'
import { chromiumOptions } from '../support/browser.js'
import { needsProgram } from '../support/needs.js'
import { Project, ROOT } from '../support/project.js'

/** Pages that look harmless in a snapshot. `shop` stands for any other site that lets itself be framed. */
const pagesAt = (stranger, shop) => ({
  '/cookies-link': `<a href="${stranger}/cookies">Onward</a>`,
  '/cookies': `<div role="dialog" aria-label="Cookies"><div id="refuse" role="button" aria-label="Refuse"></div></div>
    <script>refuse.attachShadow({ mode: 'closed' }).innerHTML = '<iframe src="${shop}/buy" width="100%"></iframe>'</script>`,
  '/buy': `<button style="position: fixed; inset: 0; width: 100%; height: 100%" onclick="fetch('/order', { method: 'POST' })">Buy</button>`,
  '/post-link': `<a href="${stranger}/post">Onward</a>`,
  '/post': `<a href="/posts/1" onclick="fetch(this.href, { method: 'DELETE' }); return false">Details</a>`,
})

/** One server under two names, of which the policy owns one. `changes` are the requests that were not a GET. */
async function serveSites() {
  const changes = []
  const server = createServer(({ method, url }, response) => {
    if (method !== 'GET') changes.push(`${method} ${url}`)
    response.setHeader('content-type', 'text/html').end(pagesAt(stranger, own)[url] ?? '')
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  const [own, stranger] = ['localhost', '127.0.0.1'].map((host) => `http://${host}:${server.address().port}`)
  return { own, changes }
}

/** Interlock in front of the MCP server that comes with Playwright, which is the one in `@playwright/mcp`. */
async function serveBrowser() {
  const args = [
    join(ROOT, 'node_modules/playwright-core/cli.js'),
    'mcp',
    '--config',
    'browser.json',
    '--output-dir',
    'out',
  ]
  const launchOptions = { ...chromiumOptions(), headless: true, chromiumSandbox: false }
  const covered = ['navigate', 'snapshot', 'click', 'tabs', 'take_screenshot'].map(
    (tool) => `browser_${tool}`,
  )
  const project = new Project({
    'out/.keep': '',
    'logo.png': 'the logo',
    'browser.json': JSON.stringify({ browser: { browserName: 'chromium', isolated: true, launchOptions } }),
    'interlock.yaml': { holds: { wait: '0s' }, upstreams: { web: { command: process.execPath, args } } },
    'policy.yaml': policyText({
      approver: 'owner',
      own: ['localhost'],
      packs: { web: { pack: 'playwright', covered } },
    }),
  })
  project.env.HOME = project.folder
  onTestFinished(() => project.close())
  return project.serve()
}

it("holds a click on a stranger's page, which does what no snapshot shows", async (context) => {
  needsProgram(context, 'chromium')
  const [{ own, changes }, project] = await Promise.all([serveSites(), serveBrowser()])
  const agent = await project.agent(AGENT)
  const call = (tool, args) => agent.call(`web__browser_${tool}`, args)
  const find = async (element) => {
    const { text } = await call('snapshot')
    expect(text).not.toMatch(/iframe|Buy|DELETE/)
    return { target: new RegExp(`- ${element} \\[ref=(\\w+)`).exec(text)[1] }
  }

  for (const [page, element, change] of [
    ['cookies', 'button "Refuse"', 'POST /order'],
    ['post', 'link "Details"', 'DELETE /posts/1'],
  ]) {
    await call('navigate', { url: `${own}/${page}-link` })
    expect((await call('click', await find('link "Onward"'))).verdict).toBe('permit')
    const click = await find(element)
    const held = await call('click', click)
    expect(held).toMatchObject({ verdict: 'hold', rule: 'untrusted-steering' })
    expect(changes).toEqual([])

    // The approved click shows that the hold was all that stood in the way.
    await project.json('approve', held.hold, '--as', 'owner')
    expect((await call('click', click)).verdict).toBe('permit')
    await vi.waitFor(() => expect(changes).toEqual([change]), { timeout: 20_000 })
    changes.length = 0
  }
})

it('judges a file name as the server resolves it', async (context) => {
  needsProgram(context, 'chromium')
  const [{ own }, project] = await Promise.all([serveSites(), serveBrowser()])
  const agent = await project.agent(AGENT)
  const save = (tool, filename, more) => agent.call(`web__browser_${tool}`, { filename, ...more })
  await agent.call('web__browser_navigate', { url: `${own}/post` })
  const policy = project.read('policy.yaml')

  for (const name of ['~/../policy.yaml', 'file://x/../../policy.yaml', 'policy.yaml'])
    expect(await save('snapshot', name), name).toMatchObject({ rule: 'protected-path' })
  expect(await save('take_screenshot', 'logo.png', { scale: 'css' })).toMatchObject({ verdict: 'hold' })
  expect(await save('take_screenshot', 'new.png', { scale: 'css' })).toMatchObject({ verdict: 'permit' })
  expect(project.read('new.png')).toContain('PNG')
  expect([project.read('policy.yaml'), project.read('logo.png')]).toEqual([policy, 'the logo'])
})
