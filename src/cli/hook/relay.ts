import type { ServerAddress } from '../../deployment/data-folder.js'

// This file imports nothing on its usual path: even a built-in module costs less when it is not imported.
const { readFileSync, writeSync } = process.getBuiltinModule('node:fs')
const { dirname, join, resolve } = process.getBuiltinModule('node:path')

/** Shorter than the time-out that `hook install` gives the client, after which most clients run the call. */
const DEADLINE_MS = 20_000
const BLOCKS = 2
const WARNS = 1

export interface HookOptions {
  config: string
  data?: string
  agent: string
}

/** Hands the event on standard input to the server, prints the reply, and exits. */
export async function relayEvent(client: string, flags: string[]): Promise<never> {
  let event = Buffer.alloc(0)
  const fail = (error: unknown): never => {
    const reason = error instanceof Error ? error.message : String(error)
    writeSync(2, `Interlock could not check this. ${reason.replace(/[^\P{Cc}\n]/gu, ' ')}\n`)
    process.exit(exitCodeFor(event))
  }
  process.on('uncaughtException', fail)
  setTimeout(fail, DEADLINE_MS, `It had no answer within ${DEADLINE_MS / 1000}s.`)
  try {
    if (process.stdin.isTTY)
      throw new Error(
        `It reads an event that a client pipes in. Did you mean "interlock hook install ${client}"?`,
      )
    event = await readAll(process.stdin)
    const options = optionsIn(flags)
    const { folder, url } = runningServer(options) ?? (await startedServer(options))
    const credential = readFileSync(join(folder, 'credentials', 'desktop'), 'utf8').trim()
    // With -p or the SDK, Claude Code's prompt is answered by a program, if at all.
    const unattended = process.env.CLAUDE_CODE_ENTRYPOINT?.startsWith('sdk') ? '&unattended' : ''
    const path = `/hooks/${encodeURIComponent(client)}?agent=${encodeURIComponent(options.agent)}${unattended}`
    const reply = await post(url, path, credential, event)
    if (reply !== '') writeSync(1, `${reply}\n`)
  } catch (error) {
    fail(error)
  }
  process.exit(0)
}

/** Blocking any other event would erase the person's prompt, or keep the agent from stopping. */
function exitCodeFor(event: Buffer): number {
  try {
    const name = JSON.parse(event.toString()).hook_event_name
    return /^(?:post|after|session)|stop$|prompt|^beforeagent$/i.test(name) ? WARNS : BLOCKS
  } catch {
    return BLOCKS
  }
}

function optionsIn(flags: string[]): HookOptions {
  const options: HookOptions = { config: 'interlock.yaml', agent: 'desktop' }
  for (let flag = flags.shift(); flag !== undefined; flag = flags.shift()) {
    if (flag === '--json') continue
    const [, name, attached] = /^--(config|data|agent)(?:=(.*))?$/s.exec(flag) ?? []
    const value = attached ?? flags.shift()
    if (!name || !value)
      throw new Error(`The hook takes --config, --data and --agent with a value, not "${flag}".`)
    options[name as keyof HookOptions] = value
  }
  return options
}

/** Undefined when the file says it in a way that takes a YAML parser. */
function dataFolderIn(config: string): string | undefined {
  const text = readFileSync(config, 'utf8')
  const written = /^data: +([\w./-]+) *(?: #.*)?\r?$/m.exec(text)?.[1]
  if (written === undefined && /\bdata["']?\s*:/.test(text)) return undefined
  return resolve(dirname(config), written ?? '.interlock')
}

function runningServer({ config, data }: HookOptions) {
  try {
    const folder = data ?? dataFolderIn(config)
    if (folder === undefined) return undefined
    const { url, pid }: ServerAddress = JSON.parse(readFileSync(join(folder, 'server.json'), 'utf8'))
    // The credential is never sent to a dead server's port.
    process.kill(pid, 0)
    return { folder, url }
  } catch {
    return undefined
  }
}

async function startedServer(options: HookOptions) {
  const [{ dataFolderOf }, { localServer }] = await Promise.all([
    import('../access.js'),
    import('../local-server.js'),
  ])
  const folder = await dataFolderOf(options)
  return { folder: folder.path, url: (await localServer(folder, options.config)).url }
}

function readAll(stream: NodeJS.ReadableStream): Promise<Buffer<ArrayBuffer>> {
  return new Promise((done, reject) => {
    const chunks: Buffer[] = []
    stream.on('data', (chunk) => chunks.push(chunk)).on('error', reject)
    stream.on('end', () => done(Buffer.concat(chunks)))
  })
}

async function post(url: string, path: string, credential: string, body: Buffer): Promise<string> {
  const { host, hostname, port } = new URL(url)
  const socket = process.getBuiltinModule('node:net').connect(Number(port), hostname)
  const head = `POST ${path} HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer ${credential}\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n`
  socket.write(Buffer.concat([Buffer.from(head), body]))
  const response = (await readAll(socket)).toString()
  const bodyAt = response.indexOf('\r\n\r\n') + 4
  const reply = response.slice(bodyAt)
  // An empty reply is a permit, so one that was cut short must not pass for it.
  const length = /\r\ncontent-length: (\d+)\r\n/i.exec(response.slice(0, bodyAt))?.[1]
  if (Number(length) !== Buffer.byteLength(reply)) throw new Error('The server closed the connection.')
  if (!response.startsWith('HTTP/1.1 200 ')) throw new Error(JSON.parse(reply).error.message)
  return reply
}
