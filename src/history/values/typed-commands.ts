// No client marks the text that a person pastes, and a log or an issue can hold any command. So only a message of a
// shape that leaves no room for such text gives one. Any other shape costs a question.

const MAX_TYPED_CHARS = 2000
const RUN = String.raw`(?:^|[.,!] |\b(?:please|now|then|(?:can|could|would|will) you) )(?:run|execute)(?: (?:this|these|the following)(?: commands?)?)?`
/** A line that ends in "run this", and then nothing but one line or one fenced block. */
const BLOCK_TO_RUN = new RegExp(String.raw`^(.*${RUN}):?\s*\n(?:.*|\x60{3}\w*\r?\n[^\x60]*\x60{3})$`, 'i')
/** Within a line, these introduce what someone else wrote. */
const QUOTING = new RegExp(String.raw`(?<!${RUN}:?)(?:: (?!https?:\S+$)|(?:^| )["'“‘]|\x60{3})|^>`, 'i')
/** In prose, a command ends at a mark, an operator or a word that goes on with the sentence. */
const END =
  /^(?: ?(?:$|[\n`;|&)>]|2>)|["'”’*.,:!?]+(?:\s|$)| (?:and|then|now|please|to|for|so|if|when|once|after|before|first|again|but|too) )/
const REFUSAL = /(?:\b(?:not|never|without|avoid|dont|instead of)|n['’]t)(?: [a-z]+){0,3} [`"'“*]*$/
const REPORT =
  /\b(?:(?:i|we)(?: [a-z]+)? (?:ran|tried)|(?:when|whenever|if|after) (?:i|we)(?: [a-z]+){1,2}) [`"'“*]*$/
/** A question about a command does not ask for it, unless it is a polite request. */
const QUESTION = /^(?:[^.!?\n]|[.!?](?=\w))*\?(?!\w)/
const POLITE =
  /\b(?:(?:can|could|would|will) you|please)(?: (?:please|now|just|also))* (?:run|do|try|execute) [`"'“*]*$/
const MAX_PLACES = 64
const NEARBY_CHARS = 80

const folded = (text: string) => text.toLowerCase().replace(/[^\S\n]+/g, ' ')

/** The start of the message that is plainly the person's own request. */
export function typedIn(message: string): string {
  const text = message.trim()
  if (text.length > MAX_TYPED_CHARS) return ''
  const lead = BLOCK_TO_RUN.exec(text)?.[1]
  if (/[\n\r\u2028\u2029]/.test(text)) return lead !== undefined && typedIn(lead) === lead ? text : ''
  // A command in backticks has quotes and colons of its own.
  const prose = text.replace(/(?<!`)`[^`]+`/g, (code) => '_'.repeat(code.length))
  return text.slice(0, QUOTING.exec(prose)?.index)
}

/** Whether the text gives the whole command. Leaving off `--dry-run` or a branch makes it another one. */
export function givesCommand(text: string, command: string): boolean {
  const typedChars = folded(typedIn(text)).length
  if (typedChars === 0) return false
  const [within, sought] = [folded(text.trim()), folded(command).trim()]
  let at = within.indexOf(sought)
  for (let tried = 0; at >= 0 && at < typedChars && tried < MAX_PLACES; tried++) {
    const before = within.slice(Math.max(at - NEARBY_CHARS, 0), at)
    const after = within.slice(at + sought.length, at + sought.length + NEARBY_CHARS)
    const isQuestion = QUESTION.test(after) && !POLITE.test(before)
    if (END.test(after) && !REFUSAL.test(before) && !REPORT.test(before) && !isQuestion) return true
    at = within.indexOf(sought, at + 1)
  }
  return false
}
