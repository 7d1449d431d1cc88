// Showing an image fetches its address, and the address can carry whatever the model has read.

/** What may open an image: Markdown's, or any HTML tag. Structured output can spell them with JSON escapes. */
const OPENING = /(?:!|\\u0021)(?:\[|\\u005b)|<(?=[a-z]|\\u00[4-7])|\\u003c/gi
/** The end of a piece of text that the next piece may turn into an opening. */
const PARTIAL_OPENING = /(?:!|<|\\u0021)?(?:\\(?:u[\da-f]{0,3})?)?$/i
const PARTIAL_CHARS = 11
const PLAIN_IMAGE = /^!\[[^[\]\\`<>]*\]\( *([^\s()<>\\]+)(?: +"[^"\\]*")? *\)/
const UNFINISHED_IMAGE = /^!\[[^[\]\\`<>]*(?:\](?:\([^()\n]*)?)?$/
const TAG_NAME = /^<[a-z\d-]*(?:[\s/>\\]|$)/i
/** A quote counts only where it starts a value, as for a browser. */
const WHOLE_TAG = /^<(?:=\s*"[^"]*"|=\s*'[^']*'|=(?!\s*["'])|[^=>])*>/
/** A link loads nothing until it is followed. */
const LINK = /^<a(?:\s+(?:href|title|target|rel)="[^"<>]*")+\s*>$/i
const MAX_MARKUP_CHARS = 2048

/** Browsers skip white space in an address, and character references and backslashes can spell any. */
const mayBeRemote = (text: string) => /\/\/|http|[&\\]/i.test(text.replace(/\s/g, ''))

const mayLoad = (tag: string) =>
  /^<style|\\/i.test(tag) || (tag.includes('=') && mayBeRemote(tag) && !LINK.test(tag))

/** Makes inert each image that is not vouched for, in texts that arrive in pieces and may be shown joined. */
export class ImageFilter {
  #waiting = ''
  /** The part of an opening with which the last text ended. A gap keeps the next text from completing it. */
  #ending = ''

  constructor(private readonly isVouched: (address: string) => boolean) {}

  /** As much as can be shown so far; with `isLast`, all the rest of this text. */
  take(piece: string, isLast = false): string {
    const mayComplete = this.#ending === '!' ? /^[[\\]/.test(piece) : this.#ending && piece
    const text = this.#waiting + (mayComplete ? ' ' : '') + piece
    if (text === '') return text
    let shown = ''
    let at = 0
    for (;;) {
      OPENING.lastIndex = at
      const opening = OPENING.exec(text)
      const partial = opening ? '' : (PARTIAL_OPENING.exec(text.slice(at).slice(-PARTIAL_CHARS))?.[0] ?? '')
      this.#ending = isLast ? partial : ''
      const start = opening?.index ?? text.length - (isLast ? 0 : partial.length)
      shown += text.slice(at, start)
      at = start
      const markup = text.slice(at, at + MAX_MARKUP_CHARS)
      const judged = opening && this.#judge(opening[0], markup, isLast || markup.length === MAX_MARKUP_CHARS)
      if (!judged) break
      shown += judged.shown
      at += judged.length
    }
    this.#waiting = text.slice(at)
    return shown
  }

  /** Undefined while more text could change the answer. */
  #judge(opening: string, markup: string, isAll: boolean): { shown: string; length: number } | undefined {
    const { length } = opening
    if (/3c$/i.test(opening)) return { shown: '&lt;', length }
    if (opening === '<') {
      if (!TAG_NAME.test(markup)) return { shown: opening, length }
      const tag = WHOLE_TAG.exec(markup)?.[0]
      if (tag === undefined && !isAll) return undefined
      return { shown: tag === undefined || mayLoad(tag) ? '&lt;' : opening, length }
    }
    const [image, address = ''] = PLAIN_IMAGE.exec(markup) ?? []
    if (image === undefined)
      return !isAll && UNFINISHED_IMAGE.test(markup) ? undefined : { shown: '(image withheld) [', length }
    if (!mayBeRemote(address) || this.isVouched(address)) return { shown: opening, length }
    return { shown: '(image withheld)', length: image.length }
  }
}
