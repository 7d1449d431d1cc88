import { servedUsualFolder, serverOf } from '../../deployment/running-server.js'

// This file imports nothing else on its usual path: even a built-in module costs less when it is not imported.
const { readFileSync, writeSync } = process.getBuiltinModule('node:fs')
const { join } = process.getBuiltinModule('node:path')

/** Shorter than the time-out that `hook install` gives the client, after which most clients run the call. */
const DEADLINE_MS = 20_000
export const BLOCKS = 2
const WARNS = 1
/** What `doctor` sends in place of an event, and how the answer begins. */
export const TRIAL = 'interlock doctor'
export const READY = 'The hook starts Interlock'
/** PowerShell puts it before what Cursor pipes in. */
const BYTE_ORDER_MARK = Buffer.from('\ufeff')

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
    while (event.subarray(0, 3).equals(BYTE_ORDER_MARK)) event = event.subarray(3)
    const options = optionsIn(flags)
    if (event.equals(Buffer.from(TRIAL))) await answerTrial()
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

/** It exits as for a failure, so that no input can make the hook permit without asking. */
async function answerTrial(): Promise<never> {
  const { default: Sqlite } = await import('better-sqlite3')
  new Sqlite(':memory:').close()
  writeSync(2, `${READY} ${(await import('../../server/version.js')).VERSION}\n`)
  process.exit(BLOCKS)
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

function runningServer({ config, data }: HookOptions) {
  const folder = data ?? servedUsualFolder(config)
  const url = folder && serverOf(folder)?.url
  return folder && url ? { folder, url } : undefined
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
