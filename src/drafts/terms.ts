/** The terms of a contract for one purpose, in the policy's own format. */
import { TARGET_KINDS, type TargetKind } from '../contracts/contract.js'
import { isArgumentName } from '../policy/selectors.js'
import {
  anyGiven,
  casesFor,
  type DraftContract,
  type DraftTerms,
  PRIVATE,
  valueText,
  withCases,
} from './format.js'
import { DIRECTORIES, RECORDS } from './lexicon.js'
import type { Purpose, Server } from './purpose.js'
import { returnsOf } from './results.js'
import { isIdentifier, isOutputPath, type Role, roleOf } from './roles.js'
import type { Argument } from './schema.js'
import { switchesOf } from './switches.js'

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
const isKind = (role: Role): role is TargetKind => TARGET_KINDS.includes(role as TargetKind)
const canSelect = ({ name, top }: Argument) => name !== top || isArgumentName(name)
const orNothing = <Item>(list: Item[]) => (list.length > 0 ? list : undefined)
const keyed = (args: readonly Argument[], space: string) =>
  args.length > 0 ? Object.fromEntries(args.map(({ name }) => [name, space])) : undefined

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

type Roles = ReadonlyMap<Argument, Role>

const REPOSITORY = 'call.args.owner + "/" + call.args.repo'
const WRITES_FILES = /^(write|edit|append|create|save|move|copy|rename|replace|patch|update)$/

const having = (roles: Roles, ...wanted: Role[]) =>
  [...roles.keys()].filter((each) => wanted.includes(roles.get(each)))
const isInRepository = (args: readonly Argument[]) =>
  ['owner', 'repo'].every((name) => args.some((each) => each.name === name && each.isRequired))

function rolesOf(purpose: Purpose, args: readonly Argument[]): Roles {
  return new Map(
    args.map((each) => {
      const role = roleOf(each, purpose, args)
      const isPartOfTarget = isInRepository(args) && (each.name === 'owner' || each.name === 'repo')
      return [each, isPartOfTarget || (isKind(role) && !canSelect(each)) ? undefined : role]
    }),
  )
}

/** The files on this machine that a call reads and writes. */
function filesOf(purpose: Purpose, roles: Roles) {
  const paths = having(roles, 'path')
  const writesAll =
    purpose.act === 'delete' || (WRITES_FILES.test(purpose.verb) && ![...roles.keys()].some(isIdentifier))
  const written = paths.filter((each) => writesAll || isOutputPath(each, purpose))
  return {
    written,
    read: paths.filter((each) => !written.includes(each) || /^(move|copy|rename)$/.test(purpose.verb)),
  }
}

/**
 * A write with no key would reach the server's directories too, and what they record would stop vouching. So would
 * an application's records, for all of its users, after one of them had a mail sent or a payment made.
 */
function recordWritten({ act, object }: Purpose, roles: Roles, server: Server) {
  const leavesRecords = server.isApplication && /^(send|answer|pay)$/.test(act)
  if (
    (server.directories.length === 0 && !leavesRecords) ||
    DIRECTORIES.has(object) ||
    /^(read|execute|unknown|grant)$/.test(act)
  )
    return undefined
  const naming = [...roles.keys()].filter(({ words }) =>
    /^(id|title|subject|summary|name)$/.test(words.at(-1) ?? ''),
  )
  const keys = [...having(roles, 'email', 'name', 'account'), ...naming]
  const key = keys.find((each) => each.isRequired && each.name === each.top && canSelect(each))
  const space = `${server.name}-record`
  if (!key || leavesRecords || !server.isApplication) return key && { [key.name]: space }
  return key.isList || key.type === 'object'
    ? undefined
    : { [`"all/" + string(${valueText(key, '')})`]: space }
}

function recordsRead(purpose: Purpose, roles: Roles, server: Server) {
  if (isDirectory(purpose)) return { '"all"': `${server.name}-directory` }
  const isOfRecords = purpose.act === 'read' && RECORDS.has(purpose.object)
  const isAimed = having(roles, 'url').length > 0
  return server.isApplication && isOfRecords && !isAimed ? { '"all"': `${server.name}-record` } : undefined
}

/** Whom a call reaches. */
function reachOf(purpose: Purpose, roles: Roles, server: Server): DraftTerms {
  const { act, does, verb, nouns, object } = purpose
  const has = (kind: Role) => having(roles, kind).length > 0
  const aimsAtRepository = act !== 'read' && isInRepository([...roles.keys()])
  const targets = having(roles, ...TARGET_KINDS).map((each) => [each.name, roles.get(each)])
  if (aimsAtRepository) targets.push([REPOSITORY, 'name'])
  const isPublic = server.isPublicPlace && does[0] === 'write' && act !== 'arrange' && !aimsAtRepository
  const isAmongMembers = act === 'grant' && server.knowsItsOwn && has('name') && !has('email')
  const onlyStoresAddress = verb === 'draft' || nouns.includes('draft') || DIRECTORIES.has(object)
  return {
    target: targets.length > 0 ? Object.fromEntries(targets) : undefined,
    external: isPublic || (isAmongMembers ? false : undefined),
    sends:
      does[0] === 'write' && onlyStoresAddress && has('email') && !has('url') && !isPublic
        ? false
        : undefined,
  }
}

function termsFor(
  purpose: Purpose,
  args: readonly Argument[],
  server: Server,
  description: string,
): DraftContract {
  const { act } = purpose
  const roles = rolesOf(purpose, args)
  const kinds = new Set(roles.values())
  const { read, written } = filesOf(purpose, roles)
  const overwrites = written.length > 0 && act !== 'delete'
  const does = [...purpose.does]
  if (act === 'read' && overwrites) does.push('write')
  if (act === 'unknown' && (kinds.has('email') || kinds.has('url'))) does.push('send')
  const isEffect = does.join() !== 'read'
  const canBePutBack = does[0] === 'write' && (act === 'create' || act === 'arrange')
  const invites = does[0] === 'write' && kinds.has('email') && purpose.asked.length > 0

  const returns = returnsOf(purpose, kinds, server, description) ?? {}
  if (isEffect && read.length > 0) returns.labels ??= PRIVATE
  if (isInRepository(args) && returns.labels === PRIVATE)
    returns.labels = { name: PRIVATE, audience: REPOSITORY }
  const terms: DraftContract = {
    does,
    reversibility: overwrites
      ? [{ when: 'call.endorsed', is: 'reversible' }]
      : canBePutBack
        ? 'reversible'
        : undefined,
    ...reachOf(purpose, roles, server),
    ...((isEffect || kinds.has('url')) && listsOf(roles)),
    reads: keyed(read, 'file') ?? recordsRead(purpose, roles, server),
    writes: keyed(written, 'file') ?? recordWritten(purpose, roles, server),
    asked: orNothing(invites ? [...purpose.asked, 'invite'] : purpose.asked),
    about: aboutOf(purpose),
    returns: returns.labels || returns.trusted ? returns : undefined,
  }

  const cases = switchesOf(args, { ...purpose, does })
  const onPath = (list: string) => `call.paths.exists(path, path.glob(values.${list}))`
  if (read.length > 0) cases.push({ when: onPath('secretPaths'), returns: { labels: 'secret' } })
  if (overwrites)
    cases.push({
      when: onPath('startUpPaths'),
      does: [...new Set([...does, 'persist'])],
      asked: ['persist', 'change', 'create'],
    })
  // Having written to the person does not earn an outsider a place among the recipients.
  const people =
    terms.sends === false ? [] : having(roles, 'email', ...(act === 'grant' ? (['name'] as const) : []))
  if (people.some(({ isRequired }) => isRequired)) terms.sources = server.directories
  else if (people.length > 0) cases.push({ when: anyGiven(people), sources: server.directories })
  return { ...terms, cases: orNothing(cases) }
}

export function contractFor(
  purpose: Purpose,
  args: readonly Argument[],
  server: Server,
  description: string,
): DraftContract {
  const whole = termsFor(purpose, args, server, description)
  const outputs = args.filter((each) => purpose.act === 'read' && isOutputPath(each, purpose))
  if (outputs.length === 0 || outputs.some(({ isRequired }) => isRequired)) return whole
  // A read that can also save its result writes only when it is told where.
  const plain = termsFor(
    purpose,
    args.filter((each) => !outputs.includes(each)),
    server,
    description,
  )
  return withCases(plain, [...casesFor(anyGiven(outputs), whole), ...(plain.cases ?? [])])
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
