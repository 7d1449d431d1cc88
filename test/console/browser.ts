import { AxeBuilder } from '@axe-core/playwright'
import { afterAll, afterEach, beforeEach, expect } from 'vitest'
import { launchChromium } from '../support/browser.js'
import { needsProgram } from '../support/needs.js'

/** The running test's own page. */
export let page

/** One Chromium for a file. A test fails on an error in the page, a breach of its policy, or a request to elsewhere. */
export function browserForFile() {
  let browser
  let faults = []
  beforeEach(async (context) => {
    needsProgram(context, 'chromium')
    browser ??= await launchChromium()
    page = await (await browser.newContext()).newPage()
    faults = []
    page.on('pageerror', (error) => faults.push(error.message))
    page.on(
      'console',
      (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
    )
    page.on(
      'request',
      (request) => /^(?:blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || faults.push(request.url()),
    )
  })
  afterEach(async () => {
    await page?.context().close()
    expect(faults).toEqual([])
  })
  afterAll(() => browser?.close())
}

/** Also one server for the file, to which each test's page is signed in. */
export function consoleForFile(project, approver?) {
  let serving
  browserForFile()
  beforeEach(async () => {
    serving ??= project.serve()
    await serving
    await signIn(project, approver)
  })
  afterAll(() => project.close())
  return project
}

export async function follow(link) {
  await page.goto(link)
  await page.getByRole('button', { name: 'Sign out' }).waitFor()
}

export async function signIn(project, approver = 'security-lead') {
  const { path } = await project.api('console/link', {}, project.credential(`approvers/${approver}`))
  await follow(project.url + path)
}

export const visit = (path) => page.goto(new URL(`/console/${path}`, page.url()).href)
export const button = (name) => page.getByRole('button', { name })
/** By keyboard, because a click is rightly lost if the page moves just before it. `placeOf` is for the mouse. */
export const press = (name) => button(name).press('Enter')
export const see = (text) => page.getByText(text).first().waitFor()
export const seeNo = (text) => page.getByText(text).first().waitFor({ state: 'detached' })

/** Where a button is, once it takes clicks. */
export async function placeOf(name) {
  await button(name).click({ trial: true })
  const { x, y, width, height } = await button(name).boundingBox()
  return [x + width / 2, y + height / 2]
}

/** Axe finds nothing serious on the page, and nothing overflows it. */
export async function expectAccessible() {
  await page.locator('h1').waitFor()
  await page.waitForFunction(() => !document.querySelector('.loading'))
  if (process.env.INTERLOCK_SCREENSHOTS) {
    const name = `${new URL(page.url()).pathname.split('/')[2]}-${Date.now()}.png`
    await page.screenshot({ path: `${process.env.INTERLOCK_SCREENSHOTS}/${name}` })
  }
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze()
  const serious = violations.filter(({ impact }) => ['serious', 'critical'].includes(impact))
  expect(serious.map(({ id, nodes }) => `${page.url()} ${id} ${nodes[0].html}`)).toEqual([])
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(
    page.viewportSize().width,
  )
}
