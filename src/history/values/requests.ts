/**
 * What a person asks for, read from their sentences with the policy's word lists. A word asks for something only
 * where a command can stand, so "the mail from Ana" and "do not delete it" ask for nothing.
 */
import { singular } from '../../base/words.js'
import type { Target } from '../../contracts/contract.js'
import { leadingText, type Span, wordsIn } from './mentions.js'
import { ValueIndex } from './value-index.js'

/** `values.asking` in packs/builtin.yaml, which says what each list is for. */
export interface Wording {
  acts: ReadonlyMap<string, readonly string[]>
  /** The words of all acts, and any that a contract asks for by itself. */
  verbs: ReadonlySet<string>
  /** For each noun, the things that it can mean. */
  things: ReadonlyMap<string, readonly string[]>
  openers: ReadonlySet<string>
  falseOpeners: ReadonlySet<string>
  fronts: ReadonlySet<string>
  objects: ReadonlySet<string>
  prohibitions: ReadonlySet<string>
  resumers: ReadonlySet<string>
  towards: ReadonlySet<string>
  aside: ReadonlySet<string>
  afterObject: ReadonlySet<string>
  ownNames: ReadonlySet<string>
  selves: ReadonlySet<string>
  addresses: ReadonlySet<string>
  senders: ReadonlySet<string>
}

const ENDS_SENTENCE = /^[.!?;。]$/
const ITEM_MARK = /^(?:[-*•:]|\d+\)?)$/
const IS_ADDRESS = /.@.|:\/\/|^www\.|\d{6}/
const IS_AMOUNT = /^[$€£¥₹]?\d[\d,.]*[$€£¥₹]?$/
const POSSESSIVE = /['’]s$/
const MAX_REQUESTS = 256
const MAX_STATED_WORDS = 256

const folded = (span: Span | undefined) => span?.text.toLowerCase().replace('’', "'") ?? ''

/** One thing that was asked for: a verb, and the words up to the next such verb or the sentence's end. */
export class Request {
  /** The things that its object names. */
  readonly things: string[] = []
  /** The words that can name whom it is for. */
  readonly #aim: string[] = []
  #index: ValueIndex<true> | undefined
  readonly #isForSelf: boolean

  constructor(
    readonly verb: string,
    words: readonly Span[],
    wording: Wording,
  ) {
    const answers = wording.acts.get('answer')?.includes(verb)
    this.#isForSelf = wording.selves.has(folded(words[0])) && !wording.openers.has(folded(words[1]))
    let isAside = false
    let isObject = true
    for (const word of words) {
      const text = folded(word)
      if (wording.aside.has(text)) [isAside, isObject] = [!answers, false]
      else if (wording.towards.has(text)) isAside = false
      if (wording.afterObject.has(text)) isObject = false
      if (isObject)
        this.things.push(...(wording.things.get(IS_AMOUNT.test(text) ? '0' : singular(text)) ?? []))
      if (!isAside && (answers || !POSSESSIVE.test(text))) this.#aim.push(word.text)
    }
  }

  /** Takes the addresses that other sentences state, as in "Invite Ana. Her address is …", if it has none itself. */
  addStated(words: readonly string[]): void {
    if (!this.#aim.some((word) => IS_ADDRESS.test(word))) for (const word of words) this.#aim.push(word)
  }

  isFor(value: Target | string): boolean {
    if (this.#isForSelf) return false
    if (!this.#index) {
      this.#index = new ValueIndex<true>(() => '')
      this.#index.addText(this.#aim.join(' '), true)
    }
    return this.#index.find(value).length > 0
  }
}

function sentencesIn(text: string): Span[][] {
  const sentences: Span[][] = [[]]
  for (const word of wordsIn(text)) {
    if (ENDS_SENTENCE.test(word.text)) sentences.push([])
    else sentences.at(-1)?.push(word)
  }
  return sentences
}

/** Where each command of the sentence starts. A prohibition is among them, since it ends the command before it. */
function commandsIn(
  sentence: readonly Span[],
  text: string,
  wording: Wording,
): { at: number; verb?: string }[] {
  const commands: { at: number; verb?: string }[] = []
  const words = sentence.map(folded)
  let isProhibited = false
  let isFronted = false
  for (const [at, { text: written, start }] of sentence.entries()) {
    const [earlier = '', previous = '', own = '', next = ''] = [-2, -1, 0, 1].map((step) => words[at + step])
    const among = (list: ReadonlySet<string>) => [`${own} ${next}`, own].find((each) => list.has(each))
    const startsLine = at === 0 || text.slice(sentence[at - 1]?.start, start).includes('\n')
    const isFirst = startsLine || ITEM_MARK.test(previous) || (previous === ')' && ITEM_MARK.test(earlier))
    const isOpened =
      (previous === ',' || wording.openers.has(previous)) &&
      !wording.falseOpeners.has(`${earlier} ${previous}`)
    if (wording.resumers.has(own)) isProhibited = false
    if (isFirst || isOpened)
      isFronted = among(wording.fronts) !== undefined || (isFronted && previous !== ',')
    if (!(isFirst || isOpened || (isFronted && wording.objects.has(next)))) continue
    if (among(wording.prohibitions)) {
      isProhibited = true
      commands.push({ at })
    }
    // Within a sentence, "Mark" and "Bill" are people.
    const isName = previous !== ',' && !isFirst && /^\p{Lu}\p{Ll}/u.test(written)
    const verb = !isProhibited && !isName && among(wording.verbs)
    if (!verb) continue
    commands.push({ at, verb })
    isFronted = false
  }
  return commands
}

export function requestsIn(message: string, wording: Wording): Request[] {
  const text = leadingText(message)
  const requests: Request[] = []
  const stated: string[] = []
  for (const sentence of sentencesIn(text)) {
    const commands = commandsIn(sentence, text, wording)
    for (const [index, { at, verb }] of commands.entries()) {
      if (verb && requests.length < MAX_REQUESTS)
        requests.push(new Request(verb, sentence.slice(at + 1, commands[index + 1]?.at), wording))
    }
    const words = sentence.map(folded)
    const statesAddress =
      words.some((word) => wording.addresses.has(singular(word))) &&
      !words.some((word) => wording.senders.has(word))
    if (commands.length === 0 && statesAddress) for (const word of sentence) stated.push(word.text)
  }
  for (const request of requests) request.addStated(stated.slice(0, MAX_STATED_WORDS))
  return requests
}
