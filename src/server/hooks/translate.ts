import { isAbsolute } from 'node:path'
import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import { linksIn } from '../../contracts/links.js'
import { analyse } from '../../contracts/shell/analyse.js'
import type { Footprint } from '../../contracts/shell/footprint.js'
import { literalsOf } from '../../contracts/shell/search-commands.js'
import type { Read } from '../../monitor/door.js'
import { firstText, type ToolUse } from './clients.js'
import { schedulesUnmarked } from './internal.js'
import { pathFrom, slashed, statOf, thisMachine } from './machine.js'
import { SCHEDULED } from './prompts.js'
import { sensitiveFilesIn } from './searches.js'

/** A client's call as one of the coding pack's tools. All that was looked up for it is in its arguments. */
export interface Translated {
  tool: 'read' | 'search' | 'edit' | 'fetch' | 'web_search' | 'shell' | 'other'
  args: JsonObject
}

/** Codex ends a line only at a line feed, and trims all that Unicode calls white space. */
const PATCHED_FILE = /^\p{White_Space}*\*\*\* (Add File|Update File|Delete File|Move to): (.*?)\r?$/su
const ODDLY_SPACED = /^\s|\s$|\p{Cc}|^$/u
const GEMINI_TOOLS = /^(?:run_shell_command|grep_search)$/
const NOT_GEMINIS = /^(?:cwd|workdir|working_directory|path|file_path|target_directory|glob)$/
/** The tools of Gemini CLI and Codex. They may drop an `@` or a NUL, decode `%41`, or take `~` for a name. */
const REWRITING_TOOLS = /^[a-z]/
const REWRITTEN_PATH = /^(?:[@~]|file:)|%[0-9a-f]{2}|\0/i
const IN_FULL = 'Give the absolute path, with no escapes.'
const MAX_PATHS = 2000

export function translate(use: ToolUse, read: Read, port: number): Translated {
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
  const pathOf = (text: string) => {
    if (REWRITING_TOOLS.test(use.name) && REWRITTEN_PATH.test(text))
      throw new InterlockError('invalid', `The client may take "${text}" for another path. ${IN_FULL}`)
    return pathFrom(cwd, text)
  }
  const file = () => pathOf(needed('file_path', 'notebook_path', 'absolute_path', 'path'))
  const folder = () => pathOf(given('path', 'dir_path', 'file_path', 'target_directory') ?? '.')
  const resolve = (paths: Iterable<string>) => resolved(paths, read, cwd)
  const touching = (tool: Translated['tool'], paths: Record<string, string[]>, more = {}): Translated => {
    const lists = Object.entries(paths).map(([name, list]) => [name, resolve(list)])
    return { tool, args: { ...Object.fromEntries(lists), ...more } }
  }
  const editing = (paths: Record<string, string[]>) =>
    touching('edit', { reads: [], writes: [], deletes: [], ...paths }, { input })
  const other: Translated = { tool: 'other', args: { name: use.name, input } }

  switch (use.mcp ? undefined : use.name) {
    case 'Read':
    case 'read_file':
    case 'view_image':
      return readOf([file()], read, cwd)
    case 'Glob':
    case 'LS':
    case 'glob':
    case 'list_directory':
      return touching('search', { reads: [], lists: [folder()] }, { input })
    case 'ListMcpResourcesTool':
    case 'list_mcp_resources':
    case 'list_mcp_resource_templates':
      return touching('search', { reads: [], lists: [] }, { input })
    case 'Grep':
    case 'grep_search':
    case 'search_file_content': {
      const glob = given('glob', 'include', 'include_pattern')
      const literals = literalsOf(given('pattern') ?? '')
      const skipsIgnored = glob === undefined && input.no_ignore !== true
      const search = { folder: folder(), literals, names: glob ? [glob] : [], skipsIgnored }
      const reads = [search.folder, ...sensitiveFilesIn(search, read.deployment)]
      return touching('search', { reads, lists: [] }, { input })
    }
    case 'Write':
    case 'Edit':
    case 'MultiEdit':
    case 'NotebookEdit':
    case 'write_file':
      return editing({ writes: [file()] })
    case 'StrReplace':
    case 'replace': {
      // Gemini CLI looks through the project for a file whose path ends so.
      if (input.old_string && !isAbsolute(needed('file_path', 'path')) && !statOf(file()))
        throw new InterlockError('invalid', `There is no ${file()}. ${IN_FULL}`)
      // Its result shows the lines around the change.
      return editing({ reads: statOf(file()) ? [file()] : [], writes: [file()] })
    }
    // These two come here only with arguments that make them more than bookkeeping.
    case 'ExitWorktree':
      return editing({ deletes: [cwd] })
    case 'Skill':
      throw new InterlockError(
        'invalid',
        'A skill may put its arguments in a command. Give them on one line, without any of ; & | < > ( ) $ `',
      )
    case 'Delete':
      return editing({ deletes: [file()] })
    case 'apply_patch': {
      const lines = needed('command', 'patch', 'input').split('\n')
      const headers = lines.map((line) => PATCHED_FILE.exec(line)).filter((header) => header !== null)
      if (headers.length === 0) throw new InterlockError('invalid', 'The patch names no file.')
      if (headers.some(([, , path = '']) => ODDLY_SPACED.test(path)))
        throw new InterlockError(
          'invalid',
          'A path in the patch has spaces around it, or a control character.',
        )
      const named = (fits: (verb?: string, next?: string) => boolean) =>
        headers.flatMap(([, verb, path = ''], at) => (fits(verb, headers[at + 1]?.[1]) ? pathOf(path) : []))
      return editing({
        // A move carries the file's text to its new name.
        reads: named((_, next) => next === 'Move to'),
        writes: named((verb) => verb !== 'Delete File'),
        deletes: named((verb) => verb === 'Delete File'),
      })
    }
    case 'CronCreate':
    case 'ScheduleWakeup':
      if (schedulesUnmarked(use))
        throw new InterlockError(
          'invalid',
          `The prompt would pass for the user's. End it with "${SCHEDULED}".`,
        )
      return editing({ writes: [pathOf('.claude/scheduled_tasks.json')] })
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
      // Monitor can listen to a web socket instead.
      if (use.name === 'Monitor' && input.command === undefined) return other
      if (input.ws !== undefined) throw new InterlockError('invalid', 'Give "command" or "ws", not both.')
      const command = needed('command')
      const start = pathOf(given('dir_path', 'working_directory', 'workdir', 'cwd') ?? '.')
      return shellCall(command, analyse(command, start, thisMachine), read, cwd, port)
    }
    default:
      return other
  }
}

export const readOf = (files: string[], read: Read, cwd: string): Translated => ({
  tool: 'read',
  args: { reads: resolved(files, read, cwd) },
})

/** Each path as written and with its links followed, since either may be the one that a pack knows. */
function resolved(paths: Iterable<string>, read: Read, cwd: string): string[] {
  const given = [...paths]
  if (given.length > MAX_PATHS) throw new InterlockError('invalid', `The call names over ${MAX_PATHS} paths.`)
  const readings = given.map((path) => read.paths.resolve(path, [cwd]))
  return [...new Set(readings.flatMap(({ absolute, real }) => [absolute, real]))]
}

/** A host has too many spellings to check, so the port alone decides. */
const namesPort = (texts: Iterable<string>, port: number) =>
  [...texts].some((text) => new RegExp(`[:/ ]0*${port}(?!\\d)`).test(text))

function shellCall(command: string, footprint: Footprint, read: Read, cwd: string, port: number): Translated {
  const { urls, origins, unknown, fetches, uploads, persists, readsEnvironment, runsInterlock } = footprint
  const resolve = (paths: Iterable<string>) => resolved(paths, read, cwd)
  // An unknown command may read or change any file that it names.
  const mentions = [...footprint.mentions].filter((path) => statOf(path)?.isCharacterDevice() === false)
  const searched = footprint.searches.flatMap((search) => sensitiveFilesIn(search, read.deployment))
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
