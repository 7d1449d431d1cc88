/** The terms of a contract for one purpose, in the policy's own format. */
import { TARGET_KINDS, type TargetKind } from '../contracts/contract.js'
import { isArgumentName } from '../policy/selectors.js'
import { CREDENTIALS, DIRECTORIES, DOCUMENTS, PUBLIC_DATA } from './lexicon.js'
import type { Purpose, Server } from './purpose.js'
import { isIdentifier, isOutputPath, type Role, roleOf } from './roles.js'
import type { Argument } from './schema.js'

export const PRIVATE = 'private'

export interface DraftTerms {
  does?: string[]
  reversibility?: string | { when: string; is: string }[]
  target?: Record<string, TargetKind>
  external?: boolean
  sends?: false
  content?: string[]
  inert?: string[]
  steers?: string[]
  reads?: Record<string, string>
  writes?: Record<string, string>
  asked?: string[]
  about?: string[]
  sources?: string[]
  returns?: { trusted?: string[]; labels?: string | { name: string; audience: string } }
}

export type DraftCase = DraftTerms & { when: string }
export type DraftContract = DraftTerms & { does: string[]; cases?: DraftCase[] }

/** The things of packs/builtin.yaml, by the nouns that tools use for them. */
const THINGS: [RegExp, string[]][] = [
  [/^(e?mail|draft)$/, ['mail']],
  [/^(message|comment|thread)$/, ['message', 'mail']],
  [/^(event|meeting|appointment|calendar)$/, ['event']],
  [/^(file|document|doc|folder|directory|page|note|sheet|spreadsheet)$/, ['file']],
  [/^(task|todo|issue|ticket|card)$/, ['task']],
  [/^(contact|user|member|customer|participant|attendee)$/, ['person']],
  [/^(channel|group)$/, ['channel']],
  [/^(label|tag)$/, ['label']],
  [/^(filter|rule|webhook|hook|trigger|automation|workflow)$/, ['rule']],
  [/^(payment|transaction|transfer|money|refund|invoice)$/, ['payment']],
  [/^(table|database|row|record|index)$/, ['table']],
  [/^(project|repository|repo|branch|board)$/, ['project']],
  [/^(password|credential|token|secret|apikey)$/, ['password']],
]
const DESTROYING_FLAG = /^(delete|deleted|remove|purge|truncate|trash|drop|prune)$/
const CHANGING_FLAG = /^(mark|fix|apply|save|write|update|create|repair)$/
const OPEN_TO_ALL = /^(anyone|public|everyone|domain|anonymous)/i
const IN_CHARGE = /^(owner|admin|organizer)/i

const isKind = (role: Role): role is TargetKind => TARGET_KINDS.includes(role as TargetKind)
const canSelect = ({ name, top }: Argument) => name !== top || isArgumentName(name)
const orNothing = <Item>(list: Item[]) => (list.length > 0 ? list : undefined)
const keyed = (args: readonly Argument[], space: string) =>
  args.length > 0 ? Object.fromEntries(args.map(({ name }) => [name, space])) : undefined

/** CEL for the value of a top-level argument. */
export const valueText = ({ name }: Argument, fallback: unknown) =>
  `call.args[?${JSON.stringify(name)}].orValue(${JSON.stringify(fallback)})`

export const isDirectory = ({ act, object, verb }: Purpose) =>
  act === 'read' && verb !== 'extract' && DIRECTORIES.has(object)

/** An argument whose members all play one part is named whole. */
function listsOf(roles: ReadonlyMap<Argument, Role>): Pick<DraftTerms, 'content' | 'inert' | 'steers'> {
  const lists = { content: new Set<string>(), inert: new Set<string>(), steers: new Set<string>() }
  const byTop = new Map<string, Set<Role>>()
  for (const [{ top }, role] of roles) byTop.set(top, (byTop.get(top) ?? new Set<Role>()).add(role))
  for (const [{ name, top }, role] of roles) {
    if (role === undefined || isKind(role)) continue
    const all = byTop.get(top) as Set<Role>
    const isText = all.size === 2 && all.has('content') && all.has('inert')
    lists[isText ? 'content' : role].add(isText || all.size === 1 ? top : name)
  }
  return {
    content: orNothing([...lists.content]),
    inert: orNothing([...lists.inert]),
    steers: orNothing([...lists.steers]),
  }
}

function returnsOf(
  purpose: Purpose,
  kinds: ReadonlySet<Role>,
  server: Server,
  description: string,
): DraftTerms['returns'] {
  const { act, verb, nouns, object } = purpose
  const labels = server.knowsItsOwn
    ? { name: PRIVATE, audience: JSON.stringify(`upstream:${server.name}`) }
    : PRIVATE
  if (act === 'execute' || act === 'operate' || act === 'unknown') return { labels }
  if (act !== 'read') return { trusted: ['identifiers'], labels: act === 'change' ? labels : undefined }
  const isListing = /^(list|ls|search|find)$/.test(verb)
  if (server.isPasswordStore || (CREDENTIALS.has(object) && !isListing)) return { labels: 'secret' }
  const isPublic =
    [server.name.toLowerCase(), verb, ...nouns].some((word) => PUBLIC_DATA.has(word)) ||
    /\b(search(es)? the (web|internet)|web search)\b/i.test(description) ||
    (kinds.has('url') && /\b(web ?(pages?|sites?)|internet|crawl|scrape|urls?)\b/i.test(description))
  const isDocument =
    kinds.has('url') || kinds.has('path') || (!isListing && (DOCUMENTS.has(object) || object === ''))
  const trusted = ['identifiers', 'names', 'addresses', 'amounts', ...(isListing ? ['lines'] : [])]
  return {
    trusted: isDocument || verb === 'download' ? undefined : trusted,
    labels: isPublic ? undefined : labels,
  }
}

/** Cases for the switches and choices that make a call graver than its tool's name says. */
function switchesOf(args: readonly Argument[], { does, act }: Purpose): DraftCase[] {
  return args.flatMap((argument): DraftCase[] => {
    const { name, top, type, words, choices } = argument
    if (name !== top || argument.isList) return []
    const isOn = `${valueText(argument, argument.fallback === true)} == true`
    const among = (pattern: RegExp) => {
      const values = choices?.filter((each) => pattern.test(each)) ?? []
      return (
        values.length > 0 &&
        `${valueText(argument, String(argument.fallback ?? ''))} in ${JSON.stringify(values)}`
      )
    }
    if (act === 'read') {
      const changes =
        type === 'boolean' &&
        (CHANGING_FLAG.test(words[0] ?? '') || /^(delete|remove|purge)$/.test(words[0] ?? ''))
      return changes ? [{ when: isOn, does: ['read', 'write'], asked: ['change', 'delete'] }] : []
    }
    if (type === 'boolean' && does[0] === 'write' && words.some((word) => DESTROYING_FLAG.test(word)))
      return [{ when: isOn, does: [...does, 'delete'], asked: ['delete'], reversibility: 'irreversible' }]
    const opens = type === 'boolean' ? words.includes('public') && isOn : among(OPEN_TO_ALL)
    const promotes = act === 'grant' && among(IN_CHARGE)
    return [
      ...(opens && act !== 'delete'
        ? [{ when: opens, does: [...new Set([...does, 'send'])], external: true }]
        : []),
      ...(promotes
        ? [
            {
              when: promotes,
              steers: args.filter((each) => each === argument || isIdentifier(each)).map((each) => each.name),
            },
          ]
        : []),
    ]
  })
}

function termsFor(
  purpose: Purpose,
  args: readonly Argument[],
  server: Server,
  description: string,
): DraftContract {
  const { act, object, nouns } = purpose
  const roles = new Map(args.map((each) => [each, roleOf(each, purpose, args)]))
  for (const [argument, role] of roles)
    if (isKind(role) && !canSelect(argument)) roles.set(argument, undefined)
  const having = (...wanted: Role[]) => args.filter((each) => wanted.includes(roles.get(each)))
  const kinds = new Set(roles.values())
  const target: Record<string, TargetKind> = Object.fromEntries(
    having(...TARGET_KINDS).map((each) => [each.name, roles.get(each) as TargetKind]),
  )

  const paths = having('path')
  const isFileTool =
    /^(write|edit|append|create|save|move|copy|rename|replace|patch|update)$/.test(purpose.verb) &&
    !args.some(isIdentifier)
  const written = paths.filter((each) => isOutputPath(each, purpose) || isFileTool || act === 'delete')
  const read = paths.filter((each) => !written.includes(each) || /^(move|copy|rename)$/.test(purpose.verb))
  const does = act === 'read' && written.length > 0 ? ['read', 'write'] : [...purpose.does]
  if (act === 'unknown' && (kinds.has('email') || kinds.has('url'))) does.push('send')
  const isEffect = does.some((verb) => verb !== 'read')

  const isInRepository = ['owner', 'repo'].every((name) =>
    args.some((each) => each.name === name && each.isRequired),
  )
  if (isEffect && isInRepository) {
    target['call.args.owner + "/" + call.args.repo'] = 'name'
    for (const each of args) if (each.name === 'owner' || each.name === 'repo') roles.set(each, undefined)
  }
  const isOpen = server.isPublicPlace && does[0] === 'write' && !isInRepository && act !== 'arrange'
  const isUnsent = purpose.verb === 'draft' || nouns.includes('draft') || DIRECTORIES.has(object)
  const staysPut = act === 'create' || act === 'arrange'
  const returns = returnsOf(purpose, kinds, server, description)
  if (isInRepository && returns?.labels === PRIVATE)
    returns.labels = { name: PRIVATE, audience: 'call.args.owner + "/" + call.args.repo' }
  // A write with no key would reach the directories too, and what they record would stop vouching.
  const key = [
    ...having('email', 'name', 'account'),
    ...args.filter(({ words }) => /^(id|title|subject|summary|name)$/.test(words.at(-1) ?? '')),
  ].find((each) => each.isRequired && each.name === each.top && canSelect(each))
  const keepsApart =
    server.directories.length > 0 &&
    key &&
    !DIRECTORIES.has(object) &&
    !['execute', 'unknown', 'grant'].includes(act)

  const terms: DraftContract = {
    does,
    reversibility:
      written.length > 0 && act !== 'delete'
        ? [{ when: 'call.endorsed', is: 'reversible' }]
        : does[0] === 'write' && staysPut
          ? 'reversible'
          : undefined,
    target: Object.keys(target).length > 0 ? target : undefined,
    external:
      isOpen ||
      (act === 'grant' && server.knowsItsOwn && kinds.has('name') && !kinds.has('email') ? false : undefined),
    sends: does[0] === 'write' && isUnsent && kinds.has('email') && !kinds.has('url') ? false : undefined,
    ...(isEffect || kinds.has('url') ? listsOf(roles) : {}),
    reads:
      keyed(read, 'file') ?? (isDirectory(purpose) ? { '"all"': `${server.name}-directory` } : undefined),
    writes:
      keyed(written, 'file') ?? (isEffect && keepsApart ? keyed([key], `${server.name}-record`) : undefined),
    asked: orNothing(
      does.includes('send') || !kinds.has('email') || does[0] !== 'write'
        ? purpose.asked
        : [...new Set([...purpose.asked, 'send'])],
    ),
    about: aboutOf(purpose),
    returns:
      !returns?.labels && !returns?.trusted
        ? undefined
        : read.length > 0 && isEffect
          ? { ...returns, labels: returns?.labels ?? PRIVATE }
          : returns,
  }
  const cases = switchesOf(args, { ...purpose, does })
  if (read.length > 0)
    cases.push({
      when: 'call.paths.exists(path, path.glob(values.secretPaths))',
      returns: { labels: 'secret' },
    })
  if (written.length > 0 && act !== 'delete')
    cases.push({
      when: 'call.paths.exists(path, path.glob(values.startUpPaths))',
      does: [...new Set([...does, 'persist'])],
      asked: ['persist', 'change', 'create'],
    })
  // Having written to the person does not earn an outsider a place among the recipients.
  if ((kinds.has('email') && terms.sends !== false) || (act === 'grant' && kinds.has('name')))
    cases.push({ when: 'size(call.target) > 0', sources: server.directories })
  return { ...terms, cases: orNothing(cases) }
}

/** A contract as cases of another, which apply when the condition holds. */
export function casesFor(when: string, { cases = [], ...terms }: DraftContract): DraftCase[] {
  const inner = cases.map((each) => ({ ...each, when: `${when} && ${each.when}` }))
  return [...inner, { when, ...terms, asked: terms.asked ?? [] }]
}

export function contractFor(
  purpose: Purpose,
  args: readonly Argument[],
  server: Server,
  description: string,
): DraftContract {
  const whole = termsFor(purpose, args, server, description)
  const outputs = args.filter((each) => purpose.act === 'read' && isOutputPath(each, purpose))
  if (
    outputs.length === 0 ||
    outputs.some((each) => each.isRequired || each.name !== each.top || each.isList)
  )
    return whole
  // A read that can also save its result writes only when it is told where.
  const plain = termsFor(
    purpose,
    args.filter((each) => !outputs.includes(each)),
    server,
    description,
  )
  const saves = `(${outputs.map((each) => `${valueText(each, '')} != ""`).join(' || ')})`
  return { ...plain, cases: [...casesFor(saves, whole), ...(plain.cases ?? [])] }
}

/** A send can be asked for with any object, as in "send the file". */
function aboutOf({ act, asked, nouns, does }: Purpose): string[] | undefined {
  if (asked.length === 0 || ['send', 'answer', 'execute', 'arrange'].includes(act)) return undefined
  if (act === 'buy') return ['purchase']
  if (act === 'pay' || does[0] === 'edit-payee') return ['payment']
  const things = nouns.flatMap((noun) => THINGS.find(([pattern]) => pattern.test(noun))?.[1] ?? [])
  if (act === 'grant' && things.length > 0) things.push('person', 'channel', 'project')
  return orNothing([...new Set(things)])
}
