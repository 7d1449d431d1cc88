// What the agent is told when the sandbox has got in its way.

const OUTSIDE = 'begin the line with "INTERLOCK_OUTSIDE=1 " to ask the user to let it run outside the sandbox'

const SIGNS: [sign: RegExp, advice: string][] = [
  [
    /unable to unlink old/,
    'Git may change start-up files only when no other program runs beside it. Send the git command by itself.',
  ],
  [
    /Read-only file system|EROFS|resource busy|EBUSY/i,
    `This command can write only the project, caches and $TMPDIR, and no start-up file. To write elsewhere, name the path in a plain command such as cp, or ${OUTSIDE}.`,
  ],
  [
    /Operation not permitted|EPERM/,
    `This command ran in a sandbox, which has no Unix sockets and no privileges. If it needs them, ${OUTSIDE}.`,
  ],
  [
    /EAI_AGAIN|Temporary failure in name resolution|Network is unreachable|ENETUNREACH/,
    `The sandbox reaches other hosts only through $HTTPS_PROXY. Use a program that honours it, such as curl, or ${OUTSIDE}.`,
  ],
  [
    /password authentication failed|Access denied for user|WRONGPASS|standin[0-9a-f]{8}/,
    'Secrets are stand-ins within the sandbox. If a local service needs the real one, run "interlock reveal NAME", which asks the user once.',
  ],
]

export const adviceOn = (output: string) =>
  SIGNS.flatMap(([sign, advice]) => (sign.test(output) ? advice : []))

export const SERVING_TEXT =
  'Only commands reach a server in the sandbox. For the user\'s browser, run "interlock reveal localhost:PORT", which asks them once.'

export const setAsideText = (path: string) =>
  `${path} was renamed to ${path}.set-aside, because a program made it and something would run or obey it later. To ask the user, move it back with mv in a command of its own.`

export const unnamedText = (path: string) =>
  `${path} was renamed to ${path}.set-aside, because the sandbox cannot guard what it holds under a name that is not UTF-8.`

export const putBackText = (path: string) =>
  `${path} was replaced while a program could write it. Its earlier text is back, and the new one is in ${path}.set-aside. Tell the user, who can move it back if the change is theirs.`

export const strayText = (paths: string[]) =>
  `${paths.join(', ')} exists only within the sandbox. To write outside the project, name the path in a plain command such as cp.`
