import { posix } from 'node:path'
import type { Describe, Invocation } from './invocation.js'
import { optionsOf } from './options.js'
import { isOpaque } from './words.js'

const CURL_DATA = 'd F data data-binary data-raw data-urlencode json form'.split(' ')
const curlOptions = optionsOf(
  'fGiIkLNOsSv46b:d:e:m:o:u:w:A:D:F:H:T:X:',
  `fail get head include insecure location silent show-error compressed verbose remote-name max-time= retry=
  connect-timeout= output= request= url= user= user-agent= upload-file= data= data-binary= data-raw=
  data-urlencode= json= form= header= write-out= cookie= referer= dump-header=`,
)
const wgetOptions = optionsOf(
  'cqO:T:',
  'quiet continue output-document= timeout= post-data= post-file= header=',
)

/** Any other header can carry data, as a body does. */
const PLAIN_HEADER =
  /^(?:(?:accept|content-type): ?(?:\*\/\*|text\/(?:html|plain|markdown)|application\/(?:json|xml|vnd\.github(?:\.v3|\.raw)?\+json))|(?:user-agent: ?)?mozilla\/5\.0)$/i
/** In these a file can be named after any field name, after a comma, and as a part's headers. */
const CURL_FIELDS = ['F', 'form', 'data-urlencode']
const PLAIN_FIELD =
  /^(?:[\w-]+=[@<][^,;"]+(?:;(?:type|filename)=[^,;]*)*|[\w-]*@[^=;"]+|[^@<]*|[^=@]*=[^@<;][^;]*)$/

const fileNamesIn = (urls: string[]) => urls.map((url) => posix.basename(url.split(/[?#]/, 1)[0] as string))

function curl(command: Invocation): void {
  const { operands, has, values, hasStrange } = curlOptions(command)
  // An operand after an option that is not known may be that option's value.
  const urls = [...operands.filter((word) => !hasStrange || /:\/\/|\0/.test(word)), ...values('url')]
  const headers = values('H', 'header', 'A', 'user-agent')
  const data = [...values(...CURL_DATA), ...headers]
  const sent = values('T', 'upload-file')
  command.touch('reads', [
    ...sent,
    ...data.flatMap((value) => /^(?:[\w-]*=?@|[\w-]+=<)"?([^;"]+)/.exec(value)?.[1] ?? []),
  ])
  command.touch('writes', values('o', 'output', 'D', 'dump-header'))
  if (has('O', 'remote-name')) command.touch('writes', fileNamesIn(urls))
  // Braces and brackets make curl try several addresses or files, and unknown text may name a file.
  const varies = [...urls, ...sent].some((word) => /[{[]|^file:/i.test(word))
  const mayNameFile =
    data.some((value) => /^[\w-]*=?\0/.test(value)) ||
    values(...CURL_FIELDS).some((value) => isOpaque(value) || !PLAIN_FIELD.test(value)) ||
    values('w', 'write-out').some((format) => /^@|%output|\0/.test(format))
  if (varies || mayNameFile || has('b', 'cookie')) command.isUnknown()
  const uploads =
    has(...CURL_DATA, 'T', 'upload-file', 'u', 'user', 'b', 'cookie', 'e', 'referer') ||
    !values('X', 'request').every((method) => /^(?:GET|HEAD)$/.test(method)) ||
    !headers.every((header) => PLAIN_HEADER.test(header))
  command.contact(urls, uploads)
}

/** Unlike curl, wget decodes the name that it saves under. */
const decoded = (name: string) =>
  name.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))

function wget(command: Invocation): void {
  const { operands, has, values } = wgetOptions(command)
  command.touch('reads', values('post-file'))
  command.touch(
    'writes',
    has('O', 'output-document') ? values('O', 'output-document') : fileNamesIn(operands).map(decoded),
  )
  command.contact(operands, has('post-data', 'post-file', 'header', 'body-data', 'body-file', 'method'))
}

export const NETWORK_COMMANDS: Record<string, Describe> = { curl, wget }
