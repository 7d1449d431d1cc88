import { docker } from './docker.js'
import type { Footprint, Machine } from './footprint.js'
import { gh } from './gh.js'
import { type Describe, each, type Invocation } from './invocation.js'
import { operandsOf, optionsOf } from './options.js'
import { isOpaque } from './words.js'

const TMUX_READS =
  /^(?:ls|list-(?:sessions|windows|panes|clients)|ls[wp]|has(?:-session)?|capture-pane|capturep|display(?:-message)?|show-options)$/
const TMUX_ARRANGES =
  /^(?:(?:kill|select|rename|resize)-(?:session|window|pane)|clear-history|send(?:-keys)?)$/
/** Any other format can put a command together, or show a variable of the environment. */
const TMUX_PLAIN_FORMAT =
  /#\{(?:(?:session|window|pane|client|cursor|history)_[a-z_]+|pid|version|host)\}|#[DFHIPSTWh]\b/g
const tmuxKeys = optionsOf('t:')

/** Whatever tmux starts or types runs outside any sandbox, and `#(…)` in any of its formats starts a command. */
function tmux(command: Invocation): void {
  const [action = '', ...rest] = command.args.slice(command.args[0] === '-L' ? 2 : 0)
  command.footprint.fetches = true
  const isPlain = !rest.some((word) => /#|;$/.test(word.replace(TMUX_PLAIN_FORMAT, '')))
  // A pane may be any of the person's, and show anything.
  if (action.startsWith('capture')) command.footprint.services.add('the text of your tmux panes')
  if (isPlain && (action === '-V' || (TMUX_READS.test(action) && !rest.some((word) => /^-\w*I/.test(word)))))
    return
  const onlyInterrupts = () =>
    tmuxKeys(command.with(rest)).operands.every((key) => /^(?:C-c|Escape)$/.test(key))
  if (isPlain && TMUX_ARRANGES.test(action) && (!action.startsWith('send') || onlyInterrupts())) {
    command.footprint.services.add('service tmux')
    return
  }
  command.note('escapes')
  command.footprint.startsAgent = true
}

const kubectlOptions = optionsOf(
  'AwfhLpc:l:n:o:',
  `all-namespaces watch follow previous no-headers show-labels timestamps client short all-containers containers help
  namespace= context= selector= field-selector= container= output= tail= since= sort-by= timeout= request-timeout= for=`,
)
const KUBECTL_READS =
  /^(?:(?:get|describe|logs|top|explain|version|events|wait|api-resources|cluster-info)(?: |$)|config (?:current-context|get-contexts)|rollout (?:status|history)|auth can-i)/

const isLocalPath = (word: string) => !word.includes('://')

function kubectl(command: Invocation): void {
  const { operands, values, has, hasStrange } = kubectlOptions(command)
  const action = operands.slice(0, 2).join(' ')
  command.footprint.fetches = true
  // Other options can name a file here, another server, or a program that gives credentials.
  const namesFile =
    values('o', 'output').some((format) => /file/.test(format)) || (has('f') && operands[0] !== 'logs')
  const files = command.args.flatMap((word, at) =>
    /^(?:-f|--filename|--from-(?:env-)?file)$/.test(command.args[at - 1] ?? '')
      ? word.replace(/^[\w.-]+=/, '')
      : (/^--(?:filename|from-(?:env-)?file)=(?:[\w.-]+=)?(.*)/s.exec(word)?.[1] ?? []),
  )
  if (operands[0] !== 'logs') command.touch('reads', files.filter(isLocalPath))
  if (!KUBECTL_READS.test(action) || hasStrange || namesFile || action === 'cluster-info dump')
    command.note('escapes')
  else if (operands.some((word) => /(?:^|,)secrets?\b/i.test(word)) && has('o', 'output'))
    command.note('reveals')
}

/** The clouds' own tools, which keep their credentials outside. */
function cloud(command: Invocation): void {
  const { args, words, footprint } = command
  const verbs = operandsOf(
    args.slice(
      0,
      Math.max(
        args.findIndex((word) => word.startsWith('-')),
        0,
      ) || args.length,
    ),
  )
  const lists = /^(?:ls|list|show|describe|get-caller-identity|(?:list|describe)-[\w-]+)$/.test(
    verbs.at(-1) ?? '',
  )
  const changes = verbs.some((word) =>
    /^(?:create|delete|rm|cp|mv|sync|update|set|add|remove|deploy|ssh|scp|run|invoke|call|execute|submit|publish|start|stop|suspend|resume|reset|restart|enable|disable|cancel)/.test(
      word,
    ),
  )
  const isPlain = !args.some((word) => /:\/\/|^@|=@|endpoint|secret|token|key|cred|file|config/i.test(word))
  footprint.fetches = true
  if (args.join() === '--version') return
  const sources = /^(?:s3|storage) (?:cp|sync|rsync) /.test(verbs.join(' ')) ? verbs.slice(2, -1) : []
  const named = args.flatMap((word) => /(?:^|=)fileb?:\/\/(.+)/s.exec(word)?.[1] ?? [])
  command.touch('reads', [...sources.filter(isLocalPath), ...named])
  if (lists && !changes && isPlain) footprint.services.add(`service ${words[0]} (reading)`)
  else command.note('escapes')
}

/** Another machine, of which nothing can be looked up. */
const FAR_AWAY: Machine = {
  ...{
    unpushedFiles: () => [],
    branchesOf: () => ({ local: [] }),
    hasTag: () => false,
    wouldMerge: () => true,
  },
  ...{ home: '/home', exists: () => false, isFolder: () => false, realPath: (path) => path },
  ...{ namesIn: () => [], find: () => undefined, textOf: () => undefined, holdsUnsavedWork: () => true },
  ...{ looseSettings: () => [], remoteUrls: () => [], ownOrigin: () => [], defaultRemotes: () => ['origin'] },
}
const MAY_BE_SECRET = /\.env|secret|credential|passw|shadow|\.ssh|\.pem$|\.key$|[*?]/i
const HARMLESS_SSH_SETTING =
  /^(?:ConnectTimeout|BatchMode|ServerAlive\w+|StrictHostKeyChecking|IdentitiesOnly|LogLevel)[= ][\w-]+$/i
const sshOptions = optionsOf('nqtTvi:l:o:p:', '', { stopAtOperand: true })

function onlyLooks(there: Footprint): boolean {
  const { writes, deletes, folders, worktrees, urls, services, unknown, acts, escapes, destroys, reveals } =
    there
  const changes = [
    writes,
    deletes,
    folders,
    worktrees,
    urls,
    services,
    unknown,
    acts,
    escapes,
    destroys,
    reveals,
  ]
  const showsSecret =
    there.readsEnvironment ||
    there.searches.some(({ folder }) => !/^\/var\/log(?:\/[\w-]+)*\/?$/.test(folder)) ||
    [...there.reads].some((path) => MAY_BE_SECRET.test(path))
  return changes.every(({ size }) => size === 0) && !there.persists && !showsSecret
}

function ssh(command: Invocation): void {
  const { operands, values, hasStrange } = sshOptions(command)
  const [host = '', ...script] = operands
  command.footprint.fetches = true
  // It takes options after the host too, and some of them run programs here.
  if (
    hasStrange ||
    script[0]?.startsWith('-') ||
    !values('o').every((each) => HARMLESS_SSH_SETTING.test(each))
  )
    command.note('escapes')
  else if (
    script.length > 0 &&
    !operands.some(isOpaque) &&
    onlyLooks(command.shell.apart(script.join(' '), '/', { machine: FAR_AWAY, isContained: false }))
  )
    command.footprint.services.add(
      `commands that only read on ${[...values('l'), host, ...values('p')].join(' ')}`,
    )
  else command.note('acts')
}

const REMOTE_PATH = /^(?:[\w.-]+@)?[\w.-]+:/

/** A copy between machines runs outside, and so takes real files and can write anywhere. */
function copies(command: Invocation): void {
  const operands = operandsOf(command.args)
  const sources = operands.slice(0, -1).filter((word) => !REMOTE_PATH.test(word))
  command.touch('reads', sources)
  command.touch('takesWhole', sources)
  command.readsThrough(sources)
  command.isUnknown()
  const isRemote = command.words[0]?.endsWith('sftp') || operands.some((word) => REMOTE_PATH.test(word))
  if (!isRemote) command.touch('writes', operands.slice(-1))
  else {
    command.note('acts')
    command.footprint.needsHost = true
  }
}

const SHIMMED: Record<string, Describe> = {
  ...{ gh, tmux, kubectl, ssh },
  ...each('docker docker-compose podman', docker),
  ...each('aws gcloud az', cloud),
}

/** The programs that a sandbox hands to the server, which judges their exact arguments and runs them outside. */
export const OUTSIDE_PROGRAMS = Object.keys(SHIMMED)

export const HOST_COMMANDS: Record<string, Describe> = {
  ...Object.fromEntries(
    Object.entries(SHIMMED).map(([name, describe]): [string, Describe] => [
      name,
      (command) => {
        command.footprint.outside.add(name)
        describe(command)
        if (command.args.some(isOpaque) && name !== 'gh') command.isUnknown()
      },
    ]),
  ),
  ...each('scp sftp rsync', copies),
  ...each(
    'ps uptime free hostname',
    (command) => command.args.some((word) => /^(?!-|aux$)/.test(word)) && command.isUnknown(),
  ),
  journalctl: (command) =>
    void optionsOf('befkqrxn:o:p:u:', 'no-pager follow reverse since= until= lines= unit= output=')(command),
  ...each('ss netstat', (command) => void optionsOf('alnptux')(command)),
  ...each('crontab at launchctl systemctl schtasks', (command) => {
    const lists = /^(?:-l|list|status|is-active)$/.test(command.args[0] ?? '')
    command.footprint.needsHost = true
    command.footprint.persists ||= !lists
    if (!lists) command.isUnknown()
  }),
  ...each('open xdg-open osascript pbcopy pbpaste screen', (command) => {
    command.footprint.needsHost = true
    command.isUnknown()
  }),
}
