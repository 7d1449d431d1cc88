/** Reads what a tool does from its name, and from its description where the name leaves it open. */
import { singular, wordsOfName } from '../base/words.js'
import { type Act, ALSO_NOUNS, JOINERS, PLAINLY_READS, READ_NOUNS, VAGUE, VERBS } from './lexicon.js'

export interface Reading {
  act: Act
  verb: string
  /** The name's other words, in the singular. */
  nouns: string[]
  /** Why it may be wrong. */
  doubt?: string
}

/** From the mildest to the gravest. */
const BY_GRAVITY: readonly Act[] = [
  ...['read', 'arrange', 'create', 'change', 'operate', 'unknown', 'answer', 'send'],
  ...['persist', 'grant', 'buy', 'pay', 'delete', 'execute'],
] as Act[]
/** A description may say these of a tool that only reads: "Runs a search", "Creates a report". */
const LOOSE_IN_PROSE: readonly (Act | undefined)[] = ['read', 'create', 'execute', undefined]
const OPENING_WORDS = 14

export const graver = (first: Act, second: Act) => BY_GRAVITY.indexOf(first) > BY_GRAVITY.indexOf(second)

function stemOf(word: string): string | undefined {
  return [word, word.replace(/s$/, ''), word.replace(/es$/, ''), word.replace(/ies$/, 'y')].find((each) =>
    VERBS.has(each),
  )
}

/** The verbs with which a description opens: one, or several as in "Gets or creates" and "List, add or remove". */
function openingVerbs(description: string): string[] {
  const sentence =
    description.replace(/^[^\n.]{0,30}[|:\]*]\s+(?:1\.\s*)?/, '').split(/\.\s|\n\n/, 1)[0] ?? ''
  const words = (sentence.toLowerCase().match(/[a-z]+|,/g) ?? []).slice(0, OPENING_WORDS)
  const first = words.findIndex((word, at) => {
    const stem = stemOf(word)
    return stem && !VAGUE.has(stem) && (at === 0 || !ALSO_NOUNS.has(stem) || words[at - 1] === 'to')
  })
  if (first < 0) return []
  const joined = words.slice(first + 1).filter((word, at) => {
    const [before, stem] = [words[first + at] as string, stemOf(word)]
    // Verbs in one list have one ending, which tells "Lists labels and updates" from "List labels and updates".
    const agrees = (stem === word) === (stemOf(words[first] as string) === words[first])
    return stem && agrees && !ALSO_NOUNS.has(stem) && (before === ',' || JOINERS.has(before))
  })
  return [words[first] as string, ...joined].map((word) => stemOf(word) as string)
}

const gravest = (verbs: readonly string[]) =>
  verbs.reduce<string | undefined>(
    (worst, verb) => (worst && !graver(VERBS.get(verb) as Act, VERBS.get(worst) as Act) ? worst : verb),
    undefined,
  )

/** The verb of a name. `described` breaks the tie in names such as `share_list`. */
function verbIn(words: readonly string[], described: string | undefined): string | undefined {
  const verbs = words.filter((word) => VERBS.has(word) && !VAGUE.has(word))
  const [first] = verbs
  if (first === undefined) return undefined
  const joined = words.filter(
    (word, at) => VERBS.has(word) && JOINERS.has(words[at - 1] ?? '') && !ALSO_NOUNS.has(word),
  )
  if (joined.length > 0) return gravest([first, ...joined])
  const describedAct = described && VERBS.get(described)
  const plain = verbs.find((verb) => !ALSO_NOUNS.has(verb))
  if (VERBS.get(first) === 'read') {
    const effect = verbs.find((verb) => VERBS.get(verb) !== 'read' && !ALSO_NOUNS.has(verb))
    return PLAINLY_READS.has(first) || describedAct === 'read' ? first : (effect ?? first)
  }
  if (!ALSO_NOUNS.has(first)) return first
  const agreeing = verbs.find((verb) => VERBS.get(verb) === describedAct)
  // Only the description can tell that `run_query` or `order_status` changes nothing.
  if (describedAct === 'read') return agreeing ?? (words.length > 1 && described ? described : first)
  if (plain && (VERBS.get(plain) !== 'read' || !describedAct)) return plain
  return agreeing ?? (words[0] === first ? first : (described ?? first))
}

export function readName(name: string, description: string): Reading {
  const words = wordsOfName(name)
  const opening = openingVerbs(description)
  const described = gravest(opening)
  const named = verbIn(words, described)
  const reading = (verb: string, doubt?: string): Reading => ({
    ...{ act: VERBS.get(verb) as Act, verb, doubt },
    nouns: words.filter((_, at) => at !== words.indexOf(verb)).map(singular),
  })
  if (named && VERBS.get(named) === 'read') {
    const isJoined = opening.length > 1 && VERBS.get(opening[0] as string) === 'read'
    const act = VERBS.get(described ?? '')
    const isContradicted = isJoined
      ? act !== 'read'
      : !LOOSE_IN_PROSE.includes(act) && !ALSO_NOUNS.has(described ?? '')
    if (isContradicted) return reading(described as string, 'named as a read, but described as more')
  }
  if (named) return reading(named, words.includes(named) ? undefined : 'guessed from its description')
  const nouns = words.map(singular)
  const isVague = words.some((word) => VAGUE.has(word))
  if (described && !(isVague && VERBS.get(described) === 'read'))
    return reading(described, 'guessed from its description')
  if (!isVague && READ_NOUNS.has(nouns.at(-1) ?? ''))
    return { act: 'read', verb: 'get', nouns, doubt: 'no verb in its name' }
  return { act: 'unknown', verb: '', nouns, doubt: 'nothing says what it does' }
}

/** One value of an argument that chooses the operation, such as `delete` or `get_comments`. */
export function readOperation(value: string, tool: Reading): Reading | undefined {
  const words = wordsOfName(value)
  const verb = verbIn(words, undefined)
  const nouns = [...tool.nouns, ...words.filter((word) => word !== verb).map(singular)]
  if (verb === 'post' && words.length === 1) return { act: 'unknown', verb, nouns }
  if (verb) return { act: VERBS.get(verb) as Act, verb, nouns }
  return READ_NOUNS.has(nouns.at(-1) ?? '') ? { act: 'read', verb: 'get', nouns } : undefined
}
