import { isJsonObject, type JsonObject } from '../../base/json.js'
import { pathFrom, statOf } from './machine.js'
import { ATTACHMENTS } from './prompts.js'

/** What a client puts before its model along with a prompt, and calls no hook for. */
export interface Attached {
  files: string[]
  /** Whether there is a resource of an MCP server too. */
  hasResource?: boolean
}

const MENTION = /@(?="?([^\n"]{1,300}))/g
/** A name may have spaces in it, and punctuation or line numbers after it. So each place where it may end is tried. */
const NAME_END = /(?<=\S)(?![./-]*\w)/g
const MAX_ENDS = 20
const RESOURCE = /(?:^|\s)@[\w.-]+:[\w+.-]*:?\/\//
const GEMINI_HEADING = /^Content from @(.+):$/gm

export function mentionedIn(text: string, cwd: string): Attached {
  const names = [...text.matchAll(MENTION)].flatMap(([, rest = '']) =>
    [...rest.matchAll(NAME_END)].slice(0, MAX_ENDS).map(({ index }) => rest.slice(0, index)),
  )
  const paths = [...new Set(names)].map((name) => pathFrom(cwd, name))
  return { files: paths.filter((path) => statOf(path)?.isFile()), hasResource: RESOURCE.test(text) }
}

/** Its headings have each name as it was typed, and its copy of the prompt has the file that it found for it. */
export function attachedByGemini(text: string, cwd: string): Attached {
  if (!text.includes(ATTACHMENTS)) return { files: [] }
  const { files, hasResource } = mentionedIn(text.slice(0, text.indexOf(ATTACHMENTS)), cwd)
  // A file from another of its folders is known by name alone.
  const named = [...text.matchAll(GEMINI_HEADING)].map(([, name = '']) => pathFrom(cwd, name))
  return { files: [...files, ...named], hasResource }
}

export function attachedByCursor(text: string, cwd: string, { attachments }: JsonObject): Attached {
  const listed = (Array.isArray(attachments) ? attachments : []).filter(isJsonObject)
  const named = listed.flatMap(({ file_path: name }) => (typeof name === 'string' ? pathFrom(cwd, name) : []))
  return { files: [...mentionedIn(text, cwd).files, ...named] }
}
