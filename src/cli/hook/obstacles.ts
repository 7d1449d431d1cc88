import { dirname, join, resolve, sep } from 'node:path'
import { realPath } from '../../deployment/real-path.js'
import { readUserFile } from '../../deployment/user-files.js'
import type { ClientName } from '../../server/hooks/clients.js'
import { configIn, isTrusted, UNSEEN, valueAt } from './codex-config.js'
import { besideSettings, settingsFileOf } from './places.js'
import { type Installed, settingsIn } from './settings.js'

/** Why a client would not ask an installed hook. */
export interface Obstacle {
  says: string
  fix: string
  /** Whether it leaves only some calls unseen. */
  isPartial?: boolean
}

const jsonIn = (file: string) => settingsIn(readUserFile(file)?.trim() || '{}', file)

/** A setting in each of the files that has it. The last one wins. */
function settingOf(files: string[], ...path: string[]): { file: string; value: unknown }[] {
  return files.flatMap((file) => {
    const value = valueAt(jsonIn(file), path)
    return value === undefined ? [] : { file, value }
  })
}

const switchedOff = (setting: string, file: string): Obstacle => ({
  says: `"${setting}" in ${file} switches the hook off.`,
  fix: 'Remove that setting.',
})

function ofClaudeCode(): Obstacle[] {
  const files = [
    settingsFileOf('claude-code', false),
    resolve('.claude/settings.json'),
    settingsFileOf('claude-code', true),
  ]
  const last = settingOf(files, 'disableAllHooks').at(-1)
  return last?.value === true ? [switchedOff('disableAllHooks', last.file)] : []
}

function ofCodex(file: string, hooks: Installed[]): Obstacle[] {
  const layer = (inProject: boolean) => {
    const place = besideSettings('codex', inProject, 'config.toml')
    return { place, config: configIn(readUserFile(place) ?? '', place) }
  }
  const [own, project] = [layer(false), layer(true)]
  const setting = (name: string) => {
    const { place, config } = valueAt(project.config, name.split('.')) === undefined ? own : project
    return { place, value: valueAt(config, name.split('.')) }
  }
  const untrusted = {
    says: 'Codex skips the hook until you have trusted it, and again after it changes.',
    fix: 'Start "codex" and trust Interlock\'s hooks when it asks, or under /hooks.',
  }
  return [
    ...['features.hooks', 'features.codex_hooks']
      .filter((key) => setting(key).value === false)
      .map((key) => switchedOff(key, setting(key).place)),
    ...(hooks.every((hook) => isTrusted(own.config, file, hook)) ? [] : [untrusted]),
    ...UNSEEN.filter(({ name, off }) => setting(name).value !== off).map(({ name, off, what }) => ({
      says: `Codex calls no hook when it ${what}.`,
      fix: `Set ${name} = ${JSON.stringify(off)} in ${setting(name).place}.`,
      isPartial: true,
    })),
  ]
}

/** The longest rule that covers the folder decides. */
function geminiTrusts(folder: string): boolean {
  const file =
    process.env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || besideSettings('gemini', false, 'trustedFolders.json')
  const within = (outer: string) => join(realPath(folder), sep).startsWith(join(realPath(outer), sep))
  const [rule] = Object.entries(jsonIn(file))
    .filter(([path, level]) => within(level === 'TRUST_PARENT' ? dirname(path) : path))
    .sort(([one], [other]) => other.length - one.length)
  return rule !== undefined && rule[1] !== 'DO_NOT_TRUST'
}

function ofGemini(): Obstacle[] {
  const files = [settingsFileOf('gemini', false), settingsFileOf('gemini', true)]
  const enabled = settingOf(files, 'hooksConfig', 'enabled').at(-1)
  const asksForTrust = settingOf(files.slice(0, 1), 'security', 'folderTrust', 'enabled')[0]?.value !== false
  const untrusted = {
    says: `Gemini CLI runs no hook in a folder that it does not trust, such as ${resolve()}.`,
    fix: 'Start "gemini" in each folder that you work in, and trust it when asked, or under /permissions.',
  }
  return [
    ...(enabled?.value === false ? [switchedOff('hooksConfig.enabled', enabled.file)] : []),
    ...settingOf(files, 'hooksConfig', 'disabled')
      .filter(({ value }) => Array.isArray(value) && value.includes('interlock'))
      .map(({ file }) => switchedOff('hooksConfig.disabled', file)),
    ...(asksForTrust && !geminiTrusts(resolve()) ? [untrusted] : []),
  ]
}

const CHECKS = { 'claude-code': ofClaudeCode, codex: ofCodex, cursor: () => [], gemini: ofGemini }

/** What keeps the client, started in this folder, from asking these hooks of this file. */
export const obstaclesTo = (client: ClientName, file: string, hooks: Installed[]): Obstacle[] =>
  CHECKS[client](file, hooks)
