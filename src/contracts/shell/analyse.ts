import { posix } from 'node:path'
import {
  type AndOr,
  type Command,
  forEachChild,
  type Pipeline,
  parse,
  type Redirect,
  type SyntaxNode,
} from 'unbash'
import { InterlockError } from '../../base/errors.js'
import { FILE_COMMANDS } from './file-commands.js'
import { Footprint, type Machine } from './footprint.js'
import { git } from './git.js'
import { Invocation, type Shell } from './invocation.js'
import { NETWORK_COMMANDS } from './network-commands.js'
import { giveUp, NotUnderstood } from './options.js'
import { SEARCH_COMMANDS } from './search-commands.js'
import { absolute, expandWord, isOpaque, MAX_EXPANSIONS, OPAQUE } from './words.js'
import { isHarmlessVariable, WRAPPERS } from './wrappers.js'

const MAX_LINE_CHARS = 200_000
const MAX_COMMANDS = 500
const MAX_DEPTH = 100
const MAX_FOLDERS = 16
const MAX_MENTIONS = 5000
const MAX_SHOWN_CHARS = 500

const COMMANDS = new Map(
  Object.entries({ ...FILE_COMMANDS, ...SEARCH_COMMANDS, ...NETWORK_COMMANDS, ...WRAPPERS, git }),
)
const SYSTEM_PROGRAM = /^(?:\/usr)?\/bin\/(?=[^/]+$)/
const INTERLOCK = /(?:^|\/)(?:agent-)?interlock(?:\.cmd|\.ps1|@[^/]*)?$/i
const SECRET_VARIABLE = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|DATABASE_URL/i
/** Bash runs commands that it finds in the values these work on, or they redefine what a name means. */
const EVALUATING = /^(?:Arithmetic(?:Expansion|Command|For)|TestCommand|Function|Coproc|Select|ExtendedGlob)$/

const refuse = (reason: string) => new InterlockError('invalid', reason)

/** What a Bash command line touches. Throws for one that cannot be parsed, or is past a limit. */
export function analyse(line: string, cwd: string, machine: Machine): Footprint {
  if (line.length > MAX_LINE_CHARS || isOpaque(line)) throw refuse('The command is too long, or holds a NUL.')
  const analysis = new Analysis(line, machine)
  analysis.runScript(line, cwd)
  return analysis.footprint
}

class Analysis implements Shell {
  readonly footprint = new Footprint()
  /** Where the next command may run. A `cd` can fail or be skipped, so there may be several folders. */
  #here: string[] = []
  /** Every folder that this shell may have entered. */
  #visited = new Set<string>()
  #source = ''
  #commandText = ''
  #commandCount = 0
  #depth = 0

  constructor(
    private readonly line: string,
    private readonly machine: Machine,
  ) {}

  runScript(text: string, cwd: string): void {
    const source = this.#source
    this.#source = text
    this.#inSubshell([cwd], () => this.#visit(parse(text)))
    this.#source = source
  }

  run(words: readonly string[], cwd: string): void {
    const [program, ...args] = words
    if (program === undefined) return
    if (++this.#commandCount > MAX_COMMANDS) throw refuse(`The line has over ${MAX_COMMANDS} commands.`)
    const describe = COMMANDS.get(program.replace(SYSTEM_PROGRAM, '')) ?? giveUp
    this.#attempt(words, cwd, (command) => describe(command.with(args)))
  }

  #attempt(words: readonly string[], cwd: string, describe: (command: Invocation) => void): void {
    try {
      describe(new Invocation([], cwd, this.machine, this.footprint, this))
    } catch (error) {
      if (!(error instanceof NotUnderstood)) throw error
      this.#unknown(words, cwd)
    }
  }

  #unknown(words: readonly string[], cwd: string): void {
    const { footprint } = this
    const shown = words.map((word) => (/\s/.test(word) ? JSON.stringify(word) : word)).join(' ')
    footprint.unknown.add(shown.replaceAll(OPAQUE, '…').slice(0, MAX_SHOWN_CHARS))
    footprint.folders.add(cwd)
    // Its input or its unknown words may come from anywhere in the line.
    const around = words.length === 1 || words.some(isOpaque) ? this.line : this.#commandText
    const pieces = `${words.join(' ')} ${around}`.match(/[\p{L}\p{N}_~./-]+/gu) ?? []
    for (const piece of [...words.filter((word) => /^[^\0\n]{1,255}$/.test(word)), ...pieces]) {
      if (INTERLOCK.test(piece) && !this.machine.isFolder(absolute(piece, cwd)))
        footprint.runsInterlock = true
      footprint.mentions.add(absolute(piece.replace(/^~(?=\/)/, this.machine.home), cwd))
      // A path may be attached to an option.
      if (/^-\w./.test(piece)) footprint.mentions.add(absolute(piece.slice(2), cwd))
    }
    if (INTERLOCK.test(words[0] ?? '') || /\binterlock [a-z]/i.test(shown)) footprint.runsInterlock = true
    if (footprint.mentions.size > MAX_MENTIONS) throw refuse('The command has too many words to check.')
  }

  #inSubshell(folders: string[], work: () => void): void {
    const [here, visited] = [this.#here, this.#visited]
    this.#here = folders
    this.#visited = new Set(folders)
    work()
    this.#here = here
    this.#visited = visited
  }

  #visit(node: SyntaxNode): void {
    if (++this.#depth > MAX_DEPTH) throw refuse('The command is nested too deeply.')
    this.#describe(node)
    this.#depth--
  }

  #visitChildren(node: SyntaxNode): void {
    forEachChild(node, (child) => {
      this.#visit(child)
      if (child.type === 'Command' || child.type === 'AndOr') this.#here = [...this.#visited]
    })
  }

  #unknownSyntax(name: string): void {
    for (const cwd of this.#here) this.#unknown([`(${name})`], cwd)
  }

  #describe(node: SyntaxNode): void {
    if (EVALUATING.test(node.type)) this.#unknownSyntax(node.type)
    // "{PATH}>file" sets a variable, and an array's subscripts are arithmetic.
    if ('descriptor' in node && node.descriptor?.type === 'FileDescriptorVariable')
      this.#unknownSyntax('{name}>')
    if (node.type === 'ArrayValue' && node.elements.some(({ text }) => text.startsWith('[')))
      this.#unknownSyntax(node.type)
    const visitedBefore = this.#visited.size
    switch (node.type) {
      case 'Script':
      case 'Subshell': {
        const error = node.type === 'Script' && node.errors?.[0]
        if (error) throw refuse(`The command could not be parsed as Bash: ${error.message}.`)
        this.#inSubshell(this.#here, () => this.#visitChildren(node))
        return
      }
      case 'AndOr':
        this.#chain(node)
        return
      case 'Pipeline':
        if (this.#pipesTrackedFiles(node)) return
        break
      case 'Command':
        this.#command(node)
        return
      case 'Redirect':
        this.#redirect(node)
        break
      case 'SimpleExpansion':
      case 'ParameterExpansion':
        if (SECRET_VARIABLE.test(node.text)) this.footprint.readsEnvironment = true
        if (!/^\$(?:\w+|\W|\{\w+\})$/.test(node.text)) this.#unknownSyntax(node.type)
        break
      case 'CommandExpansion':
      case 'ProcessSubstitution':
        if (!node.script) this.#unknownSyntax(node.type)
        break
      case 'Assignment':
        if (!isHarmlessVariable(node.name) || node.index) this.#unknownSyntax(`${node.name}=`)
        break
      case 'For':
        if (!isHarmlessVariable(node.name.value)) this.#unknownSyntax(`${node.name.value}=`)
    }
    this.#visitChildren(node)
    // Each round may start in a new folder.
    if ((node.type === 'For' || node.type === 'While') && this.#visited.size > visitedBefore)
      this.#unknownSyntax('cd in a loop')
  }

  /** After `cd x &&` the folder is certain, unless an earlier `||` may have skipped the `cd`. */
  #chain({ commands, operators }: AndOr): void {
    for (const [index, command] of commands.entries()) {
      this.#visit(command)
      if (operators[index] === '||' || operators[index - 1] === '||') this.#here = [...this.#visited]
    }
  }

  /** In `git ls-files | xargs …` the arguments can be known, as a glob's are, unless the line changes them first. */
  #pipesTrackedFiles({ commands: [first, second, ...rest] }: Pipeline): boolean {
    const plainWords = (node: SyntaxNode | undefined) => {
      const text = node ? this.#source.slice(node.pos, node.end) : ''
      return /^[\w./ -]+$/.test(text) ? text.split(/ +/) : []
    }
    const [program, action, ...patterns] = plainWords(first)
    const [xargs, ...command] = plainWords(second)
    const [cwd, ...elsewhere] = this.#here
    const { writes, folders } = this.footprint
    if (`${program} ${action} ${xargs}` !== 'git ls-files xargs' || cwd === undefined) return false
    const hasOptions = [...patterns, command[0] ?? '-'].some((word) => word.startsWith('-'))
    if (hasOptions || elsewhere.length + writes.size + folders.size > 0) return false
    const names = this.machine.trackedFiles(cwd, patterns)
    if (names.length === 0 || names.length > MAX_EXPANSIONS || names.some((name) => /[\s'"\\]/.test(name)))
      return false
    this.run([...command, ...names], cwd)
    for (const node of rest) {
      this.#visit(node)
      this.#here = [...this.#visited]
    }
    return true
  }

  #command(node: Command): void {
    this.#visitChildren(node)
    const bodies = node.redirects.map((each) => (each.type === 'HereDoc' ? each.body.text : ''))
    this.#commandText = [this.#source.slice(node.pos, node.end), ...bodies].join('\n')
    const entered: string[] = []
    for (const cwd of this.#here) {
      const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((word) =>
        word.type === 'Word' ? expandWord(word, { cwd, machine: this.machine }) : word.text,
      )
      const [program, folder = this.machine.home, ...rest] = words
      if (program === 'cd' && rest.length === 0 && !/^[-+]|\0/.test(folder))
        entered.push(posix.normalize(absolute(folder, cwd)))
      else this.run(words, cwd)
    }
    for (const folder of entered) this.#visited.add(folder)
    if (this.#visited.size > MAX_FOLDERS) throw refuse('The command changes folder too often.')
    if (entered.length > 0) this.#here = [...new Set(entered)]
  }

  #redirect({ operator, target }: Redirect): void {
    for (const cwd of this.#here) {
      const words = target ? expandWord(target, { cwd, machine: this.machine }) : [OPAQUE]
      if (operator.endsWith('&') && /^(?:\d+-?|-)$/.test(words.join(' '))) continue
      this.#attempt([operator, ...words], cwd, (command) => {
        if (operator.includes('<')) command.touch('reads', words)
        if (operator.includes('>')) command.touch('writes', words)
      })
    }
  }
}
