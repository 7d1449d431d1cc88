import { isAbsolute } from 'node:path'
import { InterlockError } from '../../base/errors.js'
import { textsIn } from '../../contracts/action.js'
import { linksIn } from '../../contracts/links.js'
import { isLoopback } from '../../contracts/shell/invocation.js'
import { literalsOf } from '../../contracts/shell/search-commands.js'
import { firstText, type ToolUse } from './clients.js'
import { importsOf } from './instructions.js'
import { schedulesUnmarked } from './internal.js'
import { pathFrom, statOf } from './machine.js'
import { SCHEDULED } from './prompts.js'
import { asGh } from './repository-tools.js'
import { sensitiveFilesIn } from './searches.js'
import { sparesHook, uncheckedSettings } from './settings-edits.js'
import { lineCall, programCall, unseenCall } from './shell-call.js'
import {
  changing,
  namesPort,
  reading,
  resolved,
  type Surroundings,
  sitesOf,
  type Translated,
} from './surroundings.js'

/** Codex ends a line only at a line feed, and trims all that Unicode calls white space. */
const PATCHED_FILE = /^\p{White_Space}*\*\*\* (Add File|Update File|Delete File|Move to): (.*?)\r?$/su
const ODDLY_SPACED = /^\s|\s$|\p{Cc}|^$/u
const GEMINI_TOOLS = /^(?:run_shell_command|grep_search)$/
const NOT_GEMINIS = /^(?:cwd|workdir|working_directory|path|file_path|target_directory|glob)$/
/** The tools of Gemini CLI and Codex. They may drop an `@` or a NUL, decode `%41`, or take `~` for a name. */
const REWRITING_TOOLS = /^[a-z]/
const REWRITTEN_PATH = /^(?:[@~]|file:)|%[0-9a-f]{2}|\0/i
const IN_FULL = 'Give the absolute path, with no escapes.'
const LOOKING = /^(?:get|list|search|read|find|view|describe|snapshot)$/
/** In second place, these are as likely to be what another verb acts on. */
const ALSO_A_NOUN = /^(?:list|view|snapshot)$/
const CHANGING =
  /^(?:and|or|create|update|delete|remove|replace|set|send|post|write|run|execute|mark|add|drop|clear|save|edit|publish|deploy|upload|share)$/

export const SHELL_TOOLS = /^(?:Bash|Shell|PowerShell|Monitor|run_shell_command)$/

/** All that was looked up for the call is in its arguments. */
export function translate(use: ToolUse, around: Surroundings): Translated {
  const { input } = use
  const { cwd, read, port, folders } = around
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
  const searching = (reads: string[], lists: string[]): Translated => ({
    tool: 'search',
    args: { ...reading(resolved(reads, around), around), lists: resolved(lists, around), input },
  })
  const editing = (paths: { reads?: string[]; writes?: string[]; deletes?: string[] }): Translated => {
    const [reads = [], writes = [], deletes = []] = [paths.reads, paths.writes, paths.deletes].map((list) =>
      resolved(list ?? [], around),
    )
    const changes = [...writes, ...deletes].filter((path) => !folders.isTemporary(path))
    // A client shows its model every file that an instruction file imports.
    const imported = writes
      .filter((path) => /\/(?:CLAUDE|GEMINI)[^/]*$|\/\.claude\//.test(path))
      .flatMap((path) => importsOf(textsIn(input).join('\n'), path))
    const shown = reading([...reads, ...resolved(imported, around)], around)
    const args = { ...shown, writes, deletes, ...changing(changes, deletes, around), input }
    return {
      tool: 'edit',
      args: {
        ...args,
        sparesHook: writes.length > 0 && writes.every((path) => sparesHook(path, input)),
        unchecked: /^(?:apply_patch|Delete)$/.test(use.name)
          ? uncheckedSettings([...writes, ...deletes], textsIn(input).join(), folders)
          : [],
      },
    }
  }
  const other: Translated = { tool: 'other', args: { name: use.name, input, services: servicesOf(use) } }

  switch (use.mcp ? undefined : use.name) {
    case 'Read':
    case 'read_file':
    case 'view_image':
    case 'NotebookRead':
      return readOf([file()], around, 'agent')
    case 'LSP':
      return searching([pathOf(needed('filePath', 'file_path'))], [])
    case 'Glob':
    case 'LS':
    case 'glob':
    case 'list_directory':
      return searching([], [folder()])
    case 'ListMcpResourcesTool':
    case 'list_mcp_resources':
    case 'list_mcp_resource_templates':
      return searching([], [])
    case 'Grep':
    case 'grep_search':
    case 'search_file_content': {
      const glob = given('glob', 'include', 'include_pattern')
      const literals = literalsOf(given('pattern') ?? '')
      const skipsIgnored = glob === undefined && input.no_ignore !== true
      const search = { folder: folder(), literals, names: glob ? [glob] : [], skipsIgnored }
      return searching([search.folder, ...sensitiveFilesIn(search, read.deployment)], [])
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
      return { tool: 'shell', args: unseenCall(`/${input.skill} ${input.args}`, around) }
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
      const args = { urls, sites: sitesOf(urls), local: urls.some(isLoopback), input }
      return { tool: 'fetch', args: { ...args, reachesInterlock: namesPort(urls, port) } }
    }
    case 'WebSearch':
    case 'web_search':
    case 'google_web_search':
      return { tool: 'web_search', args: { input } }
    case 'Bash':
    case 'Shell':
    case 'PowerShell':
    case 'Monitor':
    case 'run_shell_command': {
      // Monitor can listen to a web socket instead.
      if (use.name === 'Monitor' && input.command === undefined) return other
      if (input.ws !== undefined) throw new InterlockError('invalid', 'Give "command" or "ws", not both.')
      const command = needed('command')
      const start = pathOf(given('dir_path', 'working_directory', 'workdir', 'cwd') ?? '.')
      return { tool: 'shell', args: lineCall(command, start, use.shell !== undefined, around) }
    }
    default: {
      const words = asGh(use)
      const args = words && programCall(words, cwd, around).args
      const isOwn = args && args.urls.length + args.unknown.length === 0
      return isOwn ? { tool: 'shell', args: { ...args, input } } : other
    }
  }
}

export const readOf = (
  files: string[],
  around: Surroundings,
  by: 'agent' | 'person' | 'client',
): Translated => ({
  tool: 'read',
  args: { ...reading(resolved(files, around), around, by === 'agent'), by },
})

/** An MCP tool's name is all that says what it does, so the question says that a yes goes by names. */
function servicesOf({ mcp, input }: ToolUse): string[] {
  const words =
    mcp?.tool
      .replace(/([a-z])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .split(/[\W_]+/) ?? []
  const [first = '', second = ''] = words
  const isPrefix =
    !ALSO_A_NOUN.test(second) || first === 'browser' || mcp?.server?.toLowerCase().includes(first)
  const looks =
    (LOOKING.test(first) || (isPrefix && LOOKING.test(second))) && !words.some((word) => CHANGING.test(word))
  const namesAddress = textsIn(input).some((text) => linksIn(text).length > 0)
  return mcp?.server && looks && !namesAddress ? [`service ${mcp.server} (tools named as reads)`] : []
}
