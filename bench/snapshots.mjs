// Times a coding agent's command, from the hook to its end and with its snapshot, beside `srt -c true` and
// `git status`: in a small project, and in a repository of 50,000 files. Run `npm run build` first.
import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'

const ROUNDS = 9
const FILES_PER_FOLDER = 20
/** Interlock looks at the folder again after a command, and that must not slow whatever is timed next. */
const PAUSE_MS = 600
const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url))
const [MAIN, SRT] = ['dist/cli/main.js', 'node_modules/.bin/srt'].map(inRepository)
const home = realpathSync(mkdtempSync(join(tmpdir(), 'interlock-bench-')))
const env = { PATH: process.env.PATH, HOME: home }

function run(cwd, program, args, input = '') {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, input, encoding: 'utf8' })
  if (status !== 0) throw new Error(`${program} ${args.join(' ')}: ${stdout}${stderr}`)
  return stdout
}

function timeMs(work) {
  const start = performance.now()
  work()
  return performance.now() - start
}

function makeProject(cwd, files) {
  for (let index = 0; index < files; index++) {
    const folder = Math.floor(index / FILES_PER_FOLDER)
    const file = join(cwd, `package-${folder % 50}/module-${folder}/file-${index}.js`)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, `export const value = ${index}\n`.repeat(60))
  }
  const settings = ['user.name=Bench', 'user.email=bench@example.com', 'core.bigFileThreshold=1']
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'All'],
  ])
    run(cwd, 'git', [...settings.flatMap((each) => ['-c', each]), ...args])
  writeFileSync(join(cwd, '.mcp.json'), '{ "mcpServers": {} }')
  run(cwd, process.execPath, [MAIN, 'init', '--from', '.mcp.json', '--own', cwd, '--yes'])
}

let uses = 0
let isContained = true

/** What the agent waits for before it has the output. The report that follows is not timed. */
function commandMs(cwd, command) {
  const use = {
    session_id: 'bench',
    cwd,
    tool_name: 'Bash',
    tool_input: { command },
    tool_use_id: `${++uses}`,
  }
  const hook = (fields) =>
    run(cwd, process.execPath, [MAIN, 'hook', 'claude-code'], JSON.stringify({ ...use, ...fields }))
  const ms = timeMs(() => {
    const reply = JSON.parse(hook({ hook_event_name: 'PreToolUse' }) || '{}').hookSpecificOutput ?? {}
    if ((reply.permissionDecision ?? 'allow') !== 'allow') throw new Error(reply.permissionDecisionReason)
    isContained &&= reply.updatedInput !== undefined
    run(cwd, 'bash', ['-c', reply.updatedInput?.command ?? command])
  })
  hook({ hook_event_name: 'PostToolUse', tool_response: '' })
  return ms
}

/** The subjects take turns, so that a busy moment costs them all alike. */
async function mediansOf(subjects) {
  const times = subjects.map(() => [])
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, subject] of subjects.entries()) times[index].push(subject())
    await sleep(PAUSE_MS)
  }
  return times.map((each) => each.sort((first, second) => first - second)[ROUNDS >> 1])
}

const [small, large] = [join(home, 'small'), join(home, 'large')]
const show = (name, ms, note = '') =>
  console.log(`${name.padEnd(36)}${ms.toFixed(0).padStart(6)} ms  ${note}`)
try {
  makeProject(small, 200)
  makeProject(large, 50_000)
  const change = 'echo more >> package-0/module-0/file-0.js'
  commandMs(small, 'true')
  const first = commandMs(large, 'true')
  await sleep(PAUSE_MS)
  const [node, srt, status, idle, changing] = await mediansOf([
    () => timeMs(() => run(small, process.execPath, ['-e', '0'])),
    () => timeMs(() => run(small, SRT, ['-c', 'true'])),
    () => timeMs(() => run(large, 'git', ['status'])),
    () => commandMs(small, 'true'),
    () => commandMs(large, change),
  ])
  const undo = timeMs(() => run(large, process.execPath, [MAIN, 'undo', 'last']))
  const share = (ms, ofMs, what) => `${(ms / ofMs).toFixed(2)} of ${what}`
  show('node -e 0', node)
  show('srt -c true', srt)
  show('git status, 50,000 files', status)
  show('true', idle, share(idle, srt / 2, 'half of srt'))
  show(
    'one change, 50,000 files',
    changing,
    share(changing, srt / 2 + 2 * status, 'that and twice git status'),
  )
  show('start-up and first copy of those', first)
  show('undo last', undo)
  if (!isContained) console.log('The commands were not contained. "interlock doctor" says why.')
} finally {
  for (const cwd of [small, large]) spawnSync(process.execPath, [MAIN, 'shutdown'], { cwd, env })
  rmSync(home, { recursive: true, force: true })
}
