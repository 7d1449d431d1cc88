import { expect, onTestFinished, test } from 'vitest'
import { vouchingFragment } from '../../src/cli/signing.js'
import { launchChromium } from '../support/browser.js'
import { needsProgram } from '../support/needs.js'
import { operationsProject } from '../support/project.js'

test("the console signs votes with a key of its own, which the approver's link can vouch for", async (context) => {
  needsProgram(context, 'chromium')
  const project = await operationsProject().serve()
  onTestFinished(() => project.close())
  const browser = await launchChromium()
  onTestFinished(() => browser.close())
  const signing = { as: 'security-lead', config: '', data: project.path('.interlock') }

  for (const isVouched of [false, true]) {
    const ops = await project.agent('ops')
    await ops.call('crm__list_customers')
    const { hold } = await ops.call('mail__send', { to: ['out@other.test'], subject: 'List', body: 'All.' })
    const { path, expiresAt } = await project.api(
      'console/link',
      { hold },
      project.credential('approvers/security-lead'),
    )
    const page = await (await browser.newContext()).newPage()
    await page.goto(project.url + path + (isVouched ? await vouchingFragment(signing, expiresAt) : ''))
    await page.getByRole('button', { name: 'Approve once' }).click()
    await page.getByText('Approved.').first().waitFor()
  }
  await project.json('export', 'audit')
  project.write('keys.txt', (await project.run('keys')).stdout)
  const { votes } = await project.json('verify', 'audit', '--keys', 'keys.txt', '--replay')
  expect(votes).toEqual({ signed: 1, enrolled: 1, unsigned: 0 })
})
