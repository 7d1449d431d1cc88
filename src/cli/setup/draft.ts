import { isJsonObject, type Json } from '../../base/json.js'
import type { TargetKind, ToolDefinition } from '../../contracts/contract.js'
import { argumentsOf } from './known-servers.js'

/** It never says what is trusted or reversible, so both take the worst case whatever a server claims. */
export interface DraftContract {
  does: string[]
  target?: Record<string, TargetKind>
  content?: string[]
  steers?: string[]
}

/** Words in a tool's name that outweigh its claim to be read-only. */
const VERB_WORDS: Record<string, RegExp> = {
  write: /^(write|create|update|edit|set|add|put|insert|move|rename|save|modify|append)$/,
  send: /^(send|post|publish|reply|forward|upload|push|notify|submit)$/,
  grant: /^(grant|share|invite)$/,
  persist: /^(schedule|install|subscribe)$/,
  delete: /^(delete|remove|drop|destroy|purge|truncate)$/,
  pay: /^(pay|transfer|refund|charge|purchase|buy)$/,
  execute: /^(run|exec|execute|eval|evaluate)$/,
}
const READ_WORD = /^(get|list|read|search|find|describe|show|view)$/
const KIND_WORDS: [TargetKind, RegExp][] = [
  ['url', /^(urls?|uris?|href|link|endpoint|webhook)$/],
  ['email', /^(emails?|cc|bcc|recipients?)$/],
  ['path', /^(paths?|filepath|filename|directory|dir|folder)$/],
]
const KIND_OF_FORMAT = new Map<Json | undefined, TargetKind>([
  ['uri', 'url'],
  ['url', 'url'],
  ['email', 'email'],
])
const PROSE = /^(body|text|content|message|comment|description|title|subject|summary|note)$/
/** Any other name would be read as an expression. */
const PLAIN_ARGUMENT = /^[A-Za-z_]\w*$/

const wordsIn = (name: string) =>
  name
    .replace(/(?<=[a-z\d])(?=[A-Z])/g, '_')
    .toLowerCase()
    .split(/[^a-z\d]+/)

function kindOf(name: string, schema: Json | undefined, sends: boolean): TargetKind | undefined {
  const { type, format, items } = isJsonObject(schema) ? schema : ({} as Record<string, undefined>)
  if (type === 'array') return kindOf(name, items, sends)
  if (['boolean', 'number', 'integer', 'object'].includes(String(type))) return undefined
  const word = sends && name === 'to' ? 'email' : (wordsIn(name).at(-1) as string)
  return KIND_OF_FORMAT.get(format) ?? KIND_WORDS.find(([, words]) => words.test(word))?.[0]
}

function verbsOf({ name, annotations }: ToolDefinition): string[] {
  const hints = isJsonObject(annotations) ? annotations : {}
  const words = wordsIn(name)
  // In "get_post" and "list_runs" the later words are nouns, but not in "get_or_create".
  const isNamedAsRead = READ_WORD.test(words[0] as string) && !words.some((word) => /^(or|and)$/.test(word))
  const named = Object.entries(VERB_WORDS).flatMap(([verb, pattern]) =>
    !isNamedAsRead && words.some((word) => pattern.test(word)) ? [verb] : [],
  )
  if (hints.readOnlyHint === true && named.length === 0) return ['read']
  // As in MCP itself, a tool reaches the outside world unless it says otherwise.
  const reach = hints.openWorldHint === false ? [] : ['send']
  return [...new Set([...(named.length > 0 ? named : ['write']), ...reach])]
}

/** A cautious guess at what a tool does, from its name, its schema and its annotations, which are only hints. */
export function draftContract(tool: ToolDefinition): DraftContract {
  const does = verbsOf(tool)
  const schemas = Object.entries(argumentsOf(tool)).filter(([name]) => PLAIN_ARGUMENT.test(name))
  const targets = schemas.flatMap(([name, schema]): [string, TargetKind][] => {
    const kind = kindOf(name, schema, does.includes('send'))
    return kind && !(kind === 'email' && does[0] === 'read') ? [[name, kind]] : []
  })
  const others = schemas.map(([name]) => name).filter((name) => !targets.some(([target]) => target === name))
  const isFetch = does[0] === 'read' && targets.some(([, kind]) => kind === 'url')
  const content =
    does[0] === 'read' || does.includes('execute') ? [] : others.filter((name) => PROSE.test(name))
  // An effect's other arguments stay unmentioned, since any of them might name a further recipient.
  const steers = isFetch ? others : []
  return {
    does,
    ...(targets.length > 0 && { target: Object.fromEntries(targets) }),
    ...(content.length > 0 && { content }),
    ...(steers.length > 0 && { steers }),
  }
}
