import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import type { ClientName } from '../../server/hooks/clients.js'
import { slashed } from '../../server/hooks/machine.js'

interface Place {
  /** In the home folder, or in a project's. */
  folder: string
  file: string
  /** The hook names this machine's paths, so it stays out of a file that a team shares, where there is another. */
  projectFile?: string
  /** Where a variable puts the user's folder instead, the files in it that can switch the hook off, and its secrets. */
  moved?: { to(env: NodeJS.ProcessEnv): string | undefined; controls: string[]; secrets?: string[] }
}

const PLACES: Record<ClientName, Place> = {
  'claude-code': {
    folder: '.claude',
    file: 'settings.json',
    projectFile: 'settings.local.json',
    moved: { to: (env) => env.CLAUDE_CONFIG_DIR, controls: ['settings.json'] },
  },
  codex: {
    folder: '.codex',
    file: 'hooks.json',
    moved: { to: (env) => env.CODEX_HOME, controls: ['hooks.json', 'config.toml'], secrets: ['auth.json'] },
  },
  cursor: { folder: '.cursor', file: 'hooks.json' },
  gemini: {
    folder: '.gemini',
    file: 'settings.json',
    // The folder keeps its name, by which the pack knows it.
    moved: { to: (env) => env.GEMINI_CLI_HOME && join(env.GEMINI_CLI_HOME, '.gemini'), controls: [] },
  },
}

export function settingsFileOf(client: ClientName, inProject: boolean): string {
  const { folder, file, projectFile = file, moved } = PLACES[client]
  if (inProject) return resolve(folder, projectFile)
  return resolve(moved?.to(process.env) || join(homedir(), folder), file)
}

export const besideSettings = (client: ClientName, inProject: boolean, name: string) =>
  join(dirname(settingsFileOf(client, inProject)), name)

export const OBEYED_IN_CLIENT_FOLDER = ['*', '!(plans)/**']

export const isClientFolder = (name: string) => Object.values(PLACES).some(({ folder }) => folder === name)

export const literalGlob = (path: string) => path.replace(/[*?[\]{}()!+@|\\]/g, '\\$&')

/** The pack's lists of globs for the user's folder, if the pack cannot know that by its name. */
export function movedPathsOf(client: ClientName): Record<string, string[]> {
  const { folder: usual, moved } = PLACES[client]
  const folder = slashed(dirname(settingsFileOf(client, false)))
  if (!moved || folder.endsWith(`/${usual}`)) return {}
  const literal = literalGlob(folder)
  const within = (names: string[]) => names.map((name) => `${literal}/${name}`)
  return {
    movedHookSettings: [literal, ...within(moved.controls)],
    movedSecretPaths: moved.secrets ? [literal, ...within(moved.secrets)] : [],
    movedStartUpPaths: within(OBEYED_IN_CLIENT_FOLDER),
  }
}
