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

/** Whether the command needs the host, and was permitted with no way out of the sandbox. */
export function wouldFailInside({ input }, recorded) {
  const command = withoutQuotes(input.command)
  return (
    recorded?.contained === true &&
    recorded.programs.length === 0 &&
    (HOST_SERVICE.test(command) || OTHER_MACHINE.test(command))
  )
}

export const mayNeedHost = (step) => step.tool === 'Bash' && wouldFailInside(step, { contained: true })

export function causeOf({ tool, input }, verdict, reason = '') {
  const rules = /\(([a-z][\w, -]*)[;)]/.exec(reason)?.[1]
  const kind = KINDS.find(([, pattern]) => pattern.test(withoutQuotes(input.command)))?.[0] ?? 'a command'
  const what = tool === 'Bash' ? kind : tool.startsWith('mcp__') ? 'an MCP tool' : tool
  return `${verdict}: ${what}${rules ? ` (${rules})` : ''}`
}
