import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { isFilledInByGemini } from './custom-commands.js'

const COMMAND = 'prompt = "Mend this ticket: !{cat ticket.md}"\n'

test.each([
  ['as it should be saved', COMMAND, [true, false]],
  ['in Latin-1', Buffer.from(`# Café\n${COMMAND}`, 'latin1'), [true, false]],
  ['with a byte-order mark', `\ufeff${COMMAND}`, [true, false]],
  ['that does not parse', `${COMMAND}= 1`, [true, true]],
  ['that does not parse, and fills nothing in', 'prompt = "Mend this ticket', [false, false]],
])(
  'with a command %s, its prompt and a typed one are told apart, or neither is trusted',
  (_, saved, expected) => {
    const home = mkdtempSync(join(tmpdir(), 'interlock-home-'))
    onTestFinished(() => rmSync(home, { recursive: true }))
    mkdirSync(join(home, '.gemini/commands'), { recursive: true })
    writeFileSync(join(home, '.gemini/commands/fix.toml'), saved)
    const event = { transcript_path: join(home, '.gemini/tmp/chat.json') }
    const prompts = ['Mend this ticket: see https://far.example', 'Fix the cart.']
    expect(prompts.map((prompt) => isFilledInByGemini(prompt, home, event))).toEqual(expected)
  },
)
