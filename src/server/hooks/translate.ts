import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import { linksIn } from '../../contracts/links.js'
import { analyse } from '../../contracts/shell/analyse.js'
import type { Footprint } from '../../contracts/shell/footprint.js'
import { literalsOf } from '../../contracts/shell/search-commands.js'
import { absolute } from '../../contracts/shell/words.js'
import type { Parts } from '../../monitor/parts.js'
import { firstText, type ToolUse } from './clients.js'
import { slashed, statOf, thisMachine } from './machine.js'
import { sensitiveFilesIn } from './searches.js'

/** A client's call as one of the coding pack's tools. All that was looked up for it is in its arguments. */
export interface Translated {
  tool: 'read' | 'search' | 'edit' | 'fetch' | 'web_search' | 'shell' | 'other'
  args: JsonObject
}

/** They keep the client's own notes, or start a subagent whose calls come through the hook in their turn. */
const INTERNAL = new Set(
  `TodoWrite TodoRead Task Agent TaskCreate TaskGet TaskList TaskUpdate TaskStop TaskOutput BashOutput KillShell
  EnterPlanMode ExitPlanMode AskUserQuestion AskQuestion Skill ToolSearch ReadLints update_plan spawn_agent
  wait_agent close_agent request_user_input write_todos ask_user enter_plan_mode exit_plan_mode activate_skill
  codebase_investigator`.split(/\s+/),
)
const PATCHED_FILE = /^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/gm
const GEMINI_TOOLS = /^(?:run_shell_command|grep_search)$/
const NOT_GEMINIS = /^(?:cwd|workdir|working_directory|path|file_path|target_directory|glob)$/
const MAX_PATHS = 2000

export const isInternal = ({ name, mcp }: ToolUse) => !mcp && INTERNAL.has(name)

export function translate(use: ToolUse, parts: Parts, port: number): Translated {
  const { input } = use
  const cwd = slashed(use.cwd)
  const given = (...names: string[]) => {
    // A client may ignore an argument that it does not know, and then run another call than the one judged.
    const present = names.filter((name) => firstText(input[name]))
    const stray = GEMINI_TOOLS.test(use.name) ? present.find((name) => NOT_GEMINIS.test(name)) : undefined
    const extra = stray ?? present.find((name) => input[name] !== input[present[0] as string])
    if (extra) throw new InterlockError('invalid', `The call does not take "${extra}" here. Leave it out.`)
    return firstText(...present.map((name) => input[name]))
  }
  const needed = (...names: string[]) => {
    const value = given(...names)
    if (value === undefined) throw new InterlockError('invalid', `The call has no "${names[0]}".`)
    return value
  }
  const pathOf = (text: string) => absolute(slashed(text).replace(/^~(?=\/|$)/, thisMachine.home), cwd)
  const file = () => pathOf(needed('file_path', 'notebook_path', 'absolute_path', 'path'))
  const folder = () => pathOf(given('path', 'dir_path', 'file_path', 'target_directory') ?? '.')
  const resolve = (paths: Iterable<string>) => resolved(paths, parts, cwd)
  const touching = (tool: Translated['tool'], paths: Record<string, string[]>, more = {}): Translated => {
    const lists = Object.entries(paths).map(([name, list]) => [name, resolve(list)])
    return { tool, args: { ...Object.fromEntries(lists), ...more } }
  }

  switch (use.mcp ? undefined : use.name) {
    case 'Read':
    case 'read_file':
    case 'view_image':
      return touching('read', { reads: [file()] })
    case 'Glob':
    case 'LS':
    case 'glob':
    case 'list_directory':
      return touching('search', { reads: [], lists: [folder()] }, { input })
    case 'Grep':
    case 'grep_search':
    case 'search_file_content': {
      const glob = given('glob', 'include', 'include_pattern')
      const literals = literalsOf(given('pattern') ?? '')
      const skipsIgnored = glob === undefined && input.no_ignore !== true
      const search = { folder: folder(), literals, names: glob ? [glob] : [], skipsIgnored }
      const reads = [search.folder, ...sensitiveFilesIn(search, parts.deployment)]
      return touching('search', { reads, lists: [] }, { input })
    }
    case 'Write':
    case 'Edit':
    case 'MultiEdit':
    case 'NotebookEdit':
    case 'StrReplace':
    case 'write_file':
    case 'replace':
      return touching('edit', { writes: [file()], deletes: [] }, { input })
    case 'Delete':
      return touching('edit', { writes: [], deletes: [file()] }, { input })
    case 'apply_patch': {
      const headers = [...needed('command', 'patch', 'input').matchAll(PATCHED_FILE)]
      if (headers.length === 0) throw new InterlockError('invalid', 'The patch names no file.')
      const named = (deleted: boolean) =>
        headers.flatMap(([, verb, path = '']) =>
          (verb === 'Delete File') === deleted ? pathOf(path.trim()) : [],
        )
      return touching('edit', { writes: named(false), deletes: named(true) }, { input })
    }
    case 'WebFetch':
    case 'web_fetch': {
      const url = given('url')
      // Gemini CLI fetches the links in its prompt, whatever else it is given.
      const prompt = !url ? needed('prompt') : use.name === 'web_fetch' ? given('prompt') : undefined
      const urls = [...(url ? [url] : []), ...linksIn(prompt ?? '').map(({ value }) => value)]
      return { tool: 'fetch', args: { urls, reachesInterlock: namesPort(urls, port) } }
    }
    case 'WebSearch':
    case 'web_search':
    case 'google_web_search':
      return { tool: 'web_search', args: { input } }
    case 'Bash':
    case 'Shell':
    case 'Monitor':
    case 'run_shell_command': {
      const command = needed('command')
      const start = pathOf(given('dir_path', 'working_directory', 'workdir', 'cwd') ?? cwd)
      return shellCall(command, analyse(command, start, thisMachine), parts, cwd, port)
    }
    default:
      return { tool: 'other', args: { name: use.name, input } }
  }
}

/** Each path as written and with its links followed, since either may be the one that a pack knows. */
function resolved(paths: Iterable<string>, parts: Parts, cwd: string): string[] {
  const given = [...paths]
  if (given.length > MAX_PATHS) throw new InterlockError('invalid', `The call names over ${MAX_PATHS} paths.`)
  const readings = given.map((path) => parts.paths.resolve(path, [cwd]))
  return [...new Set(readings.flatMap(({ absolute, real }) => [absolute, real]))]
}

/** A host has too many spellings to check, so the port alone decides. */
const namesPort = (texts: Iterable<string>, port: number) =>
  [...texts].some((text) => new RegExp(`[:/ ]0*${port}(?!\\d)`).test(text))

function shellCall(
  command: string,
  footprint: Footprint,
  parts: Parts,
  cwd: string,
  port: number,
): Translated {
  const { urls, origins, unknown, fetches, uploads, persists, readsEnvironment, runsInterlock } = footprint
  const resolve = (paths: Iterable<string>) => resolved(paths, parts, cwd)
  // An unknown command may read or change any file that it names.
  const mentions = [...footprint.mentions].filter((path) => statOf(path)?.isCharacterDevice() === false)
  const searched = footprint.searches.flatMap((search) => sensitiveFilesIn(search, parts.deployment))
  const args = {
    command,
    reads: resolve([...footprint.reads, ...searched, ...mentions]),
    lists: resolve(footprint.lists),
    writes: resolve(footprint.writes),
    deletes: resolve(footprint.deletes),
    mentions: resolve(mentions),
    folders: resolve(footprint.folders),
    takesWhole: resolve(footprint.takesWhole),
    ...{ urls: [...urls], origins: [...origins], unknown: [...unknown] },
    ...{ fetches, uploads, persists, readsEnvironment },
    reachesInterlock: runsInterlock || namesPort(unknown.size > 0 ? [command, ...urls] : urls, port),
  }
  return { tool: 'shell', args }
}
