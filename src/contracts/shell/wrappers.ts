import { type Describe, each, type Invocation } from './invocation.js'
import { giveUp, optionsOf } from './options.js'
import { isOpaque, OPAQUE } from './words.js'

/** Any other variable may change what a known command does, as PATH, GIT_SSH and https_proxy do. */
const HARMLESS_VARIABLE =
  /^(?:CI|NODE_ENV|DEBUG|TZ|LANG|LC_ALL|NO_COLOR|FORCE_COLOR|PORT|LOG_LEVEL|[a-z]{1,3}|file|name)$/
const PACKAGE = /^(?:@[\w.-]+\/)?\w[\w.-]*(?:@[\w.^~-]+)?$/

export const isHarmlessVariable = (name: string) => HARMLESS_VARIABLE.test(name)

const leading = (short: string, long = '') => optionsOf(short, long, { stopAtOperand: true })

const wrapper =
  (short: string, ownOperands = 0): Describe =>
  ({ args, shell, cwd }) =>
    shell.run(leading(short)(args).operands.slice(ownOperands), cwd)

function setsOnlyHarmless(words: readonly string[]): void {
  if (!words.every((word) => isHarmlessVariable(word.split('=', 1)[0] as string))) giveUp()
}

function env({ args, shell, cwd, footprint }: Invocation): void {
  const { operands } = leading('iu:')(args)
  const start = operands.findIndex((word) => !word.includes('='))
  if (start < 0) footprint.readsEnvironment = true
  else shell.run(operands.slice(start), cwd)
  setsOnlyHarmless(operands.slice(0, Math.max(start, 0)))
}

function packageManager(command: Invocation): void {
  const [action = '', ...rest] = command.args
  if (/^(?:-v|--version)$/.test(action)) return
  const names = rest.filter((word) => !/^--(?:json|all|depth=\d+)$/.test(word))
  if (!names.every((word) => PACKAGE.test(word))) giveUp()
  if (/^(?:ls|list|why|explain)$/.test(action)) command.touch('lists', ['.'])
  else if (/^(?:view|info|outdated)$/.test(action)) command.footprint.fetches = true
  else giveUp()
}

/** Commands that run other commands, now or later. */
export const WRAPPERS: Record<string, Describe> = {
  env,
  export: ({ args }) => (args.length > 0 ? setsOnlyHarmless(args) : giveUp()),
  ...each('nohup exec time', wrapper('')),
  nice: wrapper('n:'),
  timeout: wrapper('k:s:', 1),
  command: (command) => command.args[0] === '-v' || wrapper('')(command),
  ...each('sudo doas', (command) => {
    wrapper('EHnu:')(command)
    giveUp()
  }),
  xargs({ args, shell, cwd }) {
    const { operands, values } = leading('0rtn:I:L:P:')(args)
    const [mark] = values('I')
    const words = operands.map((word) => (mark ? word.replaceAll(mark, OPAQUE) : word))
    if (words.length > 0) shell.run([...words, OPAQUE], cwd)
  },
  ...each('sh bash zsh dash', ({ args, shell, cwd }) => {
    const { operands, has } = leading('celux')(args)
    const [script = OPAQUE] = operands
    if (!has('c') || isOpaque(script)) giveUp()
    shell.runScript(script, cwd)
  }),
  eval({ args, shell, cwd }) {
    if (!args.some(isOpaque)) shell.runScript(args.join(' '), cwd)
    giveUp()
  },
  ...each('crontab at launchctl systemctl schtasks', ({ args, footprint }) => {
    if (/^(?:-l|list|status)$/.test(args[0] ?? '')) return
    footprint.persists = true
    giveUp()
  }),
  ...each('npm pnpm yarn', packageManager),
  ...each(
    'node python python3 cargo rustc make',
    ({ args }) => /^(?:--version|-V)$/.test(args.join(' ')) || giveUp(),
  ),
}
