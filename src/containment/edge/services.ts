// What the helper inside a sandbox may ask of the edge itself.
import { closeSync, constants, ftruncateSync, openSync, writeSync } from 'node:fs'
import { z } from 'zod'
import { withoutTransport } from '../../contracts/shell/git.js'
import { bytesOf, type Setting } from '../git.js'
import { ENVIRONMENT, type Secret } from '../stand-ins.js'
import { isInertChange } from '../view/git-settings.js'
import { IS_LINUX } from '../walls.js'
import { INSIDE, judgeSecret, Refusal, type Surroundings } from './crossings.js'
import type { Inward } from './inward.js'

const USUAL_PORTS: Record<string, number> = {
  postgres: 5432,
  postgresql: 5432,
  mysql: 3306,
  redis: 6379,
  mongodb: 27017,
}
const LOCAL_ADDRESS = /\b(\w+)(?:\+\w+)?:\/\/(?:[^\s/]*@)?(?:localhost|127\.0\.0\.1)\b(?::(\d+))?/g

/** The ports of this machine that the secret's own line, or a setting with the same prefix, names. */
function servicesFor({ name, source }: Secret, env: Record<string, string>): string[] {
  const text =
    source === ENVIRONMENT
      ? Object.entries(env)
          .map((entry) => entry.join('='))
          .join('\n')
      : String(bytesOf(source))
  const prefix = name.replace(/_?(?:PASS(?:WORD)?|PWD|SECRET)$/i, '')
  return text
    .split(/\r?\n/)
    .map((line) => line.replace(/^\s*export\s+/, ''))
    .filter((line) => prefix !== '' && line.startsWith(prefix))
    .flatMap((line) => [
      ...Array.from(line.matchAll(LOCAL_ADDRESS), ([, scheme = '', port]) => port ?? USUAL_PORTS[scheme]),
      /^\w*PORT\s*=\s*["']?(\d+)/.exec(line)?.[1],
    ])
    .flatMap((port) => (port ? `localhost:${port}` : []))
}

/** Asks once for each secret whether commands may have its real value, and reach the local service that it is for.
 * A name such as `localhost:3000` is a server inside, which the person's browser is to reach. */
export async function reveal(
  asked: unknown,
  around: Surroundings,
  folders: readonly string[],
  inward: Inward,
): Promise<string> {
  const names = z.array(z.string()).max(20).parse(asked)
  const ports = names.flatMap((name) => /^localhost:([1-9]\d{0,4})$/.exec(name)?.[1] ?? [])
  if (ports.length === names.length) {
    // On macOS the sandbox has the machine's own loopback.
    for (const port of IS_LINUX ? ports : []) await inward.open(Number(port))
    return `The user can open ${names.map((name) => `http://${name}`).join(' and ')} while the server runs.\n`
  }
  const isNear = ({ source }: Secret) =>
    source === ENVIRONMENT || folders.some((each) => source.startsWith(`${each}/`))
  for (const name of names) {
    const secrets = around.standIns?.all.filter((each) => each.name === name && isNear(each)) ?? []
    if (secrets.length === 0)
      throw new Refusal(`No secret of this project or its environment is named ${name}.`)
    for (const secret of new Map(secrets.map((each) => [each.source, each])).values()) {
      const services = [...new Set(servicesFor(secret, around.env?.() ?? {}))]
      await judgeSecret(secret, INSIDE, around, services)
    }
  }
  return 'From the next command on, the sandbox has the real value.\n'
}

/** Writes a repository's settings in place, which keeps the mount over them, if only harmless ones differ. */
export async function changeGitSettings(asked: unknown, configs: readonly string[]): Promise<string> {
  const { file, text } = z.object({ file: z.string(), text: z.string().max(1 << 20) }).parse(asked)
  const present = configs.includes(file) ? bytesOf(file)?.toString() : undefined
  const plain = ([key, value]: Setting) => (/^remote\..+\.url$/.test(key) ? withoutTransport(value) : value)
  if (present === undefined || !(await isInertChange(present, text, plain)))
    throw new Refusal(
      `Interlock kept ${file} as it was: that setting can run a program or redirect a push. To ask the user, send "git config" as a command of its own.`,
    )
  const fd = openSync(file, constants.O_WRONLY | constants.O_NOFOLLOW)
  try {
    ftruncateSync(fd, writeSync(fd, text, 0))
  } finally {
    closeSync(fd)
  }
  return ''
}
