import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import type { JsonObject } from '../../base/json.js'
import { slashed, statOf, thisMachine } from './machine.js'

const MAX_FOLDER_LEVELS = 6
const FILLS_IN = /[!@]\{/
/** From the first place that is filled in to the last. */
const FILLED = /[!@]?\{.*\}/s

// Few people have such commands, and no other server need wait for the parser to load.
const loadToml = (): typeof import('smol-toml') => createRequire(import.meta.url)('smol-toml')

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
    .flatMap((owner) => commandsIn(`${owner}/commands`, MAX_FOLDER_LEVELS))
    .some((command) => FILLS_IN.test(command) && mayHaveMade(command, prompt))
}

function commandsIn(path: string, levelsLeft: number): string[] {
  // The client reads any bytes as UTF-8, so this must not refuse a file that it would use.
  if (path.endsWith('.toml')) return statOf(path)?.isFile() ? [readFileSync(path, 'utf8')] : []
  const names = levelsLeft > 0 ? thisMachine.namesIn(path) : []
  return names.flatMap((name) => commandsIn(`${path}/${name}`, levelsLeft - 1))
}

function mayHaveMade(command: string, prompt: string): boolean {
  let template: string
  try {
    template = String(loadToml().parse(command.replace(/^\ufeff/, '')).prompt)
  } catch {
    // The client's parser may take what this one does not, and then any prompt could be the command's.
    return true
  }
  const [head = '', tail = ''] = template.split(FILLED).map((text) => text.trim())
  const hasFixedText = FILLS_IN.test(template) && head + tail !== ''
  return hasFixedText && prompt.trimStart().startsWith(head) && prompt.includes(tail)
}
