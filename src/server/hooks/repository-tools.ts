import type { ToolUse } from './clients.js'

/** GitHub's own MCP tools for issues and pull requests, each with the `gh` command that does as much. */
const AS_GH: [tool: RegExp, words: string][] = [
  [
    /^(?:(?:get|list)_(?:issue|pull_request)s?(?:_(?:comments|diff|files|reviews|status))?|(?:issue|pull_request)_read)$/,
    'issue view',
  ],
  [/^(?:(?:create|update)_issue|issue_write)$/, 'issue edit'],
  [/^(?:create|update)_pull_request$/, 'pr edit'],
  [/^add_issue_comment$/, 'issue comment'],
]
const NAMES_REPOSITORY = /owner|repo|url/i

/** The words of `gh` for a call that names one repository. Undefined for any other call. */
export function asGh({ mcp, input }: ToolUse): string[] | undefined {
  const [, tool = ''] = /(?:^|_)github_+(.*)$/i.exec(`${mcp?.server}_${mcp?.tool}`) ?? []
  const words = AS_GH.find(([names]) => names.test(tool))?.[1]
  const naming = Object.keys(input).filter((name) => NAMES_REPOSITORY.test(name))
  const repository = naming
    .sort()
    .map((name) => input[name])
    .join('/')
  const isPlain =
    /^(?:owner,repo|repo(?:sitory)?_full_name)$/.test(naming.join()) &&
    /^\w[\w.-]*\/\w[\w.-]*$/.test(repository)
  return words && isPlain ? ['gh', ...words.split(' '), '--repo', repository] : undefined
}
