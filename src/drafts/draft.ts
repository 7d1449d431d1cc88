/**
 * Contracts for tools that nobody has described, guessed from their names, descriptions and schemas. No model takes
 * part. A server's annotations can make a draft stricter, and never milder.
 */
import { isJsonObject } from '../base/json.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { upstreamOf } from '../contracts/resources.js'
import { graver, type Reading, readName, readOperation } from './acts.js'
import { casesFor, type DraftContract, PRIVATE, valueText, withCases } from './format.js'
import { PUBLIC_PLACES, VAGUE } from './lexicon.js'
import { purposeOf, type Server } from './purpose.js'
import { type Argument, argumentsIn, nounsOf, textOf } from './schema.js'
import { sqlContract } from './sql.js'
import { contractFor, isDirectory } from './terms.js'

export type { DraftContract }

export interface Guess {
  /** `upstream.tool` */
  tool: string
  /** All that it may do, over the cases of its contract. */
  does: string[]
  /** Why the guess may be wrong. */
  doubt?: string
}

export interface Drafts {
  /** Sections of a policy. */
  sections: {
    uses?: string[]
    labels: Record<string, { audience: string[] }>
    templates?: Record<string, { says: string; lifts: string; where: string }>
    tools: Record<string, DraftContract>
  }
  /** The least sure first. */
  guesses: Guess[]
}

interface Tool {
  name: string
  reading: Reading
  description: string
  args: Argument[]
  claims: { readOnlyHint?: unknown; destructiveHint?: unknown }
}

const CHOOSES_OPERATION = /^(operation|action|method|command|subcommand|op|verb|mode)$/
const HOLDS_CODE = /^(sql|statement|script|code|command|cmd|cypher|graphql|expression|mutation)$/
const CAN_WRITE = /\b(sql|cypher|graphql|javascript|python|shell|bash|lua|sparql|aggregation)\b/i
const MAX_OPERATIONS = 200

function toolOf(name: string, definition: ToolDefinition): Tool {
  const description = textOf(definition.description).trim()
  const claims = isJsonObject(definition.annotations) ? definition.annotations : {}
  const args = argumentsIn(definition)
  return { name, description, claims, args, reading: readName(textOf(definition.name), description) }
}

function serverOf(name: string, tools: readonly Tool[], isWanted: (tool: string) => boolean): Server {
  const words = new Set([
    ...nounsOf(name),
    ...tools.flatMap(({ reading }) => [reading.verb, ...reading.nouns]),
  ])
  const says = (pattern: RegExp) => tools.some(({ description }) => pattern.test(description))
  const isPublicPlace =
    [...words].some((word) => PUBLIC_PLACES.has(word)) ||
    says(/\b(discord|telegram|whatsapp|github|gitlab)\b/i)
  const isPasswordStore = says(/\bvault\b/i) && says(/\bpasswords?\b/i)
  const server: Server = { name, isPublicPlace, isPasswordStore, knowsItsOwn: false, directories: [] }
  const purposes = tools.map((tool) => ({ tool, purpose: purposeOf(tool.reading, tool.args, server) }))
  const isWorkspace = words.has('channel') && purposes.some(({ purpose }) => purpose.act === 'send')
  return {
    ...server,
    knowsItsOwn: !isPublicPlace && (isWorkspace || purposes.some(({ purpose }) => purpose.act === 'pay')),
    directories: purposes
      .filter(({ purpose }) => isDirectory(purpose))
      .map(({ tool }) => tool.name)
      .filter(isWanted),
  }
}

/** The reading, made graver by what the tool's arguments and annotations give away. */
function tightened({ reading, args, claims, description }: Tool): Reading {
  const free = args.filter(({ name, top, type, choices }) => name === top && type === 'text' && !choices)
  const takesCode = free.some(({ words, description: own }) => {
    const isLanguage = CAN_WRITE.test(`${reading.nouns.join(' ')} ${description} ${own}`)
    return (
      words.length === 1 &&
      (HOLDS_CODE.test(words[0] as string)
        ? isLanguage || words[0] !== 'code'
        : words[0] === 'query' && isLanguage)
    )
  })
  const isAnalysis = /^(lint|validate|analy[sz]e|search|find|check)$/.test(reading.verb)
  if (
    takesCode &&
    ((reading.act === 'read' && !isAnalysis) || reading.act === 'unknown' || reading.verb === 'apply')
  )
    return { ...reading, act: 'execute', verb: 'run', doubt: 'takes code that could change things' }
  if (reading.act === 'unknown' && claims.destructiveHint === true) return { ...reading, act: 'delete' }
  if (reading.act !== 'read') return reading
  if (
    free.some(({ words }) => words.length === 1 && /^(operation|action|method)$/.test(words[0] as string)) &&
    !/^(get|list|search)$/.test(reading.verb)
  )
    return { ...reading, act: 'unknown', doubt: 'an argument chooses what it does' }
  if (claims.readOnlyHint === false || (claims.destructiveHint === true && claims.readOnlyHint !== true))
    return { ...reading, act: 'unknown', doubt: 'named as a read, but its server says otherwise' }
  return reading
}

/** By the values of the argument that chooses it, each thing that the tool can do. */
function operationsOf(
  tool: Tool,
  whole: Reading,
): { chooser: Argument; readings: Map<string, Reading> } | undefined {
  const chooser = tool.args.find(
    ({ name, top, words, isList, choices = [] }) =>
      name === top &&
      !isList &&
      CHOOSES_OPERATION.test(words.at(-1) ?? '') &&
      choices.length <= MAX_OPERATIONS &&
      choices.some((value) => readOperation(value, whole)),
  )
  if (!chooser?.choices) return undefined
  const isNamed = tool.reading.doubt === undefined && !tool.reading.nouns.some((noun) => VAGUE.has(noun))
  const readings = chooser.choices.map((value): [string, Reading] => {
    const own = readOperation(value, whole)
    // `mark_mail` with the action "read" is no read.
    if (
      isNamed &&
      (whole.act === 'execute' ||
        !own ||
        (own.act === 'read' && whole.act !== 'read') ||
        (whole.act !== 'change' && !graver(own.act, whole.act)))
    )
      return [value, whole]
    // A mode such as "draft" or "full" says how, and not what.
    if (chooser.words.at(-1) === 'mode' && isNamed && own && own.act !== 'delete') return [value, whole]
    return [value, own ?? { ...whole, act: 'change', verb: '' }]
  })
  return readings.every(([, reading]) => reading === whole)
    ? undefined
    : { chooser, readings: new Map(readings) }
}

function contractOf(tool: Tool, server: Server): { contract: DraftContract; doubt?: string } {
  const sql = sqlContract(tool.reading, tool.args, `${tool.name} ${tool.description}`)
  if (sql) return { contract: sql }
  const whole = tightened(tool)
  const termsOf = (reading: Reading) => {
    const terms = contractFor(purposeOf(reading, tool.args, server), tool.args, server, tool.description)
    const overwrites =
      reading === whole && tool.claims.destructiveHint === true && terms.reversibility === 'reversible'
    return overwrites ? { ...terms, reversibility: undefined } : terms
  }
  const operations = operationsOf(tool, whole)
  if (!operations) {
    const contract = termsOf(whole)
    const isDisputed = tool.claims.readOnlyHint === true && whole.act !== 'read'
    const isUnaimed = contract.does.includes('send') && !contract.target
    const doubt = isDisputed
      ? 'its server calls it read-only'
      : isUnaimed
        ? 'no recipient found, so it counts as public'
        : undefined
    return { contract, doubt: whole.doubt ?? doubt }
  }

  const { chooser, readings } = operations
  const alike = new Map<string, { terms: DraftContract; values: string[] }>()
  for (const [value, reading] of readings) {
    const terms = termsOf(reading)
    const group = alike.get(JSON.stringify(terms)) ?? { terms, values: [] }
    alike.set(JSON.stringify(terms), group)
    group.values.push(value)
  }
  const chosen = valueText(chooser, String(chooser.fallback ?? ''))
  const cases = [...alike.values()].flatMap(({ terms, values }) =>
    casesFor(`${chosen} in ${JSON.stringify(values)}`, terms),
  )
  // These terms stand when no operation is given.
  const all = (key: 'does' | 'asked') => [...new Set(cases.flatMap((each) => each[key] ?? []))]
  return { contract: withCases({ does: all('does'), asked: all('asked') }, cases) }
}

const verbsOf = ({ does, sql, cases = [] }: DraftContract) =>
  sql ? ['what its SQL says'] : [...new Set([...does, ...cases.flatMap((each) => each.does ?? [])])]

/** Nothing in such a payment runs or is obeyed later, so the person's words can vouch for all that it does. */
const standingOrderTemplate = (tools: readonly string[]) => ({
  says: 'A later or repeated payment that the principal asked for, to the payee that they named.',
  lifts: 'persistence',
  where: `persist.tool in ${JSON.stringify(tools)} && persist.vouched && !persist.doubted`,
})

/** A mistaken read is the worst guess, since nothing holds a read. */
const certaintyOf = ({ doubt, does }: Guess) =>
  does.join() === 'read' ? (doubt ? 0 : 4) : doubt ? 1 : does.join() === 'write' ? 3 : 2

/**
 * `definitions` are by `upstream.tool`. Give all of a server's tools, even those for which no draft is wanted, since
 * each says something of the others.
 */
export function draftPolicy(
  definitions: ReadonlyMap<string, ToolDefinition>,
  isWanted = (_tool: string) => true,
  isApplication = false,
): Drafts {
  const byUpstream = new Map<string, Tool[]>()
  for (const [name, definition] of definitions) {
    const siblings = byUpstream.get(upstreamOf(name)) ?? []
    byUpstream.set(upstreamOf(name), siblings)
    siblings.push(toolOf(name, definition))
  }
  const drafted = [...byUpstream].flatMap(([upstream, tools]) => {
    const server = { ...serverOf(upstream, tools, isWanted), isApplication }
    return tools
      .filter(({ name }) => isWanted(name))
      .map((tool) => ({ tool: tool.name, ...contractOf(tool, server) }))
  })
  const standingOrders = drafted
    .filter(({ contract }) => contract.does.join() === 'pay,persist')
    .map(({ tool }) => tool)
  const text = JSON.stringify(Object.fromEntries(drafted.map(({ tool, contract }) => [tool, contract])))
  return {
    sections: {
      ...(/values\.s|"labels":"secret"/.test(text) && { uses: ['filesystem'] }),
      labels: { [PRIVATE]: { audience: ['internal', 'asked'] } },
      ...(standingOrders.length > 0 && {
        templates: { 'standing-order': standingOrderTemplate(standingOrders) },
      }),
      tools: JSON.parse(text),
    },
    guesses: drafted
      .map(({ tool, contract, doubt }) => ({ tool, does: verbsOf(contract), ...(doubt && { doubt }) }))
      .sort((first, second) => certaintyOf(first) - certaintyOf(second)),
  }
}
