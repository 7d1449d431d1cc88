// Compiles src/ into dist/, writes schemas/, and bundles the console into dist/console/ when its sources have changed.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const STAMP = 'dist/console/.sources'

const run = (...args) => execFileSync(process.execPath, args, { stdio: 'inherit' })

/** The console may import values from src/base/ alone. */
function digestOfConsole() {
  const under = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name))
  const hash = createHash('sha256')
  for (const file of [
    ...under('console'),
    ...under('src/base'),
    'package-lock.json',
    'scripts/build.mjs',
  ].sort()) {
    if (statSync(file).isFile()) hash.update(file).update(readFileSync(file))
  }
  return hash.digest('hex')
}

async function bundleConsole() {
  const digest = digestOfConsole()
  if (existsSync(STAMP) && readFileSync(STAMP, 'utf8') === digest) return
  // Under a test runner this would otherwise bundle React's development build.
  process.env.NODE_ENV = 'production'
  const { build } = await import('vite')
  await build({
    ...{ configFile: false, root: 'console', base: '/console/', logLevel: 'warn' },
    // The content security policy allows nothing inline.
    build: {
      outDir: '../dist/console',
      emptyOutDir: true,
      assetsInlineLimit: 0,
      license: { fileName: 'LICENSES.md' },
    },
  })
  writeFileSync(STAMP, digest)
}

// The tests build first, mostly with nothing changed.
run(
  'node_modules/typescript/bin/tsc',
  '-p',
  'tsconfig.json',
  '--incremental',
  '--tsBuildInfoFile',
  'dist/.tsbuildinfo',
)
run('scripts/write-schemas.mjs')
await bundleConsole()
