import type { IncomingMessage } from 'node:http'
import { basename, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Read } from '../../monitor/door.js'

const MOST_APPROVERS = 5
const MAIN = fileURLToPath(new URL('../../cli/main.js', import.meta.url))

function quoted(word: string): string {
  if (/^[\w@+=:,./-]+$/.test(word)) return word
  return process.platform === 'win32' ? `"${word}"` : `'${word.replaceAll("'", "'\\''")}'`
}

/**
 * By approver, a command that prints a sign-in link from any folder. It names paths and people to someone who has
 * not signed in, so only a browser on the machine of a deployment with no public address gets it.
 */
export function signInCommands({ deployment, ledger }: Read, { socket, headers }: IncomingMessage) {
  const isLocal = /^(?:::1|(?:::ffff:)?127\.[\d.]+)$/.test(socket.remoteAddress ?? '')
  const names = [...ledger.policy.approvers.keys()]
  const isRelayed = headers.forwarded ?? headers['x-forwarded-for'] ?? deployment.settings.url
  if (!isLocal || isRelayed || names.length > MOST_APPROVERS) return undefined
  const { file, data } = deployment
  const isOnPath = basename(process.argv[1] ?? '') === 'interlock' && !process.env.npm_command
  const places = [
    '--config',
    resolve(file),
    ...(data.path === resolve(file, '../.interlock') ? [] : ['--data', data.path]),
  ]
  const commandFor = (name: string) => [
    ...(isOnPath ? ['interlock'] : ['node', MAIN]),
    'console',
    '--as',
    name,
    ...places,
  ]
  return Object.fromEntries(names.map((name) => [name, commandFor(name).map(quoted).join(' ')]))
}
