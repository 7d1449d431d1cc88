import { existsSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { parseDocument } from 'yaml'
import { InterlockError } from '../../base/errors.js'
import { ticketsFolder } from '../../containment/ticket.js'
import { writeDurably } from '../../deployment/data-folder.js'
import type { Deployment } from '../../deployment/deployment.js'
import { realPath } from '../../deployment/real-path.js'
import { readUserFile } from '../../deployment/user-files.js'
import type { Policy } from '../../policy/program/compile.js'
import { loadPolicy } from '../../runtime/policy-files.js'
import { CLIENTS, type Client, type ClientName } from '../../server/hooks/clients.js'
import { withUnseenOff, withUnseenRestored } from './codex-config.js'
import { commandLine, thisProgram } from './command-line.js'
import { type Obstacle, obstaclesTo } from './obstacles.js'
import { settingsFileOf } from './places.js'
import { hooksAsking, withHook } from './settings.js'
import { failureToStart } from './trial-run.js'

export interface Change {
  file: string
  changed: boolean
  backup?: string
}

type Edit = (text: string, file: string) => string

/** The first backup is the one from before Interlock, so it is never replaced. */
function rewrite(file: string, edit: Edit, keepsCopy = false): Change {
  const before = readUserFile(file)
  const after = edit(before ?? '', file)
  if (before === undefined ? /^(?:{}\n)?$/.test(after) : after === before) return { file, changed: false }
  const backup = keepsCopy && before !== undefined ? `${file}.before-interlock-hook` : undefined
  if (backup && !existsSync(backup)) writeDurably(backup, before ?? '')
  // Settings are often links into a folder of dot files.
  writeDurably(realPath(file), after, statSync(file, { throwIfNoEntry: false })?.mode)
  return { file, changed: true, backup }
}

/** A hook that cannot be answered would block every call, so it is not installed. */
export function checkReadyForHooks({ settings, policyFile, file }: Deployment, agent: string): Policy {
  const policy = loadPolicy(policyFile, { offline: true })
  const tools = policy.agents.get(agent)?.tools ?? []
  if (settings.upstreams?.coding?.local && [...tools].includes('coding.shell')) return policy
  throw new InterlockError(
    'invalid',
    `Hooks need "coding: { local: true }" under upstreams in ${file}, and the coding pack's tools for the agent "${agent}" in ${policyFile}. "interlock init" writes both.`,
  )
}

/** Codex keeps the settings that go with its hook in a second file. Neither changes unless both can. */
function rewriteSettings(file: string, client: ClientName, editConfig: Edit, words?: string[]) {
  // On Linux, Claude Code's own sandbox lets a command use the tickets as it is.
  const tickets = process.platform === 'darwin' ? ticketsFolder() : undefined
  const edit = (text: string) => withHook(text, file, client, words, tickets)
  const keepsCopy = words !== undefined
  edit(readUserFile(file) ?? '')
  const configFile = join(dirname(file), 'config.toml')
  const config = client === 'codex' ? rewrite(configFile, editConfig, keepsCopy) : undefined
  return { ...rewrite(file, edit, keepsCopy), config }
}

function wordsOf(client: ClientName, { file, data }: Deployment, agent: string): string[] {
  return [...thisProgram(), 'hook', client, '--config', file, '--data', data.path, '--agent', agent]
}

export const installHook = (file: string, client: ClientName, deployment: Deployment, agent: string) =>
  rewriteSettings(file, client, withUnseenOff, wordsOf(client, deployment, agent))

export const uninstallHook = (file: string, client: ClientName): Change =>
  rewriteSettings(file, client, withUnseenRestored)

/** Undefined when the file has no hook for this deployment. */
export function obstaclesIn(
  file: string,
  client: ClientName,
  deployment: Deployment,
): Obstacle[] | undefined {
  const hooks = hooksAsking(readUserFile(file)?.trim() || '{}', file, client, deployment.file)
  const { events }: Client = CLIENTS[client]
  const guarding = hooks.find(({ event }) => events[event] === 'before')
  if (!guarding) return undefined
  const command = String(guarding.hook.command)
  const agent = / --agent '?([\w.-]+)/.exec(command)?.[1] ?? ''
  // A stranger may have written a project's settings.
  const mayRun =
    file === settingsFileOf(client, false) ||
    command === commandLine(wordsOf(client, deployment, agent), true)
  return [...failureToStart(client, command, mayRun), ...obstaclesTo(client, file, hooks)]
}

/** Adds to lists under the policy's `values`. Its comments are kept. */
export function addValues({ policyFile }: Deployment, lists: Record<string, string[]>): Change {
  return rewrite(policyFile, (policy) => {
    const document = parseDocument(policy)
    const { values } = document.toJS() ?? {}
    const grown = Object.entries(lists).flatMap(([name, more]) => {
      const listed: string[] = [values?.[name] ?? []].flat()
      return more.every((each) => listed.includes(each)) ? [] : { name, all: new Set([...listed, ...more]) }
    })
    if (grown.length === 0) return policy
    if (values === null) document.delete('values')
    for (const { name, all } of grown) document.setIn(['values', name], [...all])
    return document.toString({ lineWidth: 0 })
  })
}
