import { parse } from 'smol-toml'
import type { JsonObject } from '../../base/json.js'
import { readUserFile } from '../../monitor/user-files.js'
import { slashed, thisMachine } from './machine.js'

const MAX_FOLDER_LEVELS = 6
const FILLS_IN = /[!@]\{/
/** From the first place that is filled in to the last. */
const FILLED = /[!@]?\{.*\}/s

/**
 * Gemini CLI reports a custom command's prompt with commands' output and files filled in, and does not say that it
 * was one. So it is known by the fixed text at its two ends.
 */
export function isFilledInByGemini(prompt: string, cwd: string, event: JsonObject): boolean {
  // The client's folder may have been moved, and its transcripts are kept there.
  const [, home = thisMachine.home] = /^(.*)\/\.gemini\//.exec(slashed(String(event.transcript_path))) ?? []
  const extensions = `${home}/.gemini/extensions`
  const owners = [
    ...[home, slashed(cwd)].map((folder) => `${folder}/.gemini`),
    ...thisMachine.namesIn(extensions).map((name) => `${extensions}/${name}`),
  ]
  return owners
    .flatMap((owner) => templatesIn(`${owner}/commands`, MAX_FOLDER_LEVELS))
    .filter((template) => FILLS_IN.test(template))
    .some((template) => {
      const [head = '', tail = ''] = template.split(FILLED).map((text) => text.trim())
      return head + tail !== '' && prompt.trimStart().startsWith(head) && prompt.includes(tail)
    })
}

function templatesIn(path: string, levelsLeft: number): string[] {
  if (!path.endsWith('.toml')) {
    const names = levelsLeft > 0 ? thisMachine.namesIn(path) : []
    return names.flatMap((name) => templatesIn(`${path}/${name}`, levelsLeft - 1))
  }
  try {
    return [String(parse(readUserFile(path) ?? '').prompt)]
  } catch {
    // The client cannot use it either.
    return []
  }
}
