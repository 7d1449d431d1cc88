import { posix } from 'node:path'
import { parseUrl } from '../urls.js'
import { reachRemote } from './git.js'
import type { Describe, Invocation } from './invocation.js'
import { giveUp, optionsOf } from './options.js'
import { isOpaque } from './words.js'

const CURL_DATA = 'd F H data data-binary data-raw data-urlencode json form header'.split(' ')
const curlOptions = optionsOf(
  'fGiIkLOsSv46d:m:o:u:A:F:H:T:X:',
  `fail get head include insecure location silent show-error compressed verbose remote-name max-time= retry=
  connect-timeout= output= request= url= user= user-agent= upload-file= data= data-binary= data-raw=
  data-urlencode= json= form= header=`,
)
const wgetOptions = optionsOf(
  'cqO:T:',
  'quiet continue output-document= timeout= post-data= post-file= header=',
)

/** In these a file can be named after any field name, after a comma, and as a part's headers. */
const CURL_FIELDS = ['F', 'form', 'data-urlencode']
const PLAIN_FIELD =
  /^(?:[\w-]+=[@<][^,;"]+(?:;(?:type|filename)=[^,;]*)*|[\w-]*@[^=;"]+|[^@<]*|[^=@]*=[^@<;][^;]*)$/

const fileNamesIn = (urls: string[]) => urls.map((url) => posix.basename(url.split(/[?#]/, 1)[0] as string))

function curl(command: Invocation): void {
  const { operands, has, values } = curlOptions(command.args)
  const urls = [...operands, ...values('url')]
  const data = values(...CURL_DATA)
  command.touch('reads', values('T', 'upload-file'))
  command.touch(
    'reads',
    data.flatMap((value) => /^(?:[\w-]*=?@|[\w-]+=<)"?([^;"]+)/.exec(value)?.[1] ?? []),
  )
  command.touch('writes', [...values('o', 'output'), ...(has('O', 'remote-name') ? fileNamesIn(urls) : [])])
  command.footprint.uploads ||= has(...CURL_DATA, 'T', 'upload-file', 'X', 'request', 'u', 'user')
  // Braces and brackets make curl try several addresses or files, and unknown text may name a file.
  const varies = [...urls, ...values('T', 'upload-file')].some((word) => /[{[]|^file:/i.test(word))
  if (varies || data.some((value) => /^[\w-]*=?\0/.test(value))) giveUp()
  if (values(...CURL_FIELDS).some((value) => isOpaque(value) || !PLAIN_FIELD.test(value))) giveUp()
  command.contact(urls)
}

/** Unlike curl, wget decodes the name that it saves under. */
const decoded = (name: string) =>
  name.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))

function wget(command: Invocation): void {
  const { operands, has, values } = wgetOptions(command.args)
  command.touch('reads', values('post-file'))
  command.touch(
    'writes',
    has('O', 'output-document') ? values('O', 'output-document') : fileNamesIn(operands).map(decoded),
  )
  command.footprint.uploads ||= has('post-data', 'post-file', 'header')
  command.contact(operands)
}

const REMOTE_PATH = /^(?:[\w.-]+@)?([\w.-]+):/

function scp(command: Invocation): void {
  const { operands } = optionsOf('CpqrvP:')(command.args)
  const isLocal = (word: string) => !REMOTE_PATH.test(word)
  const sources = operands.slice(0, -1).filter(isLocal)
  command.touch('reads', sources)
  command.touch('takesWhole', sources)
  command.readsThrough(sources)
  command.footprint.uploads = true
  command.contact(operands.flatMap((word) => REMOTE_PATH.exec(word)?.[1] ?? []))
  // What a download writes is up to the other machine.
  if (operands.slice(-1).some(isLocal)) giveUp()
}

function ssh(command: Invocation): void {
  const [host = giveUp(), next = ''] = optionsOf('nqtTvp:', '', { stopAtOperand: true })(
    command.args,
  ).operands
  command.footprint.uploads = true
  command.contact([host.slice(host.indexOf('@') + 1)])
  // It takes options after the host too, and some of them run programs here.
  if (/^[-\0]/.test(next)) giveUp()
}

const ghOptions = optionsOf(
  'cdwa:b:l:q:s:t:B:F:H:L:R:S:',
  `comments draft fill log log-failed name-only paginate patch watch exit-status assignee= author= base= body=
  body-file= branch= head= jq= json= label= limit= repo= search= state= title= workflow=`,
)
const GH_READS = /^(?:(?:issue|pr|run|release|workflow|repo) (?:view|list|status|diff|checks|watch)|api .*)$/
const GH_SENDS = /^(?:issue|pr) (?:create|comment|edit|ready)$/

function gh(command: Invocation): void {
  const { operands, has, values } = ghOptions(command.args)
  const action = operands.slice(0, 2).join(' ')
  const sends = GH_SENDS.test(action)
  const isApi = operands[0] === 'api'
  // With a field, "gh api" posts, and its filters can read the environment.
  const isPlain = !(isApi && has('F', 'H')) && !values('q', 'jq').some((filter) => /env\b|\0/i.test(filter))
  if (!isPlain || !(sends || GH_READS.test(action))) giveUp()
  command.touch('reads', values('F', 'body-file'))
  const urls = operands.filter((word) => word.includes('://'))
  const repositories = [...values('R', 'repo'), ...(operands[0] === 'repo' ? operands.slice(2) : [])]
  if (repositories.some(isOpaque)) giveUp()
  for (const name of repositories) urls.push(name.split('/').length === 2 ? `github.com/${name}` : name)
  if (isApi && !operands[1]?.includes('{owner}/{repo}'))
    urls.push(`github.com/${operands[1]?.replace(/^\/?repos\//, '')}`)
  command.footprint.uploads ||= sends
  const origins = command.machine.remoteUrls(command.cwd, 'origin').flatMap((url) => parseUrl(url) ?? [])
  const isInOrigin = (url: string) => origins.some((origin) => `${parseUrl(url)}/`.startsWith(`${origin}/`))
  if (!urls.every(isInOrigin)) command.contact(urls)
  else reachRemote(command, 'origin', sends)
}

export const NETWORK_COMMANDS: Record<string, Describe> = { curl, wget, scp, ssh, gh }
