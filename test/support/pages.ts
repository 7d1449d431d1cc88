import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './project.js'

const FENCED = /^( *)```(\w*).*\n([\s\S]*?)^\1```$/gm

const namesIn = (folder) => readdirSync(join(ROOT, folder)).map((name) => join(folder, name))

export function readPage(name) {
  const text = readFileSync(join(ROOT, name), 'utf8')
  const blocks = [...text.matchAll(FENCED)].map(({ 1: indent, 2: language, 3: body, index }) => ({
    language,
    text: body.replace(new RegExp(`^${indent}`, 'gm'), ''),
    where: `${name}:${text.slice(0, index).split('\n').length}`,
  }))
  const prose = text.replace(FENCED, '')
  // As GitHub makes them.
  const anchors = [...prose.matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  )
  const links = [...prose.replace(/`[^`\n]*`/g, '').matchAll(/\]\(([^)\s]+)\)/g)].map(([, target]) => target)
  return { name, blocks, anchors, links, prose }
}

/** Every page that a user reads. */
export const PAGES = [
  ...namesIn('.'),
  ...['docs', 'docs/guides', 'docs/reference'].flatMap(namesIn),
  ...namesIn('examples').map((folder) => join(folder, 'README.md')),
]
  .filter((name) => name.endsWith('.md') && existsSync(join(ROOT, name)))
  .map(readPage)
