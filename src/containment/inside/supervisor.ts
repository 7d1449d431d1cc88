// The first program in a conversation's sandbox, which starts its commands. They can tamper with it, so the server
// trusts nothing that it says. It speaks HTTP/2 on its standard streams, one stream to a command.
import { readdirSync, symlinkSync } from 'node:fs'
import { createServer as createHttp2Server, type ServerHttp2Stream } from 'node:http2'
import { connect, createServer, type Server } from 'node:net'
import { Duplex, pipeline } from 'node:stream'
import { Fifos } from '../fifos.js'
import { type Input, onFrames, type Start, SUPERVISOR_TITLE, send } from '../frames.js'
import { exists } from '../paths.js'
import { tunnelTo } from './edge.js'
import { type Job, signalGroup, startJob } from './job.js'

process.title = SUPERVISOR_TITLE
// The signal would otherwise open Node's debugger.
process.on('SIGUSR1', () => {})

const { INTERLOCK_PIPES = '', INTERLOCK_HOME = '', INTERLOCK_LINKS = '{}', PATH: _, ...given } = process.env
const { PWD: __, OLDPWD: ___, ...edgeVariables } = given
/** npm's own `cafile` overrules Node's variable, and Yarn has variables of its own. */
const moreForTheEdge = {
  ...{ INTERLOCK_EDGE: given.HTTP_PROXY, npm_config_cafile: given.SSL_CERT_FILE },
  ...{ YARN_HTTP_PROXY: given.HTTP_PROXY, YARN_HTTPS_PROXY: given.HTTP_PROXY },
}
const fifos = new Fifos(INTERLOCK_PIPES)
const groups = new Set<number>()
const mirrors = new Map<number, Server[]>()
const IS_LINUX = process.platform === 'linux'

/** For advice alone, so a folder that a command has closed may count as empty. */
function pathsIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => `${folder}/${name}`)
  } catch {
    return []
  }
}
const inTmp = new Set(pathsIn('/tmp'))

// A link cannot be mounted, so those of the home folder are made again.
for (const [path, target] of Object.entries<string>(JSON.parse(INTERLOCK_LINKS)))
  if (!exists(path)) symlinkSync(target, path)

/** A port that is taken on the machine is taken here too, and a connection to it goes to the edge. */
async function mirror(ports: number[]): Promise<void> {
  for (const [port, servers] of mirrors) {
    if (ports.includes(port)) continue
    for (const server of servers) server.close()
    mirrors.delete(port)
  }
  const listen = (port: number, host: string) =>
    new Promise<Server>((done) => {
      const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
        near.on('error', () => {})
        tunnelTo(`localhost:${port}`).then(
          (far) => pipeline(near, far, near, () => {}),
          () => near.destroy(),
        )
      })
      // A server of the conversation's own may have the port already.
      server.on('error', () => done(server)).listen(port, host, () => done(server))
    })
  for (const port of ports.filter((each) => !mirrors.has(each)))
    mirrors.set(port, await Promise.all([listen(port, '127.0.0.1'), listen(port, '::1')]))
}

/** For macOS, where the server cannot list a sandbox's processes. */
function hasJobs(): boolean {
  for (const group of groups) if (!signalGroup(group, 0)) groups.delete(group)
  return groups.size > 0
}

async function run(start: Start, stream: ServerHttp2Stream): Promise<Job> {
  await mirror(start.ports)
  const inHome = new Set(IS_LINUX ? pathsIn(INTERLOCK_HOME) : [])
  const env = { ...edgeVariables, ...start.env, ...moreForTheEdge } as Start['env']
  const job = startJob({ ...start, env }, fifos, stream)
  if (job.group) groups.add(job.group)
  job.ended.then(
    (end) => {
      const strays = IS_LINUX ? pathsIn(INTERLOCK_HOME).filter((path) => !inHome.has(path)) : []
      for (const path of Object.keys(start.files)) inTmp.add(path)
      // Every run of Java leaves a folder there.
      const usesTmp =
        IS_LINUX && pathsIn('/tmp').some((path) => !inTmp.has(path) && !path.includes('hsperfdata'))
      send(stream, { end: { ...end, strays, usesTmp } })
      stream.end()
    },
    () => stream.destroy(),
  )
  return job
}

const server = createHttp2Server({ maxSessionMemory: 100 }).on('stream', (stream, headers) => {
  stream.on('error', () => {})
  if (headers[':method'] === 'GET')
    return stream.respond({ 'has-jobs': String(hasJobs()) }, { endStream: true })
  stream.respond()
  if (headers[':method'] === 'PUT') {
    const far = connect({ host: 'localhost', port: Number(headers.port), allowHalfOpen: true, noDelay: true })
    return void pipeline(stream, far, stream, () => {})
  }
  let job: Promise<Job | undefined> | undefined
  onFrames<Start & Input>(stream, (frame) => {
    if (job) return void job.then((each) => each?.take(frame))
    job = run(frame, stream).catch((error) => {
      send(stream, { stderr: Buffer.from(`Interlock: ${error.message}\n`).toString('base64') })
      return void stream.end()
    })
  })
  stream.on('close', () => job?.then((each) => each?.take({ signal: 'SIGKILL' })))
})
server.emit('connection', Duplex.from({ readable: process.stdin, writable: process.stdout }))

// On macOS nothing else ends the jobs with the sandbox.
const leave = () => {
  for (const group of groups) signalGroup(group, 'SIGKILL')
  process.exit()
}
process.stdin.on('end', leave).on('close', leave)
process.on('SIGTERM', leave)
