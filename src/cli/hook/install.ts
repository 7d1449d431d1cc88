import { existsSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { InterlockError } from '../../base/errors.js'
import { writeDurably } from '../../monitor/data-folder.js'
import type { Deployment } from '../../monitor/deployment.js'
import { realPath } from '../../monitor/paths.js'
import { loadPolicy } from '../../monitor/policy-files.js'
import { readUserFile } from '../../monitor/user-files.js'
import type { ClientName } from '../../server/hooks/clients.js'
import { withProjectCommands } from './project-commands.js'
import { LAYOUTS, withHook } from './settings.js'

const MAIN = fileURLToPath(new URL('../main.js', import.meta.url))

export interface Change {
  file: string
  changed: boolean
  backup?: string
}

/** The first backup is the one from before Interlock, so it is never replaced. */
function rewrite(file: string, edit: (text: string) => string, keepsCopy = false): Change {
  const before = readUserFile(file)
  const after = edit(before ?? '')
  if (after === (before ?? '{}\n')) return { file, changed: false }
  const backup = keepsCopy && before !== undefined ? `${file}.before-interlock-hook` : undefined
  if (backup && !existsSync(backup)) writeDurably(backup, before ?? '')
  // Settings are often links into a folder of dot files.
  writeDurably(realPath(file), after, statSync(file, { throwIfNoEntry: false })?.mode)
  return { file, changed: true, backup }
}

export function settingsFileOf(client: ClientName, inProject: boolean): string {
  // The hook names this machine's paths, so it stays out of the file that a team shares.
  const file = inProject && client === 'claude-code' ? '.claude/settings.local.json' : LAYOUTS[client].file
  return join(inProject ? resolve() : homedir(), file)
}

/** A hook that cannot be answered would block every call, so it is not installed. */
export function checkReadyForHooks({ settings, policyFile, file }: Deployment, agent: string): void {
  const tools = loadPolicy(policyFile, { offline: true }).agents.get(agent)?.tools ?? []
  if (settings.upstreams?.coding?.local && [...tools].includes('coding.shell')) return
  throw new InterlockError(
    'invalid',
    `Hooks need "coding: { local: true }" under upstreams in ${file}, and the coding pack's tools for the agent "${agent}" in ${policyFile}. "interlock init" writes both.`,
  )
}

export function installHook(file: string, client: ClientName, deployment: Deployment, agent: string): Change {
  const flags = ['--config', deployment.file, '--data', deployment.data.path, '--agent', agent]
  const words = [process.execPath, MAIN, 'hook', client, ...flags]
  return rewrite(file, (text) => withHook(text, file, client, words), true)
}

export const uninstallHook = (file: string, client: ClientName) =>
  rewrite(file, (text) => withHook(text, file, client))

export const endorseCommands = ({ policyFile }: Deployment, commands: string[]) =>
  rewrite(policyFile, (text) => withProjectCommands(text, commands))
