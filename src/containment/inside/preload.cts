// Every Node program in a sandbox loads this first. It grants nothing: it sends two things along ways that are open.
const fs: typeof import('node:fs') = require('node:fs')
const net: typeof import('node:net') = require('node:net')

const LOOPBACK = '127.0.0.1'
const PORT_FILE = /^Interlock: port (\d+)\n$/
const GLOBAL_DISPATCHER = Symbol.for('undici.globalDispatcher.1')

/** Node's `fetch` heeds the proxy's variables only from 22.21 on. */
function fetchThroughProxy(): void {
  const native = globalThis.fetch
  let proxy: unknown
  globalThis.fetch = function fetch(input, init) {
    // A test may have put a mock in the usual agent's place.
    const isUsual = (Reflect.get(globalThis, GLOBAL_DISPATCHER)?.constructor.name ?? 'Agent') === 'Agent'
    const isNear = /^\w+:\/\/(?:localhost|127\.0\.0\.1|\[::1\])[:/]/.test(String(Object(input).url ?? input))
    if (isNear || !isUsual) return native(input, init)
    if (!proxy) proxy = new (require('undici').EnvHttpProxyAgent)()
    return native(input, { dispatcher: proxy, ...init } as RequestInit)
  }
}

function pathIn(first: unknown): string | undefined {
  const path = typeof first === 'object' ? Object(first).path : first
  return typeof path === 'string' && /^[^\0]/.test(path) && Number.isNaN(Number(path)) ? path : undefined
}

/** Linux's sandbox has no Unix sockets. Between Node programs, a loopback port and a file with its number serve. */
function socketsAsPorts(): void {
  const { listen } = net.Server.prototype
  net.Server.prototype.listen = function (this: import('node:net').Server, ...args: unknown[]) {
    const path = pathIn(args[0])
    if (!path) return Reflect.apply(listen, this, args)
    this.prependOnceListener('listening', () => {
      try {
        fs.writeFileSync(path, `Interlock: port ${Object(this.address()).port}\n`, { flag: 'wx' })
      } catch (error) {
        this.close().emit(
          'error',
          Object(error).code === 'EEXIST' ? Object.assign(Object(error), { code: 'EADDRINUSE' }) : error,
        )
        return
      }
      this.address = () => path
      this.once('close', () => fs.rmSync(path, { force: true }))
    })
    return Reflect.apply(listen, this, [0, LOOPBACK, ...args.filter((each) => typeof each === 'function')])
  }
  const { connect } = net.Socket.prototype
  net.Socket.prototype.connect = function (this: import('node:net').Socket, ...args: unknown[]) {
    const [first, ...rest] = Array.isArray(args[0]) ? args[0] : args
    const path = pathIn(first)
    const port = path && portAt(path)
    if (!port) return Reflect.apply(connect, this, args)
    const options = { ...(typeof first === 'object' && first), path: undefined, port, host: LOOPBACK }
    return Reflect.apply(connect, this, [options, ...rest])
  }
}

function portAt(path: string): number | undefined {
  try {
    return Number(PORT_FILE.exec(fs.readFileSync(path, 'latin1'))?.[1])
  } catch {
    return undefined
  }
}

if (
  Number.parseInt(process.versions.node, 10) >= 20 &&
  !process.allowedNodeEnvironmentFlags.has('--use-env-proxy')
)
  fetchThroughProxy()
if (process.platform === 'linux') socketsAsPorts()
