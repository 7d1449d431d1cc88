import { expect, test } from 'vitest'
import { brokenIn } from '../crashes/log.mjs'
import { crashRounds } from '../crashes/workshop.js'
import { needsProgram } from '../support/needs.js'

test('a sandbox ends with its killed server, nothing has left it without a permit, and undo still works', {
  timeout: 300_000,
}, async (context) => {
  for (const program of ['bwrap', 'socat', 'curl', 'pgrep']) needsProgram(context, program)
  expect(brokenIn(await crashRounds(2))).toEqual([])
})
