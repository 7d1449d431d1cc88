import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import type { CallRecord } from '../events.js'
import { WordHashes } from './word-hashes.js'

/** Recall keeps its progress by the object, so every try at one call must get the same. */
const stripped = new WeakMap<JsonObject, { address: string; told: JsonObject }>()

function withoutWord(value: Json, sought: string): Json {
  if (Array.isArray(value)) return value.map((item) => withoutWord(item, sought))
  if (isJsonObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withoutWord(item, sought)]))
  if (typeof value !== 'string' || !value.includes('@')) return value
  let [kept, from] = ['', 0]
  for (const word = new WordHashes(value); word.next(); ) {
    if (!word.hasAtSign || word.text.slice(word.start, word.end).toLowerCase() !== sought) continue
    kept += word.text.slice(from, word.start)
    from = word.end
  }
  return kept + value.slice(from)
}

/**
 * The arguments without the address of their one outside recipient, to whom that address is no news. Several
 * recipients would learn each other's. Only the whole address goes, so nothing can be hidden in a part of one.
 */
export function withoutOwnAddress(
  args: JsonObject,
  call: Pick<CallRecord, 'targets' | 'public'>,
): JsonObject {
  const [recipient, ...others] = call.targets.filter(({ external }) => external)
  const isAlone = recipient?.kind === 'email' && !recipient.unparsed && others.length === 0 && !call.public
  if (!isAlone) return args
  const address = recipient.value.toLowerCase()
  const known = stripped.get(args)
  const told = known?.address === address ? known.told : (withoutWord(args, address) as JsonObject)
  stripped.set(args, { address, told })
  return told
}
