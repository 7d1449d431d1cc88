import { type Describe, each, type Invocation } from './invocation.js'
import { optionsOf } from './options.js'
import { describeProgram } from './programs.js'
import { isOpaque, OPAQUE } from './words.js'

/** Any other variable may change what a known command does, as PATH, GIT_SSH and https_proxy do. */
const HARMLESS_VARIABLE =
  /^(?:CI|NODE_ENV|DEBUG|TZ|LANG|LC_ALL|NO_COLOR|FORCE_COLOR|PORT|LOG_LEVEL|[a-z]{1,3}|file|name)$/

export const isHarmlessVariable = (name: string) => HARMLESS_VARIABLE.test(name)

const leading = (short: string, long = '') => optionsOf(short, long, { stopAtOperand: true })

const wrapper =
  (short: string, ownOperands = 0): Describe =>
  (command) =>
    command.shell.run(leading(short)(command).operands.slice(ownOperands), command.cwd)

function sets(command: Invocation, words: readonly string[]): void {
  if (!words.every((word) => isHarmlessVariable(word.split('=', 1)[0] as string))) command.isUnknown()
}

function env(command: Invocation): void {
  const { operands } = leading('iu:')(command)
  const start = operands.findIndex((word) => !word.includes('='))
  if (start < 0) command.footprint.readsEnvironment = true
  else command.shell.run(operands.slice(start), command.cwd)
  sets(command, operands.slice(0, Math.max(start, 0)))
}

/** Commands that run other commands. */
export const WRAPPERS: Record<string, Describe> = {
  env,
  export(command) {
    command.footprint.readsEnvironment ||= /^(?:-p)?$/.test(command.args.join(' '))
    sets(command, command.args)
  },
  ...each('nohup exec time setsid', wrapper('')),
  nice: wrapper('n:'),
  timeout: wrapper('k:s:', 1),
  command: (command) => command.args[0] === '-v' || wrapper('')(command),
  ...each('sudo doas', (command) => {
    wrapper('EHnu:')(command)
    command.isUnknown()
    command.footprint.needsHost = true
  }),
  xargs(command) {
    const { operands, values } = leading('0rtn:I:L:P:')(command)
    const [mark] = values('I')
    const words = operands.map((word) => (mark ? word.replaceAll(mark, OPAQUE) : word))
    if (words.length > 0) command.shell.run([...words, OPAQUE], command.cwd)
  },
  ...each('sh bash zsh dash', (command) => {
    const { operands, has, values } = leading('celuxo:')(command)
    const [script = OPAQUE] = operands
    // Other settings change how the script is read.
    if (values('o').some((setting) => setting !== 'pipefail')) command.isUnknown()
    if (has('c') && !isOpaque(script)) command.shell.runScript(script, command.cwd)
    else describeProgram(command)
  }),
  eval(command) {
    if (!command.args.some(isOpaque)) command.shell.runScript(command.args.join(' '), command.cwd)
    command.isUnknown()
  },
}
