import { posix } from 'node:path'
import type { Footprint, Machine } from './footprint.js'
import { giveUp } from './options.js'
import { absolute, isOpaque, type Place } from './words.js'

const STREAMS = /^(?:-?|\/dev\/(?:null|zero|u?random|tty|std(?:in|out|err)|fd\/\d))$/
/** Bash and gawk open connections for some of these, and the rest name the hook's own process when resolved here. */
const NOT_FILES = /^\/(?:dev|proc|inet[46]?)\//

export interface Shell {
  run(words: readonly string[], cwd: string): void
  runScript(text: string, cwd: string): void
}

/** Adds what a command does to its footprint, or gives up. */
export type Describe = (command: Invocation) => void

/** One command with its arguments, as its description sees it. */
export class Invocation implements Place {
  constructor(
    readonly args: readonly string[],
    readonly cwd: string,
    readonly machine: Machine,
    readonly footprint: Footprint,
    readonly shell: Shell,
  ) {}

  with(args: readonly string[], cwd = this.cwd): Invocation {
    return new Invocation(args, cwd, this.machine, this.footprint, this.shell)
  }

  pathOf(word: string): string {
    const path = absolute(word, this.cwd)
    return isOpaque(path) || NOT_FILES.test(posix.normalize(path)) ? giveUp() : path
  }

  touch(how: 'reads' | 'lists' | 'writes' | 'deletes' | 'takesWhole', words: readonly string[]): void {
    for (const word of words) if (!STREAMS.test(word)) this.footprint[how].add(this.pathOf(word))
    // A glob later in the line would hand such a file to a command as an option.
    if (how === 'writes' && words.some((word) => /(?:^|\/)-./.test(word))) giveUp()
  }

  /** It can show or send any file in those that are folders. */
  readsThrough(words: readonly string[]): void {
    for (const word of words)
      this.footprint.searches.push({ folder: this.pathOf(word), names: [], skipsIgnored: false })
  }

  contact(urls: readonly string[]): void {
    if (urls.length === 0 || urls.some(isOpaque)) giveUp()
    for (const url of urls) this.footprint.urls.add(url)
    this.footprint.fetches = true
  }
}

/** One entry of a table for each of the names, which have spaces between. */
export function each(names: string, describe: Describe): Record<string, Describe> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, describe]))
}
