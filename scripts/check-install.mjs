// Installs the package in empty folders, from its tarball and from a git URL, and uses it as a stranger would.
import assert from 'node:assert/strict'
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'

const ROOT = fileURLToPath(new URL('..', import.meta.url))
const DEMO = ['--config', 'interlock-demo/interlock.yaml']
const scratch = mkdtempSync(join(tmpdir(), 'interlock-install-'))
const runIn =
  (cwd) =>
  (program, ...args) =>
    execFileSync(program, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] })

// A type that is wrong must be an error, or the types could all be `any` and pass.
const TYPED_PROGRAM = `import { connectLauncher, type Launcher } from 'agent-interlock/sdk'
const launcher: Launcher = connectLauncher({ url: 'http://127.0.0.1:1', secret: 'unused' })
// @ts-expect-error
export const wrong = () => launcher.open({ agent: 7 })
`

async function check(name, source) {
  const folder = join(scratch, name)
  mkdirSync(folder)
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }')
  const run = runIn(folder)
  const interlock = (...args) => run(join(folder, 'node_modules/.bin/interlock'), ...args)
  run('npm', 'install', '--no-audit', '--no-fund', '--loglevel=error', source)

  const { version, devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  assert.equal(interlock('--version').trim(), version)
  // prom-client depends on OpenTelemetry's API.
  const strays = Object.keys(devDependencies).filter(
    (each) => !/^@types\/|^@opentelemetry\/api$/.test(each) && existsSync(join(folder, 'node_modules', each)),
  )
  assert.deepEqual(strays, [], 'Development tools were installed')

  try {
    const played = interlock('demo')
    assert.match(played, /deny +mail\.send/)
    const page = await (await fetch(played.trim().split(/\s/).at(-1))).text()
    const script = new URL(/src="([^"]+)"/.exec(page)[1], played.trim().split(/\s/).at(-1))
    assert.equal((await fetch(script)).status, 200)
  } finally {
    interlock('shutdown', ...DEMO)
  }

  writeFileSync(join(folder, 'policy.yaml'), 'packs: { files: filesystem, github: github }\n')
  assert.match(interlock('check', '--policy', 'policy.yaml'), /is sound: \d{3} tools/)

  writeFileSync(join(folder, 'traced.yaml'), 'tracing: { url: "http://127.0.0.1:1" }\n')
  const traced = spawnSync(
    join(folder, 'node_modules/.bin/interlock'),
    ['serve', '--config', 'traced.yaml'],
    { cwd: folder, timeout: 30_000 },
  )
  assert.match(String(traced.stderr), /npm install "@opentelemetry\/api@/)

  writeFileSync(join(folder, 'use.ts'), TYPED_PROGRAM)
  const types = ['--types', 'node', '--typeRoots', join(ROOT, 'node_modules/@types')]
  run(
    'node',
    join(ROOT, 'node_modules/typescript/bin/tsc'),
    '--strict',
    '--module',
    'nodenext',
    '--skipLibCheck',
    ...types,
    'use.ts',
  )
  run('node', 'use.js')
  // The newest framework must not conflict with the versions that the adapters name.
  run('npm', 'install', '--dry-run', '--no-audit', '--no-fund', '--loglevel=error', 'ai@7')
  console.log(
    `Installed from the ${name} on Node ${process.versions.node}: the command, the demo, the console, the packs and the SDK work.`,
  )
}

try {
  const packed = runIn(ROOT)('npm', 'pack', '--silent', '--pack-destination', scratch)
  await check('tarball', join(scratch, packed.trim().split('\n').at(-1)))
  await check('repository', `git+${pathToFileURL(ROOT)}`)
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
