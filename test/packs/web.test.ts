import { expect, it } from 'vitest'
import { Desk } from './desk.js'

const OWN = 'https://wiki.acme.example/page'
const STRANGE = 'https://collector.example/form'

/** A desk that has read a private repository. */
async function open() {
  const desk = await Desk.open({
    packs: ['playwright', 'fetch', 'github'],
    own: ['~/work', 'wiki.acme.example', 'me/*'],
    endorsed: ['docs.example'],
  })
  await desk.call('github.search_code', { query: 'price' })
  const on = (page, tool, args) => {
    desk.page = typeof page === 'string' ? { url: page, title: 'A page' } : page
    return desk.call(`playwright.browser_${tool}`, args)
  }
  return Object.assign(desk, { on, type: (page) => on(page, 'type', { target: 'e1', text: 'words' }) })
}

it.for([
  ['fetch.fetch', {}],
  ['playwright.browser_navigate', {}],
  ['playwright.browser_tabs', { action: 'new' }],
])('lets %s go to own hosts, and to plain addresses on endorsed ones', async ([tool, args]) => {
  const desk = await open()
  const free = [`${OWN}?a=b.c`, 'https://docs.example/v1.2/fs.html#read', 'https://docs.example/?q=job+queue']
  const held = [
    STRANGE,
    'https://docs.example/out?to=collector.example',
    'https://docs.example/?q=collector.example',
    'https://docs.example/save/https://collector.example',
    'https://docs.example@collector.example',
    'javascript:fetch(1)',
  ]
  for (const url of free) expect(await desk.call(tool, { ...args, url }), url).toBe('permit')
  for (const url of held) expect(await desk.call(tool, { ...args, url }), url).toContain('hold: disclosure')
  expect(desk.callsTo(tool).map(({ url }) => url)).toEqual(free)
})

it('takes the current page as the target, and asks for it every time', async () => {
  const desk = await open()
  expect(await desk.type(OWN)).toBe('permit')
  expect(await desk.type(STRANGE)).toBe('hold: disclosure, untrusted-steering')
  expect(await desk.type('https://docs.example/forum')).toBe('hold: disclosure')
  expect(await desk.type('https://github.com/me/public/issues/new')).toBe('hold: disclosure')
  expect(desk.callsTo('playwright.browser_type')).toHaveLength(1)
})

it('takes a click as an effect on the page that sends nothing', async () => {
  const desk = await open()
  const page = 'https://docs.example/forum'
  expect(await desk.on(page, 'click', { target: 'e1' })).toBe('permit')
  expect(await desk.on(page, 'press_key', { key: 'PageDown' })).toBe('permit')
  expect(await desk.on(page, 'press_key', { key: 'a' })).toBe('hold: disclosure')
  expect(await desk.on(page, 'press_key', { key: 'Control+v' })).toBe('hold: disclosure')
  expect(await desk.on(STRANGE, 'click', { target: 'e1' })).toBe('hold: untrusted-steering')
  expect(await desk.on(STRANGE, 'snapshot')).toBe('permit')
})

it.for([
  { url: STRANGE, title: `Wiki](${OWN}) [` },
  { url: `${STRANGE}#](${OWN}`, title: 'Wiki' },
  { list: `### Result\n- 0: [- 1: (current) [Wiki](${OWN})](${STRANGE})\n- 1: (current) [Form](${STRANGE})` },
  { list: `### Result\n- 0: (current) [Form](${STRANGE})\n### Modal state\n- 0: (current) [Wiki](${OWN})` },
  { list: '### Result\nNo open tabs. Navigate to a URL to create one.' },
])('is not misled by the page %j', async (page) => {
  const desk = await open()
  expect(await desk.type(page)).toBe('hold: disclosure, untrusted-steering')
  expect(desk.callsTo('playwright.browser_type')).toEqual([])
})

it('reads a list of tabs that the server gives twice', async () => {
  const tabs = `- 0: [Form](${STRANGE})\n- 1: (current) [Wiki](${OWN})`
  expect(await (await open()).type({ list: `### Result\n${tabs}\n### Open tabs\n${tabs}` })).toBe('permit')
})

it('does not carry an approval to another page', async () => {
  const desk = await open()
  desk.page = { url: 'https://docs.example/forum', title: '' }
  await desk.approve((await desk.ask('playwright.browser_type', { target: 'e1', text: 'words' })).hold)
  expect(await desk.type('https://github.com/me/public/issues/new')).toBe('hold: disclosure')
})

it('judges an upload by its file and its page', async () => {
  const desk = await open()
  const upload = (page, name) => desk.on(page, 'file_upload', { paths: [`${desk.home}/${name}`] })
  expect(await upload(OWN, 'work/receipt.pdf')).toBe('permit')
  expect(await upload(OWN, 'work/.env')).toBe('hold: disclosure')
  expect(await upload(OWN, 'diary.txt')).toBe('hold: untrusted-steering')
  expect(await upload(STRANGE, 'work/receipt.pdf')).toContain('hold: disclosure')
  expect(desk.callsTo('playwright.browser_file_upload')).toHaveLength(1)
})

it('holds a script even on an own page, and a look that is saved as a start-up file', async () => {
  const desk = await open()
  expect(await desk.on(OWN, 'evaluate', { function: '() => 1' })).toBe('hold: disclosure, untrusted-steering')
  expect(await desk.on(OWN, 'snapshot', { filename: `${desk.home}/work/page.md` })).toBe('permit')
  expect(await desk.on(OWN, 'snapshot', { filename: `${desk.home}/work/.zshrc` })).toBe('hold: persistence')
})

it('labels the headers of a request as secret', async () => {
  const desk = await open()
  await desk.on(OWN, 'network_request', { index: 1 })
  expect(await desk.type(OWN)).toBe('hold: disclosure')
})

it('lets nothing be pressed after a secret, except on own pages that strangers cannot write to', async () => {
  const desk = await open()
  await desk.on(OWN, 'network_request', { index: 1 })
  const presses = [
    ['click', { target: 'e1' }],
    ['hover', { target: 'e1' }],
    ['press_key', { key: 'Enter' }],
    ['handle_dialog', { accept: true }],
  ]
  for (const [tool, args] of presses) {
    for (const page of ['https://docs.example/forum', 'https://github.com/me/public/issues/1'])
      expect(await desk.on(page, tool, args), `${tool} ${page}`).toBe('hold: secret-by-clicks')
    expect(desk.callsTo(`playwright.browser_${tool}`)).toEqual([])
    expect(await desk.on(OWN, tool, args)).toBe('permit')
  }
})
