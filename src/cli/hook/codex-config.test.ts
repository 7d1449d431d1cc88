import { expect, test } from 'vitest'
import { configIn, isTrusted, UNSEEN, valueAt, withUnseenOff, withUnseenRestored } from './codex-config.js'

const FILE = 'config.toml'
const stillOn = (toml) =>
  UNSEEN.filter(({ name, off }) => valueAt(configIn(toml, FILE), name.split('.')) !== off).map(
    ({ name }) => name,
  )

test.each([
  ['', []],
  ['model = "large"', []],
  ['[features]', []],
  ['[features] # Mine.\r\napps = false\r\n\r\n[tui]\r\nweb_search = 1\r\n', []],
  ['[features.code_mode]\nenabled = true\n', []],
  ['features.apps = false\n[tui]\n', []],
  ['limit = 9223372036854775807\nsince = 2026-01-01\n', []],
  ['notes = """\nweb_search = "disabled"\n[features]\n"""\n[ "features" ]\napps = false\n', []],
  ['web_search = "live"\n[features]\nunified_exec_tty = true\n', ['web_search', 'features.unified_exec_tty']],
])('in %j, install leaves on only %j', (toml, left) => {
  const changed = withUnseenOff(toml, FILE)
  expect(stillOn(changed)).toEqual(left)
  expect(withUnseenOff(changed, FILE)).toBe(changed)
  expect(withUnseenRestored(changed, FILE).slice(0, toml.length)).toBe(toml)
  expect(stillOn(withUnseenRestored(changed.trimEnd(), FILE))).toEqual(stillOn(toml))
})

test('a file that cannot be read, or edited as meant, is refused', () => {
  expect(() => withUnseenOff('a = 1\nb = ', FILE)).toThrow('Cannot read config.toml as TOML. Line 2')
  expect(() => withUnseenOff('features = { apps = false }', FILE)).toThrow('Set it there yourself')
  expect(() => withUnseenRestored('notes = """\nSee # interlock hook\n"""', FILE)).toThrow(
    'a line of your own',
  )
})

test('trust is for one command in one place', () => {
  const command = 'interlock hook codex'
  const toml = `[hooks.state."/home/pat/.codex/hooks.json:pre_tool_use:1:0"]\ntrusted_hash = "sha256:81cb9b7aa9126ed66d83a4c1f8e5acb21afc34bfcf0c6b6ee7f5f878367eb7ab"\n`
  const installed = { event: 'PreToolUse', at: [1, 0], hook: { type: 'command', command, timeout: 30 } }
  const trusts = (text, change = {}) =>
    isTrusted(configIn(text, FILE), '/home/pat/.codex/hooks.json', { ...installed, ...change })
  expect(trusts(toml)).toBe(true)
  expect(trusts(`${toml}enabled = false\n`)).toBe(false)
  expect(trusts(toml, { at: [0, 0] })).toBe(false)
  expect(trusts(toml, { hook: { ...installed.hook, command: 'other' } })).toBe(false)
})
