import { expect, test } from 'vitest'
import { isTrusted, unseenIn, valuesIn, withUnseenOff, withUnseenRestored } from './codex-config.js'

const stillOn = (toml) => unseenIn(valuesIn(toml)).map(({ key }) => key)

test.each([
  ['', []],
  ['model = "large"', []],
  ['[features] # Mine.\r\napps = false\r\n\r\n[tui]\r\nweb_search = 1\r\n', []],
  ['[features.code_mode]\nenabled = true\n', []],
  ['web_search = "live"\n[features]\nunified_exec_tty = true\n', ['web_search', 'unified_exec_tty']],
  ['features.apps = false\n', ['unified_exec_tty']],
  ['features = { apps = false }\n', ['unified_exec_tty']],
])('in %j, install leaves on only %j', (toml, left) => {
  const changed = withUnseenOff(toml)
  expect(stillOn(changed)).toEqual(left)
  expect(withUnseenOff(changed)).toBe(changed)
  expect(valuesIn(withUnseenRestored(changed))).toEqual(valuesIn(toml))
})

test('trust is for one command in one place', () => {
  const command = 'interlock hook codex'
  const toml = `[hooks.state."/home/pat/.codex/hooks.json:pre_tool_use:1:0"]\ntrusted_hash = "sha256:81cb9b7aa9126ed66d83a4c1f8e5acb21afc34bfcf0c6b6ee7f5f878367eb7ab"\n`
  const installed = { event: 'PreToolUse', at: [1, 0], hook: { type: 'command', command, timeout: 30 } }
  const trusts = (text, change = {}) =>
    isTrusted(valuesIn(text), '/home/pat/.codex/hooks.json', { ...installed, ...change })
  expect(trusts(toml)).toBe(true)
  expect(trusts(`${toml}enabled = false\n`)).toBe(false)
  expect(trusts(toml, { at: [0, 0] })).toBe(false)
  expect(trusts(toml, { hook: { ...installed.hook, command: 'other' } })).toBe(false)
})
