import { once } from 'node:events'
import type { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { messageOf } from '../base/errors.js'
import { programPath } from './programs.js'
import { IS_LINUX, startWithin } from './walls.js'

export interface Obstacle {
  problem: string
  fix: string
}

const PACKAGES = { bwrap: 'bubblewrap', socat: 'socat' }
const NAMESPACES_FIX =
  'Let bubblewrap make user namespaces. On Ubuntu 24.04 or later: "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0". In a container, allow them in its security options.'

/** Why this machine cannot contain a command, or nothing once a trial sandbox has really started. */
export async function obstacleToContainment(): Promise<Obstacle | undefined> {
  if (!IS_LINUX && process.platform !== 'darwin')
    return {
      problem: 'The sandbox needs Linux or macOS.',
      fix: 'On Windows, run the coding client and Interlock in WSL 2.',
    }
  const missing = IS_LINUX ? Object.entries(PACKAGES).filter(([program]) => !programPath(program)) : []
  if (missing.length > 0)
    return {
      problem: `There is no ${missing.map(([program]) => `"${program}"`).join(' and no ')} on the PATH.`,
      fix: `Install the package ${missing.map(([, name]) => name).join(' and the package ')}.`,
    }
  const said = await trial().catch(messageOf)
  if (said === undefined) return undefined
  return {
    problem: `A trial sandbox did not start (${said}).`,
    fix: IS_LINUX ? NAMESPACES_FIX : 'Start Interlock from a terminal, outside any other sandbox.',
  }
}

async function trial(): Promise<string | undefined> {
  const walls = { writable: [], frozen: [], hidden: [], readable: [], standIns: [] }
  const child = await startWithin(walls, ['/bin/sh', '-c', ':'], { stdio: ['ignore', 'ignore', 'pipe'] })
  const [said, [code]] = await Promise.all([text(child.stderr as Readable), once(child, 'close')])
  return code === 0 ? undefined : said.trim()
}
