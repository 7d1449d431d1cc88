import { posix } from 'node:path'
import { hostOfUrl, parseUrl } from '../urls.js'
import type { Footprint, Machine } from './footprint.js'
import { asTyped, nameOf } from './names.js'
import { absolute, isOpaque } from './words.js'

const STREAMS = /^(?:-?|\/dev\/(?:null|zero|u?random|tty|std(?:in|out|err)|fd\/\d))$/
/** Bash and gawk open connections for some of these, and the rest name the hook's own process when resolved here. */
const NOT_FILES = /^\/(?:dev|proc|inet[46]?)\//
const LOOPBACK = /^(?:(?:[\w-]+\.)*localhost|127\.[\d.]+|0\.0\.0\.0|\[::1?\])$/

export const isLoopback = (url: string) => LOOPBACK.test(hostOfUrl(parseUrl(url) ?? ''))

export interface Shell {
  readonly machine: Machine
  readonly footprint: Footprint
  /** Inside a sandbox, what is not foreseen is still judged when it crosses the edge. */
  readonly isContained: boolean
  /** Whether the command at hand reads from a pipe. */
  readonly isPiped: boolean
  run(words: readonly string[], cwd: string): void
  runScript(text: string, cwd: string): void
  /** The footprint of a script, which is not added to this one. */
  apart(text: string, cwd: string, where?: { machine: Machine; isContained: boolean }): Footprint
  unknown(command: Invocation): void
}

/** Adds what a command does to its footprint. */
export type Describe = (command: Invocation) => void

/** One command with its arguments, as its description sees it. */
export class Invocation {
  readonly machine: Machine
  readonly footprint: Footprint

  constructor(
    /** The whole command. `args` are those that are left to describe. */
    readonly words: readonly string[],
    readonly args: readonly string[],
    readonly cwd: string,
    readonly shell: Shell,
  ) {
    this.machine = shell.machine
    this.footprint = shell.footprint
  }

  get shown(): string {
    return nameOf(this.words.map((word) => (/\s/.test(word) ? `"${word}"` : word)).join(' '))
  }

  with(args: readonly string[], cwd = this.cwd): Invocation {
    return new Invocation(this.words, args, cwd, this.shell)
  }

  /** Says that the command may do more than is described. */
  isUnknown(): void {
    this.shell.unknown(this)
  }

  note(kind: 'acts' | 'escapes' | 'destroys' | 'reveals'): void {
    if (kind === 'escapes') this.isUnknown()
    this.footprint[kind].add(asTyped(this.shown))
  }

  /** The paths that the words name, as far as they are known. */
  pathsOf(words: readonly string[]): string[] {
    const paths = words.filter((word) => !STREAMS.test(word)).map((word) => absolute(word, this.cwd))
    const known = paths.filter((path) => !isOpaque(path) && !NOT_FILES.test(posix.normalize(path)))
    if (known.length < paths.length) this.isUnknown()
    return known
  }

  touch(
    how: 'reads' | 'lists' | 'writes' | 'deletes' | 'takesWhole' | 'makes',
    words: readonly string[],
  ): void {
    for (const path of this.pathsOf(words)) this.footprint[how].add(path)
    // A glob later in the line would hand such a file to a command as an option.
    if (how === 'writes' && words.some((word) => /(?:^|\/)-./.test(word))) this.isUnknown()
  }

  /** It can show or send any file in those that are folders. */
  readsThrough(words: readonly string[]): void {
    for (const folder of this.pathsOf(words))
      this.footprint.searches.push({ folder, names: [], skipsIgnored: false })
  }

  /** It throws away what these paths hold. Inside a sandbox, a snapshot keeps that. */
  discards(words: readonly string[], kinds: 'changed' | 'untracked' | 'all'): void {
    if (this.shell.isContained) return
    if (words.some(isOpaque) || this.machine.holdsUnsavedWork(this.cwd, this.pathsOf(words), kinds))
      this.note('destroys')
  }

  contact(urls: readonly string[], uploads = false): void {
    const known = urls.filter((url) => !isOpaque(url))
    if (known.length === 0 || known.length < urls.length) this.isUnknown()
    // The server may be one that the conversation started, and only the edge can tell.
    const crossing = known.filter((url) => !(this.shell.isContained && isLoopback(url)))
    for (const url of crossing) this.footprint.urls.add(url)
    this.footprint.fetches = true
    this.footprint.uploads ||= uploads && crossing.length > 0
  }
}

/** One entry of a table for each of the names, which have spaces between. */
export function each(names: string, describe: Describe): Record<string, Describe> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, describe]))
}
