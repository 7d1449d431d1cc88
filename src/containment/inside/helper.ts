// Programs inside the sandbox that need the edge's help: `interlock reveal`, git's transport, and git's own settings.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { constants, tmpdir } from 'node:os'
import { text } from 'node:stream/consumers'
import { askEdge, EDGE_HOST, tunnelTo } from './edge.js'

const SIGNAL_BASE = 128

async function ask(path: string, body: unknown): Promise<number> {
  const [response] = await once(askEdge(path).end(JSON.stringify(body)), 'response')
  const isFine = response.statusCode === 200
  process[isFine ? 'stdout' : 'stderr'].write(await text(response))
  return isFine ? 0 : 1
}

/** The edge runs the other end, with the person's keys. */
async function transport(asked: {
  host?: string
  port?: string
  service?: string
  path?: string
}): Promise<number> {
  const far = await tunnelTo(`${EDGE_HOST}:22`, {
    'interlock-git': encodeURIComponent(JSON.stringify(asked)),
  })
  process.stdin.pipe(far).pipe(process.stdout)
  await once(far, 'end')
  process.stdin.destroy()
  far.destroy()
  return 0
}

function ssh(args: string[]): Promise<number> {
  const [host, line = ''] = args.slice(-2)
  const [, service, path] = /^(\S+) '(.*)'$/.exec(line) ?? []
  return transport({
    host,
    service,
    path,
    port: args.includes('-p') ? args[args.indexOf('-p') + 1] : undefined,
  })
}

/** Git works on a copy of the repository's settings, and the edge takes over the changes that are harmless. */
async function git(real: string, args: string[]): Promise<number> {
  const run = async (env = process.env) => {
    const [code, signal] = await once(spawn(real, args, { stdio: 'inherit', env }), 'exit')
    return code ?? SIGNAL_BASE + constants.signals[signal as NodeJS.Signals]
  }
  const asked = ['rev-parse', '--path-format=absolute', '--git-common-dir']
  const common = spawnSync(real, asked, { encoding: 'utf8' }).stdout.trim()
  // Hooks would inherit the copy, so a push gets one only when it needs it.
  const records = args[0] !== 'push' || args.some((arg) => /^(?:-\w*u\w*|--set-upstream)$/.test(arg))
  const isFrozen =
    spawnSync('/bin/sh', ['-c', 'test -e "$0" && ! test -w "$0"', `${common}/config`]).status === 0
  if (!common || !records || !isFrozen || process.env.GIT_COMMON_DIR) return run()

  const copy = mkdtempSync(`${tmpdir()}/git-`)
  try {
    for (const name of new Set([...readdirSync(common), 'packed-refs', 'logs']))
      if (name !== 'config' && name !== 'config.lock') symlinkSync(`${common}/${name}`, `${copy}/${name}`)
    copyFileSync(`${common}/config`, `${copy}/config`)
    const before = readFileSync(`${copy}/config`, 'utf8')
    const code = await run({ ...process.env, GIT_COMMON_DIR: copy })
    const after = readFileSync(`${copy}/config`, 'utf8')
    return after === before
      ? code
      : (await ask('git-settings', { file: `${common}/config`, text: after })) || code
  } finally {
    rmSync(copy, { recursive: true, force: true })
  }
}

function main([program, ...args]: string[]): Promise<number> {
  if (program === 'ssh') return ssh(args)
  if (program === 'local') return transport({ service: args[0], path: args[1] })
  if (program === 'git') return git(args[0] ?? '', args.slice(1))
  if (args[0] === 'reveal' && args.length > 1) return ask('reveal', args.slice(1))
  throw new Error(
    'Within the sandbox, the only command of Interlock is "interlock reveal", with names of secrets or localhost:PORT.',
  )
}

try {
  process.exitCode = await main(process.argv.slice(2))
} catch (error) {
  process.stderr.write(`${(error as Error).message}\n`)
  process.exitCode = 1
}
