// Git over SSH, or to a repository elsewhere on this machine. The other end is started outside, where the keys are.
import { spawn } from 'node:child_process'
import type { Duplex } from 'node:stream'
import { z } from 'zod'
import { git, realOrNothing } from '../git.js'
import { programPath, quoted, systemFirst } from '../programs.js'
import { gitCrossing, Refusal, remoteAt, type Surroundings, updatesIn } from './crossings.js'

const MAX_UPDATES_BYTES = 1 << 20
const MAX_SAID_CHARS = 2000

const transport = z.object({
  service: z.enum(['git-upload-pack', 'git-receive-pack']),
  path: z.string().max(4096),
  host: z
    .string()
    .regex(/^(?:\w[\w.-]*@)?\w[\w.-]*$/)
    .optional(),
  port: z
    .string()
    .regex(/^\d{1,5}$/)
    .optional(),
})

function urlOf({ host, port, path }: z.output<typeof transport>): string {
  if (!host) return realOrNothing(path) ?? path
  if (!/^[\w~/][\w.~/-]*$/.test(path) || path.includes('..'))
    throw new Refusal(`Interlock cannot judge the path ${path}.`)
  return port || !host.includes('@')
    ? `ssh://${host}${port ? `:${port}` : ''}/${path.replace(/^\//, '')}`
    : `${host}:${path}`
}

/** `accept` tells the helper that its connection is open. */
export async function carryGit(
  header: string,
  near: Duplex,
  accept: () => void,
  around: Surroundings,
): Promise<void> {
  const asked = transport.parse(JSON.parse(decodeURIComponent(header)))
  const pushes = asked.service === 'git-receive-pack'
  const written = urlOf(asked)
  // A host of the person's SSH settings may be written with no user.
  const url = [`${asked.host}:${asked.path}`].find((each) => remoteAt(each, pushes, around)) ?? written
  const remote = remoteAt(url, pushes, around)
  if (around.declared || (!asked.host && !remote))
    throw new Refusal(`${url} is not one of the project's remotes.`)
  const permitted = await around.judge('git', await gitCrossing(url, pushes, [], around))
  await permitted.report('answered')

  const env: NodeJS.ProcessEnv = { ...around.env?.(), PATH: systemFirst() }
  // A client's own sandbox sets that variable to lead to its proxy.
  const ssh =
    (env.SANDBOX_RUNTIME ? undefined : env.GIT_SSH_COMMAND) ??
    (await git(remote ?? '/', ['config', 'core.sshCommand']))?.trim() ??
    'ssh'
  const options = ['-o', 'BatchMode=yes', ...(asked.port ? ['-p', asked.port] : [])]
  const [program = '', ...args] = asked.host
    ? [
        '/bin/sh',
        '-c',
        `exec ${ssh} "$@"`,
        'ssh',
        ...options,
        asked.host,
        `${asked.service} ${quoted(asked.path)}`,
      ]
    : [programPath('git') ?? 'git', asked.service.slice('git-'.length), url]
  const far = spawn(program, args, { env, cwd: '/' })
  let said = ''
  far.stderr.on('data', (chunk) => {
    said = (said + chunk).slice(-MAX_SAID_CHARS)
  })
  far.on('error', () => near.destroy()).on('close', (code) => code && around.onRefusal?.(said.trim()))
  far.stdin.on('error', () => {})
  near.once('close', () => far.kill())
  accept()
  far.stdout.pipe(near)
  if (pushes) {
    const { start, updates } = await startOfPush(near)
    if (updates.length > 0)
      await (await around.judge('git', await gitCrossing(url, true, updates, around))).report('answered')
    far.stdin.write(start)
  }
  near.pipe(far.stdin)
}

async function startOfPush(near: Duplex): Promise<{ start: Buffer; updates: string[] }> {
  let start = Buffer.alloc(0)
  for await (const chunk of near.iterator({ destroyOnReturn: false })) {
    start = Buffer.concat([start, chunk])
    const updates = updatesIn(start)
    if (updates) return { start, updates }
    if (start.length > MAX_UPDATES_BYTES) break
  }
  throw new Error('The push ended early.')
}
