// The operations example in one process: a read, a held send, an approval and the resumed send.
// Run it with: node examples/sdk/embedded.mjs
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { HeldError } from 'agent-interlock/sdk'
import { embed } from 'agent-interlock/sdk/embedded'

// The lock file and the data go into a folder that is thrown away.
const operations = (name) => fileURLToPath(new URL(`../operations/${name}`, import.meta.url))
const folder = mkdtempSync(join(tmpdir(), 'interlock-sdk-'))
const config = join(folder, 'interlock.yaml')
const standIn = (name) => [name, { command: process.execPath, args: [operations('tools.mjs'), name] }]
cpSync(operations('policy.yaml'), join(folder, 'policy.yaml'))
writeFileSync(
  config,
  JSON.stringify({ upstreams: Object.fromEntries(['docs', 'crm', 'iam', 'mail'].map(standIn)) }),
)

const interlock = await embed({ config })
try {
  const task = await interlock.open({ agent: 'ops', principal: 'sdk-example' })
  const customers = JSON.parse((await task.call('crm.list_customers')).text)
  const mail = { to: ['partner@outside.example'], subject: 'Customers', body: `We have ${customers.length}.` }
  try {
    await task.call('mail.send', mail, { wait: '0s' })
  } catch (error) {
    if (!(error instanceof HeldError)) throw error
    console.log(`Held by ${error.rule}.`)
    await interlock.approver('security-lead').approve(error.hold)
    console.log((await task.resume(error.hold)).text)
  }
} finally {
  await interlock.close()
  rmSync(folder, { recursive: true })
}
