// The files that a client puts before its model by itself, and calls no hook for.
import { posix } from 'node:path'
import { mentionedIn } from './attachments.js'
import {
  foldersUpFrom,
  isWithin,
  mainRepositoryOf,
  repositoryAround,
  statOf,
  thisMachine,
} from './machine.js'

const MAX_FILES = 500
const NAMES = `CLAUDE.md CLAUDE.local.md .claude/CLAUDE.md AGENTS.md AGENTS.override.md GEMINI.md .cursorrules
  .codex/AGENTS.md .codex/AGENTS.override.md .gemini/GEMINI.md .github/copilot-instructions.md`.split(/\s+/)
const RULE_FOLDERS = ['.claude/rules', '.claude/agent-memory', '.cursor/rules', '.agents/skills']

const textsBeneath = (folder: string) => thisMachine.find(folder, (name) => /\.mdc?$/.test(name)) ?? [folder]

function keptIn(folder: string): string[] {
  const names = new Set(thisMachine.namesIn(folder))
  const isThere = (name: string) => names.has(name.split('/', 1)[0] as string) && statOf(`${folder}/${name}`)
  const inFolder = (name: string) => posix.join(folder, name)
  return [
    ...NAMES.filter(isThere).map(inFolder),
    ...RULE_FOLDERS.filter(isThere).map(inFolder).flatMap(textsBeneath),
  ]
}

/** With the files that they import, as in `@docs/style.md`. */
function withImports(files: string[]): string[] {
  const all = new Set(files)
  for (const file of all) {
    if (all.size > MAX_FILES) break
    for (const imported of importsOf(thisMachine.textOf(file) ?? '', file)) all.add(imported)
  }
  return [...all]
}

export const importsOf = (text: string, file: string) =>
  /\.mdc?$/i.test(file) && text.includes('@')
    ? mentionedIn(text, posix.dirname(file)).files.map((path) => posix.normalize(path))
    : []

/** Those that a conversation in this folder starts with. */
export function instructionsFor(cwd: string): string[] {
  const { home } = thisMachine
  // The worktrees of one repository share a memory.
  const memories = [...new Set([cwd, repositoryAround(cwd) ?? cwd, mainRepositoryOf(cwd) ?? cwd])].map(
    (project) => `${home}/.claude/projects/${project.replace(/[^a-zA-Z0-9]/g, '-')}/memory`,
  )
  const folders = new Set([...foldersUpFrom(cwd), home])
  return withImports([...[...folders].flatMap(keptIn), ...memories.flatMap(textsBeneath)])
}

/** Those that a client adds when it touches a file in a folder further down. */
export function instructionsNear(paths: readonly string[], cwd: string): string[] {
  const folders = paths.flatMap((path) => foldersUpFrom(posix.dirname(path)))
  return withImports(
    [...new Set(folders)].filter((folder) => folder !== cwd && isWithin(folder, cwd)).flatMap(keptIn),
  )
}
