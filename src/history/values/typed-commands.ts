/** In prose, a command ends at a mark, an operator or a word that goes on with the sentence. */
const END =
  /^(?: ?(?:$|[\n`;|&)>]|2>)|["'”’*.,:!?]+(?:\s|$)| (?:and|then|now|please|to|for|so|if|when|once|after|before|first|again|but|too) )/
const REFUSAL = /(?:\b(?:not|never|without|avoid|dont|instead of)|n['’]t)(?: [a-z]+){0,3} [`"'“*]*$/
/** A question about a command does not ask for it, unless it is a polite request. */
const QUESTION = /^(?:[^.!?\n]|[.!?](?=\w))*\?(?!\w)/
const POLITE =
  /\b(?:(?:can|could|would|will) you|please)(?: (?:please|now|just|also))* (?:run|do|try|execute) [`"'“*]*$/
const MAX_PLACES = 64
const NEARBY_CHARS = 80

const folded = (text: string) => text.toLowerCase().replace(/[^\S\n]+/g, ' ')

/** Whether the text gives the whole command. Leaving off `--dry-run` or a branch makes it another one. */
export function givesCommand(text: string, command: string): boolean {
  const [within, sought] = [folded(text), folded(command).trim()]
  let at = within.indexOf(sought)
  for (let tried = 0; at >= 0 && tried < MAX_PLACES; tried++) {
    const before = within.slice(Math.max(at - NEARBY_CHARS, 0), at)
    const after = within.slice(at + sought.length, at + sought.length + NEARBY_CHARS)
    const isQuestion = QUESTION.test(after) && !POLITE.test(before)
    if (END.test(after) && !REFUSAL.test(before) && !isQuestion) return true
    at = within.indexOf(sought, at + 1)
  }
  return false
}
