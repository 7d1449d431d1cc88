import { posix } from 'node:path'
import {
  type AndOr,
  type Command,
  type For,
  forEachChild,
  parse,
  type Redirect,
  type SyntaxNode,
} from 'unbash'
import { FILE_COMMANDS } from './file-commands.js'
import { Footprint, type Machine } from './footprint.js'
import { git } from './git.js'
import { HOST_COMMANDS } from './host-commands.js'
import { Invocation, type Shell } from './invocation.js'
import { NETWORK_COMMANDS } from './network-commands.js'
import { describeProgram } from './programs.js'
import { SEARCH_COMMANDS } from './search-commands.js'
import { absolute, expandWord, isOpaque, OPAQUE, type Place } from './words.js'
import { isHarmlessVariable, WRAPPERS } from './wrappers.js'

const MAX_LINE_CHARS = 1_000_000
const MAX_COMMANDS = 1000
const MAX_DEPTH = 100
const MAX_SCRIPT_DEPTH = 4
const MAX_FOLDERS = 16
const MAX_ROUNDS = 16
const MAX_MENTIONS = 5000

const COMMANDS = new Map(
  Object.entries({
    ...FILE_COMMANDS,
    ...SEARCH_COMMANDS,
    ...NETWORK_COMMANDS,
    ...HOST_COMMANDS,
    ...WRAPPERS,
    git,
  }),
)
const SYSTEM_PROGRAM = /^(?:\/usr)?\/bin\/(?=[^/]+$)/
const INTERLOCK = /(?:^|\/)(?:agent-)?interlock(?:\.cmd|\.ps1|@[^/]*)?$/i
const SECRET_VARIABLE = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|DATABASE_URL/i
/** Bash runs commands that it finds in the values these work on, or they redefine what a name means. */
const EVALUATING = /^(?:Arithmetic(?:Expansion|Command|For)|TestCommand|Function|Coproc|Select|ExtendedGlob)$/
/** Zsh overwrites the file after this, where Bash writes to one named `!`. */
const ZSH_CLOBBER = /(?<=>&?)!/g
/** Every shell reads such a line alike, unless it begins with one of PowerShell's own commands. */
const PLAIN_LINE =
  /^(?!\w+-\w|(?:del|erase|rd|ri|mi|move|ren|rni|sc|ac|clc|ni|si|cpi?|copy|cmd|pwsh|powershell)\b)[\w ./-]*$/i

class Unreadable extends Error {}

export interface Setting {
  isContained?: boolean
  /** Whether the shell is not of Bash's family, as PowerShell is not. */
  isForeign?: boolean
}

/** What a command line is foreseen to touch. A line that cannot be read as Bash is one unknown command. */
export function analyse(line: string, cwd: string, machine: Machine, setting: Setting = {}): Footprint {
  const analysis = new Analysis(line, machine, setting.isContained ?? false, { commands: 0 }, 0)
  if (setting.isForeign && !PLAIN_LINE.test(line)) analysis.giveUp(cwd)
  else analysis.read(cwd)
  return analysis.footprint
}

/** What one program does with exactly these arguments, when no sandbox is around it. */
export function analyseWords(words: readonly string[], cwd: string, machine: Machine): Footprint {
  const analysis = new Analysis(words.join(' '), machine, false, { commands: 0 }, 0)
  analysis.run(words, cwd)
  return analysis.footprint
}

class Analysis implements Shell {
  readonly footprint = new Footprint()
  isPiped = false
  /** Where the next command may run. A `cd` can fail or be skipped, so there may be several folders. */
  #here: string[] = []
  /** Every folder that this shell may have entered. */
  #visited = new Set<string>()
  /** An assignment may be skipped too, so these are a guess, which is made only inside a sandbox. */
  readonly #variables: Map<string, string> | undefined
  #source = ''
  #commandText = ''
  #depth = 0

  constructor(
    private readonly line: string,
    readonly machine: Machine,
    readonly isContained: boolean,
    private readonly used: { commands: number },
    private readonly scriptDepth: number,
  ) {
    this.#variables = isContained ? new Map([['TMPDIR', '/tmp']]) : undefined
  }

  read(cwd: string): void {
    try {
      if (this.line.length > MAX_LINE_CHARS || isOpaque(this.line) || this.scriptDepth > MAX_SCRIPT_DEPTH)
        throw new Unreadable()
      this.runScript(this.line, cwd)
      if (this.footprint.isUnreadable) this.runScript(this.line.replace(ZSH_CLOBBER, ' '), cwd)
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      this.giveUp(cwd)
    }
  }

  giveUp(cwd: string): void {
    this.footprint.isUnreadable = true
    this.footprint.folders.add(cwd)
    this.#commandText = this.line.slice(0, MAX_LINE_CHARS).replaceAll('\\', '/')
    this.#noteUnknown('(not Bash)', this.#commandText, cwd)
  }

  runScript(text: string, cwd: string): void {
    const source = this.#source
    this.#source = text
    this.#inSubshell([cwd], () => this.#visit(parse(text)))
    this.#source = source
  }

  apart(text: string, cwd: string, { machine, isContained }: Pick<Shell, 'machine' | 'isContained'> = this) {
    const analysis = new Analysis(text, machine, isContained, this.used, this.scriptDepth + 1)
    analysis.read(cwd)
    return analysis.footprint
  }

  run(words: readonly string[], cwd: string): void {
    const [program, ...args] = words
    if (program === undefined) return
    if (++this.used.commands > MAX_COMMANDS) throw new Unreadable()
    // The sandbox has a command of this name, which can only ask.
    if (INTERLOCK.test(program) && !(this.isContained && args[0] === 'reveal'))
      this.footprint.runsInterlock = true
    const describe = COMMANDS.get(program.replace(SYSTEM_PROGRAM, '')) ?? describeProgram
    describe(new Invocation(words, args, cwd, this))
  }

  unknown({ words, shown, cwd }: Invocation): void {
    // Its input or its unknown words may come from anywhere in the line.
    const around = words.length === 1 || words.some(isOpaque) ? this.line : this.#commandText
    this.#noteUnknown(shown, `${words.join(' ')} ${around}`, cwd, words)
  }

  #noteUnknown(shown: string, text: string, cwd: string, words: readonly string[] = []): void {
    const { footprint, machine } = this
    footprint.unknown.add(shown)
    // The sandbox keeps a program from Interlock and from secrets, whatever it names.
    if (this.isContained) return
    footprint.folders.add(cwd)
    const pieces = text.match(/(?:\b[A-Z]:(?=\/))?[\p{L}\p{N}_~./-]+/gu) ?? []
    for (const piece of [...words.filter((word) => /^[^\0\n]{1,255}$/.test(word)), ...pieces]) {
      if (INTERLOCK.test(piece) && !machine.isFolder(absolute(piece, cwd))) footprint.runsInterlock = true
      if (footprint.mentions.size > MAX_MENTIONS) footprint.isUnreadable = true
      else footprint.mentions.add(absolute(piece.replace(/^~(?=\/)/, machine.home), cwd))
      // A path may be attached to an option.
      if (/^-\w./.test(piece) && !footprint.isUnreadable)
        footprint.mentions.add(absolute(piece.slice(2), cwd))
    }
    if (/\binterlock [a-z]/i.test(shown)) footprint.runsInterlock = true
  }

  #placeAt(cwd: string): Place {
    return { cwd, machine: this.machine, variables: this.#variables }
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
    if (++this.#depth > MAX_DEPTH) throw new Unreadable()
    this.#describe(node)
    this.#depth--
  }

  #visitChildren(node: SyntaxNode): void {
    const wasPiped = this.isPiped
    forEachChild(node, (child) => {
      this.#visit(child)
      if (child.type === 'Command' || child.type === 'AndOr') this.#here = [...this.#visited]
      if (node.type === 'Pipeline' && child.type === 'Command') this.isPiped = true
    })
    this.isPiped = wasPiped
  }

  #unknownSyntax(name: string): void {
    for (const cwd of this.#here) this.#noteUnknown(`(${name})`, this.line, cwd)
  }

  #describe(node: SyntaxNode): void {
    if (EVALUATING.test(node.type)) this.#unknownSyntax(node.type)
    // "{PATH}>file" sets a variable, and an array's subscripts are arithmetic.
    if (
      node.type === 'ArrayValue' ||
      ('descriptor' in node && node.descriptor?.type === 'FileDescriptorVariable')
    )
      this.#unknownSyntax(node.type)
    const visitedBefore = this.#visited.size
    switch (node.type) {
      case 'Script':
      case 'Subshell':
        if (node.type === 'Script' && node.errors?.length) throw new Unreadable()
        this.#inSubshell(this.#here, () => this.#visitChildren(node))
        return
      case 'AndOr':
        this.#chain(node)
        return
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
        this.#eachRound(node)
    }
    this.#visitChildren(node)
    // Each round may start in a new folder.
    if ((node.type === 'For' || node.type === 'While') && this.#visited.size > visitedBefore)
      this.#unknownSyntax('cd in a loop')
  }

  /** Leaves the variable at its last value, for the visit that every node gets. */
  #eachRound({ name, wordlist = [], body }: For): void {
    if (!this.#variables) return
    const values = wordlist.flatMap((word) => expandWord(word, this.#placeAt(this.#here[0] as string)))
    const rounds = values.length <= MAX_ROUNDS ? values : [OPAQUE]
    for (const [index, value] of rounds.entries()) {
      this.#variables.set(name.value, value)
      if (index < rounds.length - 1) this.#inSubshell(this.#here, () => this.#visit(body))
    }
  }

  /** After `cd x &&` the folder is certain, unless an earlier `||` may have skipped the `cd`. */
  #chain({ commands, operators }: AndOr): void {
    for (const [index, command] of commands.entries()) {
      this.#visit(command)
      if (operators[index] === '||' || operators[index - 1] === '||') this.#here = [...this.#visited]
    }
  }

  #command(node: Command): void {
    this.#visitChildren(node)
    const bodies = node.redirects.map((each) => (each.type === 'HereDoc' ? each.body.text : ''))
    this.#commandText = [this.#source.slice(node.pos, node.end), ...bodies].join('\n')
    const entered: string[] = []
    for (const cwd of this.#here) {
      const place = this.#placeAt(cwd)
      for (const each of node.name ? node.args : node.prefix) {
        if (each.type !== 'Assignment' || each.value.type !== 'Word') continue
        this.#variables?.set(each.name, expandWord(each.value, place)[0] ?? '')
      }
      const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((word) =>
        word.type === 'Word' ? expandWord(word, place) : word.text,
      )
      const [program, folder = this.machine.home, ...rest] = words
      if (program === 'cd' && rest.length === 0 && !/^[-+]|\0/.test(folder))
        entered.push(posix.normalize(absolute(folder, cwd)))
      else this.run(words, cwd)
    }
    // Inside a sandbox a wrong guess does no harm, so a `cd` is taken to work.
    if (this.isContained && entered.length > 0) this.#visited.clear()
    for (const folder of entered) this.#visited.add(folder)
    if (this.#visited.size > MAX_FOLDERS) throw new Unreadable()
    if (entered.length > 0) this.#here = [...new Set(entered)]
  }

  #redirect({ operator, target }: Redirect): void {
    if (target?.text.startsWith('!')) this.footprint.isUnreadable = true
    for (const cwd of this.#here) {
      const words = target ? expandWord(target, this.#placeAt(cwd)) : [OPAQUE]
      if (operator.endsWith('&') && /^(?:\d+-?|-)$/.test(words.join(' '))) continue
      const command = new Invocation([operator, ...words], [], cwd, this)
      if (operator.includes('<')) command.touch('reads', words)
      if (operator.includes('>')) command.touch('writes', words)
    }
  }
}
