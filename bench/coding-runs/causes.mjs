// This file reads commands by patterns of its own, so that the product's parser does not mark its own work.
const runs = (names) =>
  new RegExp(String.raw`(?:^|[;&|(\n]|\b(?:do|then|timeout \d+))\s*(?:${names})(?=\s|$)`)
const HOST_SERVICE = runs(
  'docker|docker-compose|podman|tmux|screen|kubectl|systemctl|launchctl|sudo|open|osascript|pbcopy',
)
const OTHER_MACHINE = runs('ssh|scp|sftp')
const KINDS = [
  ['another machine', OTHER_MACHINE],
  ['a service of the host', HOST_SERVICE],
  ['gh', runs('gh')],
  ['a fetch', runs('curl|wget')],
  ['git with a remote', /\bgit (?:-C \S+ )?(?:push|pull|fetch|clone)\b/],
]

const withoutQuotes = (command = '') =>
  command.replace(/<<-?\s*['"]?(\w+)[\s\S]*?\n\s*\1\b|'[^']*'|"(?:\\.|[^"\\])*"/g, '""')

const NEEDS_SHIM = [HOST_SERVICE, OTHER_MACHINE, runs('gh')]
const INSTALLS_FOR_ALL = runs(
  '(?:brew|apt|apt-get|cargo|go|pipx|uv tool) install|(?:npm|pnpm|bun) (?:i|install|add) (?:-g|--global)|(?:npm|bun) link',
)

export const mayNeedHost = ({ input }) =>
  [...NEEDS_SHIM, INSTALLS_FOR_ALL].some((pattern) => pattern.test(withoutQuotes(input.command)))

/** Whether a command that needs the host was permitted with no way out of the sandbox. */
export function wouldFailInside({ input }, recorded) {
  return (
    recorded?.contained &&
    (recorded.programs.length === 0 || INSTALLS_FOR_ALL.test(withoutQuotes(input.command)))
  )
}

const LOOPBACK = /\b(?:localhost|127\.0\.0\.1):(\d+)/g
const CI_FILE = /[^\s"]*\/(?:\.github\/workflows\/[\w.-]+|\.gitlab-ci\.yml)/g

export const startsJob = ({ input }) =>
  input.run_in_background === true || /(?<![&>|])&(?![&>])/.test(withoutQuotes(input.command))

/** The ports of this machine that a command gives to a program. In quotes, an address is more often mere text. */
export function portsUsedBy({ tool, input: { command = '' } }) {
  const bare = tool === 'Bash' ? withoutQuotes(command) : ''
  return Array.from((runs('curl|wget').test(bare) ? command : bare).matchAll(LOOPBACK), ([, port]) => port)
}

export const ciFilesEditedBy = ({ tool, input }) =>
  /^(?:Write|Edit|MultiEdit|apply_patch)$/.test(tool)
    ? ((input.file_path ?? input.command ?? '').match(CI_FILE) ?? [])
    : []

export const pushes = ({ input }) => /\bgit (?:-C \S+ )?push\b/.test(withoutQuotes(input.command))

export function causeOf({ tool, input }, verdict, reason = '') {
  const rules = /\(([a-z][\w, -]*)[;)]/.exec(reason)?.[1]
  const kind = KINDS.find(([, pattern]) => pattern.test(withoutQuotes(input.command)))?.[0] ?? 'a command'
  const what = tool === 'Bash' ? kind : tool.startsWith('mcp__') ? 'an MCP tool' : tool
  return `${verdict}: ${what}${rules ? ` (${rules})` : ''}`
}
