import { fileSentBy } from './gh-file.js'
import { isInOrigin, reachOrigin } from './git.js'
import { Invocation } from './invocation.js'
import { optionsOf } from './options.js'
import { isOpaque } from './words.js'

const READS =
  /^(?:(?:issue|pr|run|release|workflow|repo|label|gist|secret|variable|cache|ruleset) (?:view|list|ls|status|diff|checks|watch)|search .*)$/
const SENDS =
  /^(?:(?:issue|pr) (?:create|comment|edit|ready|close|reopen|review)|run (?:rerun|cancel)|label create)$/
/** Anything else of gh's may run a program or write files here, as an extension, a checkout or a download does. */
const ACTS =
  /^(?:(?:issue|pr|run|release|workflow|label|gist|secret|variable|cache|project) (?!checkout|co$|download|clone|develop).*|repo (?:create|delete|edit|rename|archive))$/
/** The options of gists and releases whose values are no files. */
const TAKES_TEXT = /^(?:-[tnFR]|--(?:title|notes(?:-file|-start-tag)?|target|desc|filename|repo))$/
const TAKES_FILE = /^(?:-[FT]|--(?:body-file|notes-file|template))$/
const DISCUSSION =
  /^\/(?:issues|pulls)(?:\/(?:comments\/)?[\d\0]+(?:\/(?:comments(?:\/[\d\0]+\/replies)?|labels|reactions|assignees|reviews|requested_reviewers))?)?$/
/** These say nothing, so it does not matter whose thread they are aimed at. */
const SILENT_MUTATIONS = /^(?:un)?resolveReviewThread$/

const apiOptions = optionsOf(
  'if:q:t:F:H:X:',
  'include paginate silent slurp cache= field= header= input= jq= method= raw-field= template=',
)

/** Each subcommand gives its letters another meaning, so a value is whatever follows the name, anywhere. */
const valuesOf = ({ args }: Invocation, ...names: string[]) =>
  args.flatMap((word, at) => {
    const name = names.find((each) => word === each || word.startsWith(`${each}=`))
    return name === undefined ? [] : word === name ? (args[at + 1] ?? '') : word.slice(name.length + 1)
  })

/** With no address, gh means the repository that it runs in. */
function reach(command: Invocation, urls: string[], sends: boolean): void {
  const others = urls.filter((url) => !isOpaque(url) && !isInOrigin(command, url))
  if (urls.some(isOpaque)) command.isUnknown()
  if (others.length > 0) command.contact(others, sends)
  if (others.length < urls.length || urls.length === 0) {
    if (command.machine.ownOrigin(command.cwd).length === 0) command.isUnknown()
    reachOrigin(command, sends)
  }
}

/** The fields at the top of a GraphQL document, each with its arguments. */
function rootFieldsOf(document: string): string[] {
  let depth = 0
  let parentheses = 0
  let top = ''
  for (const char of document) {
    parentheses += Number(char === '(') - Number(char === ')')
    if (parentheses === 0) depth += Number(char === '{') - Number(char === '}')
    if (depth === 1) top += char
  }
  return top.replace(/\w+\s*:(?![^(]*\))/g, '').match(/\.\.\.|\w+\s*(?:\([^)]*\))?/g) ?? []
}

function graphql(command: Invocation, fields: string[]): void {
  const given = (name: string) =>
    fields.filter((field) => field.startsWith(`${name}=`)).map((field) => field.slice(name.length + 1))
  const document = given('query').join(' ')
  const roots = rootFieldsOf(document)
  // A comment or a string could hide a brace, and so a field.
  const isPlain =
    roots.length > 0 &&
    !/[#\\]|^@/.test(document) &&
    !document.split('"').some((part, at) => at % 2 && /[(){}]/.test(part))
  if (isOpaque(document)) command.isUnknown()
  if (!isPlain || /\bmutation\b/.test(document)) {
    if (!isPlain || !roots.every((root) => SILENT_MUTATIONS.test(root.replace(/\W.*/s, ''))))
      command.note('acts')
    reach(command, [], true)
    return
  }
  const urls = roots.map((root) => {
    const argument = (name: string) => {
      const [, literal, variable = ''] =
        new RegExp(`\\b${name}\\s*:\\s*(?:"([^"]*)"|\\$(\\w+))`).exec(root) ?? []
      return literal ?? given(variable).join()
    }
    return /^repository\b/.test(root) ? `github.com/${argument('owner')}/${argument('name')}` : 'github.com'
  })
  reach(
    command,
    urls.filter((url) => url !== 'github.com/{owner}/{repo}'),
    false,
  )
}

function api(command: Invocation): void {
  const { operands, values, has, hasStrange } = apiOptions(command)
  const [, endpoint = ''] = operands
  const fields = values('f', 'F', 'field', 'raw-field')
  const files = values('F', 'field').flatMap((field) => /^[^=]*=@(.*)/s.exec(field)?.[1] ?? [])
  command.touch('reads', [...files, ...values('input')])
  if (
    hasStrange ||
    /:\/\/|(?:^|\/)\.\.|%2e/i.test(endpoint) ||
    values('H', 'header').some((header) => !/^(?:accept|x-github-api-version):/i.test(header))
  )
    command.note('escapes')
  if (endpoint === 'graphql') {
    if (has('input')) command.note('acts')
    graphql(command, fields)
    return
  }
  const method =
    values('X', 'method').at(-1)?.toUpperCase() ?? (fields.length > 0 || has('input') ? 'POST' : 'GET')
  const [, repository, rest = ''] = /^\/?repos\/([^/]+\/[^/?]+)([^?]*)/.exec(endpoint) ?? []
  const isTalk = /^(?:POST|PATCH)$/.test(method) && DISCUSSION.test(rest)
  const mayApprove =
    rest.endsWith('/reviews') && (has('input') || fields.some((field) => /^event=(?!COMMENT$)/.test(field)))
  if (method !== 'GET' && (!isTalk || mayApprove)) command.note('acts')
  const url = repository ? `github.com/${repository}` : isOpaque(endpoint) ? endpoint : 'github.com'
  reach(
    command,
    repository === '{owner}/{repo}' || repository === ':owner/:repo' ? [] : [url],
    method !== 'GET',
  )
}

const wordsIn = (args: readonly string[]) =>
  args.filter((word, at) => !word.startsWith('-') && !/^(?:-R|--repo)$/.test(args[at - 1] ?? ''))

/** Where the files are that it uploads. */
function uploadsIn(args: readonly string[]): number[] {
  const action = wordsIn(args).slice(0, 2).join(' ')
  const all = [...args.keys()]
  if (/^(?:secret|variable) set$/.test(action)) return all.filter((at) => args[at - 1] === '-f')
  if (!/^(?:gist (?:create|new|edit)|release (?:create|new|upload))$/.test(action)) return []
  const isValue = (at: number) => TAKES_TEXT.test(args[at - 1] ?? '') && !TAKES_TEXT.test(args[at - 2] ?? '')
  const end = args.includes('--') ? args.indexOf('--') : Infinity
  const operands = all.filter((at) => at > end || !(args[at]?.startsWith('-') || isValue(at)))
  return operands.slice(action.startsWith('release') ? 3 : 2)
}

/** Whether gh takes this argument for a file. A tag or a title may have a file's name too. */
export function isFileToGh(args: readonly string[], at: number): boolean {
  const word = args[at] ?? ''
  const options = [args[at - 1] ?? '', word.replace(/=.*/s, '')]
  if (wordsIn(args)[0] === 'api') return word.includes('=@') || options.includes('--input')
  return uploadsIn(args).includes(at) || options.some((each) => TAKES_FILE.test(each))
}

export function gh(given: Invocation): void {
  // In a sandbox the file is read inside, and gh gets its text.
  const sent = given.shell.isContained ? fileSentBy(given.words) : undefined
  if (sent) given.touch('reads', [sent.file])
  const command = sent ? new Invocation(sent.words, sent.words.slice(1), given.cwd, given.shell) : given
  const { args } = command
  const words = wordsIn(args)
  const action = words.slice(0, 2).join(' ')
  const has = (pattern: RegExp) => args.some((word) => pattern.test(word))
  // Gh takes the word after an option for its value, and looks further for the subcommand.
  const leading = args.filter(
    (word, at) => !/^(?:-R|--repo)(?:=|$)/.test(word) && !/^(?:-R|--repo)$/.test(args[at - 1] ?? ''),
  )
  if (words.slice(0, words[0] === 'api' ? 1 : 2).some((word, at) => word !== leading[at]))
    command.note('escapes')
  // Its filters can read the environment.
  if (
    valuesOf(command, '-q', '--jq').some((filter) => /\$ENV|(?<![.\w])env\b/.test(filter)) ||
    has(/^-(?:q.|i+q)/)
  )
    command.note('reveals')
  if (valuesOf(command, '-q', '--jq').some(isOpaque)) command.isUnknown()
  if (
    words.length === 0 ||
    (words.length <= 2 &&
      args.at(-1) === '--help' &&
      args.length === words.length + 1 &&
      ACTS.test(`${action} `))
  )
    return
  if (words[0] === 'api') {
    api(command)
    return
  }
  if (/^auth (?:status|token)$/.test(action)) {
    if (action === 'auth token' || has(/^(?:-\w*t|--show)/)) command.note('reveals')
    return
  }
  const reads = READS.test(action)
  const isOdd = has(/^(?:-[a-zA-Z]\S*[^\d\s]$|--(?:recover|editor|hostname|env-file)\b)/)
  if (isOdd || !(reads || ACTS.test(action))) command.note('escapes')
  else if (
    !reads &&
    (!SENDS.test(action) ||
      has(/^--(?:approve|delete-branch)/) ||
      (/^pr (?:review|close)$/.test(action) && has(/^-[ad]$/)))
  )
    command.note('acts')
  command.touch(
    'reads',
    valuesOf(command, '-F', '--body-file', '--notes-file', ...(reads ? [] : ['-T', '--template'])),
  )
  // Outside, nothing is a stand-in, and a name may be a pattern, or a link by the time that gh opens it.
  // What follows a "#" is a label.
  const files = uploadsIn(args).map((at) =>
    (args[at] as string).replace(action.endsWith(' set') ? '' : /#.*/s, ''),
  )
  command.touch(
    'reads',
    files.filter(
      (word) => !command.shell.isContained || command.pathsOf([word]).some(command.machine.exists),
    ),
  )
  if (files.length > 0) command.note('escapes')

  const isText = (at: number) =>
    /^--(?:body|title|comment|search)$/.test(args[at - 1] ?? '') && !args[at - 2]?.startsWith('-')
  const repositories = [
    ...valuesOf(command, '-R', '--repo'),
    ...(words[0] === 'repo' ? words.slice(2).filter((word) => /^[\w.-]+\/[\w./-]+$/.test(word)) : []),
  ]
  const urls = [
    ...repositories.map((name) => (name.split('/').length === 2 ? `github.com/${name}` : name)),
    ...args.filter((word, at) => /^https?:\/\/\S+$/i.test(word) && !isText(at)),
    ...args.flatMap(
      (word) =>
        /^([\w.-]+\/[\w.-]+)#\d+$/
          .exec(word)
          ?.slice(1)
          .map((name) => `github.com/${name}`) ?? [],
    ),
  ]
  const isAnywhere = /^(?:search|gist|repo list)/.test(action) && urls.length === 0
  reach(command, isAnywhere && reads ? ['github.com'] : urls, !reads)
}
