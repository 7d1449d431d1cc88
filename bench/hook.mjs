// Times `interlock hook` beside a bare Node process. Run `npm run build` first.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const ROUNDS = 60
const WARM_UP_ROUNDS = 10
const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url))
const cwd = mkdtempSync(join(tmpdir(), 'interlock-bench-'))

function timeMs(args, input = '') {
  const start = performance.now()
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, input, encoding: 'utf8' })
  if (status !== 0 || (input && stdout)) throw new Error(`${args.join(' ')}: ${stdout}${stderr}`)
  return performance.now() - start
}

const hook = (hook_event_name, tool_name, tool_input) => () =>
  timeMs(
    [MAIN, 'hook', 'claude-code'],
    JSON.stringify({ session_id: 'bench', cwd, hook_event_name, tool_name, tool_input, tool_response: 'ok' }),
  )
const read = { file_path: join(cwd, 'README.md') }
const shell = { command: 'git status --short && grep -rn "total" src | head -20' }
const subjects = {
  'node -e 0': () => timeMs(['-e', '0']),
  'before Read': hook('PreToolUse', 'Read', read),
  'after Read': hook('PostToolUse', 'Read', read),
  'before Bash': hook('PreToolUse', 'Bash', shell),
  'after Bash': hook('PostToolUse', 'Bash', shell),
}

try {
  writeFileSync(join(cwd, '.mcp.json'), '{ "mcpServers": {} }')
  timeMs([MAIN, 'init', '--from', '.mcp.json', '--own', cwd, '--yes'])
  // The subjects take turns, so that a busy moment costs them all alike.
  const rounds = Array.from({ length: WARM_UP_ROUNDS + ROUNDS }, () =>
    Object.values(subjects).map((run) => run()),
  )
  const medianMs = (index) =>
    rounds
      .slice(WARM_UP_ROUNDS)
      .map((round) => round[index])
      .sort((first, second) => first - second)[ROUNDS / 2]
  for (const [index, name] of Object.keys(subjects).entries())
    console.log(
      `${name.padEnd(12)} ${medianMs(index).toFixed(1)} ms  ${(medianMs(index) / medianMs(0)).toFixed(2)}x`,
    )
} finally {
  spawnSync(process.execPath, [MAIN, 'shutdown'], { cwd })
  rmSync(cwd, { recursive: true, force: true })
}
