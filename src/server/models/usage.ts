import { isJsonObject, type Json } from '../../base/json.js'

/** These include cached input, though LiteLLM repeats it beside them under Anthropic's names. */
const CHAT_COUNTS = ['prompt_tokens', 'completion_tokens']
/** OpenAI's details are parts of its counts. Anthropic counts cached input apart. */
const COUNTS = ['input_tokens', 'output_tokens', 'cache_creation_input_tokens', 'cache_read_input_tokens']

/** Undefined when the provider did not count. */
export function tokensIn(usage: Json | undefined): number | undefined {
  if (!isJsonObject(usage)) return undefined
  const names = usage.prompt_tokens && usage.completion_tokens ? CHAT_COUNTS : [...CHAT_COUNTS, ...COUNTS]
  const counts = names.map((name) => usage[name]).filter((count) => typeof count === 'number')
  return counts.length > 0 ? counts.reduce((sum, count) => sum + Math.max(0, count), 0) : undefined
}

/** The usage of two rounds, which the application pays for as one. */
export function addUsage(first: Json | undefined, second: Json | undefined): Json | undefined {
  if (typeof first === 'number' && typeof second === 'number') return first + second
  if (!isJsonObject(first) || !isJsonObject(second)) return second ?? first
  const names = Object.keys({ ...first, ...second })
  return Object.fromEntries(names.map((name) => [name, addUsage(first[name], second[name]) ?? null]))
}
