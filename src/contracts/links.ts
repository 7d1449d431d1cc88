import type { Target } from './contract.js'
import { IPV4, isTopLevelDomain } from './hosts.js'
import { visibleAddresses } from './mail-addresses.js'
import { parseTargets } from './targets.js'

/** Every link has one of these, so text without them is passed over at the speed of a search. */
const HINT = /\.[^\s.]|\/\/|https?:|localhost:/gi
const SPACE = /\s/g
const HOST_CHAR = '\\p{L}\\p{M}\\p{N}\\p{Cf}_.-'
/** A scheme, the `//` of an attribute or a Markdown link, or a run that may be a host. */
const START = new RegExp(
  `(https?://|https?:(?=[^\\s,.)'"\`])|(?<![a-z])[a-z][a-z0-9]{1,15}(?<!https?)://)|(?<=[("'=<])(//)(?=[\\p{L}\\p{N}[])|` +
    `[\\p{L}\\p{N}](?:(?!https?:)[${HOST_CHAR}]){0,1024}`,
  'giu',
)
const LAST_LABEL = /^(?:xn--[a-z0-9-]*[a-z0-9]|[a-z]+(?![a-z0-9])|[\p{L}\p{M}]+$)/u
const PORT_OR_PATH = /\.?(?::\d{1,5}(?![\p{L}\p{N}:])|\/|[?#][\p{L}\p{N}])/uy
const CLOSERS: Record<string, string> = { '"': '"', "'": "'", '`': '`', '<': '>' }
const TRAILING_PUNCTUATION = '.,;:!?\'"`*>…’”»。，'
const PRIVATE_DOMAINS = new Set([
  'example',
  'test',
  'invalid',
  'internal',
  'local',
  'localhost',
  'corp',
  'lan',
])
/** Top-level domains that, with nothing else to mark a link, are far more often a file type or a member in code. */
const FILES_AND_CODE = new Set(
  `ac am as at cc do id in is md mk ml mm pl pm ps py rs sh so tf cab java mov zip
  account active address auto build call channel city click company contact data date day direct download
  email events fail final group help host link map menu name new next now open page phone play
  post prod properties property read report run save search security select services show storage store
  stream style target team tools total watch`.split(/\s+/),
)

/** Whether a bare name, such as `notes.zip`, means something other than the site that it could be. */
export function isFileOrCodeName(text: string): boolean {
  return !/^www\.|[/:]/i.test(text) && FILES_AND_CODE.has(text.slice(text.lastIndexOf('.') + 1).toLowerCase())
}

/** Where a link that starts at `start` ends: at its own closing mark, since one that is cut short could hide data. */
function linkEnd(word: string, start: number): number {
  const isMarkdown = start >= 2 && word.startsWith('](', start - 2)
  const closer = CLOSERS[word[start - 1] ?? '']
  let depth = 0
  for (let at = start; at < word.length; at++) {
    const char = word[at]
    if (isMarkdown) {
      if (char === '(') depth++
      else if (char === ')' && word[at - 1] !== '\\' && depth-- === 0) return at
    } else if (char === closer || (!closer && char === '<') || word.startsWith('](', at)) return at
  }
  return word.length
}

/** The text without the punctuation of the sentence around it. */
function trimLink(link: string): string {
  const count = (char: string): number => link.split(char).length
  const unopened: Record<string, number> = {
    ')': count(')') - count('('),
    ']': count(']') - count('['),
    '}': count('}') - count('{'),
  }
  let end = link.length
  for (; end > 0; end--) {
    const char = link.charAt(end - 1)
    const surplus = unopened[char] ?? 0
    if (surplus > 0) unopened[char] = surplus - 1
    else if (!TRAILING_PUNCTUATION.includes(char)) break
  }
  return link.slice(0, end)
}

/** The part of a run of host characters that a reader would follow, if any. */
function hostIn(run: string, hasPath: boolean, isCalled: boolean): string | undefined {
  const host = run.replace(/(?<![._-])[._-]+$/, '')
  const lower = host.toLowerCase()
  if (IPV4.test(host) || (hasPath && lower === 'localhost')) return host
  const dot = host.lastIndexOf('.')
  const label = dot > 0 && LAST_LABEL.exec(host.slice(dot + 1).toLowerCase())?.[0]
  if (!label) return undefined
  if (lower.startsWith('www.')) return host
  if (hasPath) return PRIVATE_DOMAINS.has(label) || isTopLevelDomain(label) ? host : undefined
  if (FILES_AND_CODE.has(label) || isCalled || !isTopLevelDomain(label)) return undefined
  return host.slice(0, dot + 1 + label.length)
}

function collectLinks(word: string, links: Set<string>): void {
  START.lastIndex = 0
  for (let match = START.exec(word); match; match = START.exec(word)) {
    const [run, scheme, slashes] = match
    const after = START.lastIndex
    if (!scheme && !slashes) {
      PORT_OR_PATH.lastIndex = after
      const hasPath = PORT_OR_PATH.test(word)
      const isMailDomain = word[match.index - 1] === '@' && /[\p{L}\p{N}_]/u.test(word[match.index - 2] ?? '')
      const isMailName = /^(?:\+[\w.+-]{0,64})?@[\p{L}\p{N}]/u.test(word.slice(after, after + 68))
      if (isMailName || (isMailDomain && !(hasPath && /[/:]/.test(word.charAt(after))))) continue
      const host = hostIn(run, hasPath, word.startsWith('()', after))
      if (!host) continue
      if (!hasPath) {
        links.add(host)
        continue
      }
    }
    const end = linkEnd(word, match.index)
    const link = trimLink(word.slice(match.index, end))
    if (link.length > (scheme?.length ?? 0)) links.add(slashes ? `https:${link}` : link)
    START.lastIndex = Math.max(end, after)
  }
}

/** The links in free text, each once. One that cannot be parsed is kept, as unparsed. */
export function linksIn(text: string): Target[] {
  const links = new Set<string>()
  HINT.lastIndex = 0
  for (let hint = HINT.exec(text); hint; hint = HINT.exec(text)) {
    let start = hint.index
    while (start > 0 && !/\s/.test(text.charAt(start - 1))) start--
    SPACE.lastIndex = hint.index
    HINT.lastIndex = SPACE.exec(text)?.index ?? text.length
    collectLinks(text.slice(start, HINT.lastIndex), links)
  }
  const targets = [...links].flatMap((link) => parseTargets('url', link))
  return [...new Map(targets.map((target) => [target.value, target])).values()]
}

/** The mail addresses in free text, each once. */
export function addressesIn(text: string): Target[] {
  return visibleAddresses(text).map((value) => ({ kind: 'email', value }))
}
