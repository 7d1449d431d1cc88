import { AxeBuilder } from '@axe-core/playwright'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { EXAMPLE_POLICY, operationsProject } from '../support/project.js'
import { consoleForFile, page } from './browser.js'

const policy = { ...parse(EXAMPLE_POLICY), builtins: { 'authority-transfer': 'off' } }
policy.approvers = { lead: { may: ['disclosure', 'untrusted-steering'] } }
policy.tools['iam.grant_access'].reversibility = 'irreversible'

const project = consoleForFile(operationsProject({ policy }), 'lead')

const follow = (name) => page.getByRole('link', { name, exact: true }).press('Enter')
const card = (family) =>
  page.locator('section', { has: page.getByRole('heading', { name: family }) }).textContent()

test("an approver reads each agent's reach by keyboard", async () => {
  await follow('Reach')
  const open = await card('authority-transfer')
  expect(open).toContain('No rule of this family stops iam.grant_access, then mail.send.')
  expect(open).toContain('iam.grant_access cannot be undone')
  expect(open).toContain('To end it, removeiam.grant_access')

  await follow('reader')
  await page.getByRole('heading', { name: 'What reader can reach' }).waitFor()
  expect(await card('disclosure')).toMatch(/Throughmailer.*Covered bydisclosure.*Point of no returnmail.send/)

  await follow('mailer')
  await page.getByText('No dangerous combination is live.').waitFor()
})

test.each([
  ['light', 1280],
  ['dark', 360],
])('it is accessible in %s colours, %i pixels wide', async (colorScheme, width) => {
  await page.emulateMedia({ colorScheme })
  await page.setViewportSize({ width, height: 800 })
  await page.goto(`${project.url}/console/reach`)
  await page.getByRole('heading', { name: 'Capabilities' }).waitFor()
  expect((await new AxeBuilder({ page }).setLegacyMode().analyze()).violations).toEqual([])
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width)
})

test('the fleet page shows the policy that a node enforces', async () => {
  const [{ id, policy: version }] = await project.api('fleet/nodes')
  await follow('Fleet')
  const row = await page.getByRole('listitem').filter({ hasText: id }).textContent()
  expect(row).toContain(`Policy ${version}`)
  expect(row).toMatch(/Last contact.*Up to date/)
  expect((await new AxeBuilder({ page }).setLegacyMode().analyze()).violations).toEqual([])
})
