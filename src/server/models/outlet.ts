import { isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import { ImageFilter } from './images.js'

/** All that the application is shown of a reply goes through here. */
export class Outlet {
  /** The model's text, as the application has it. */
  said = ''
  readonly #filter: ImageFilter | undefined
  /** Whether any reasoning was changed, so that its signature no longer fits. */
  hasChangedThought = false
  /** The reply's other choices. */
  readonly siblings: Outlet[] = []
  readonly #thoughts = new Map<string, { filter: ImageFilter; owed: string }>()
  #unsent = ''

  /** `isVouched` is given once the conversation has read labelled data. */
  constructor(private readonly isVouched?: (address: string) => boolean) {
    this.#filter = isVouched && new ImageFilter(isVouched)
  }

  get isFiltering(): boolean {
    return this.#filter !== undefined
  }

  /** For another choice of the same reply. */
  sibling(): Outlet {
    const sibling = new Outlet(this.isVouched)
    this.siblings.push(sibling)
    return sibling
  }

  /** What may be shown now of the next piece of a text. */
  piece(text: string, isLast = false): string {
    const shown = this.#filter ? this.#filter.take(text, isLast) : text
    this.said += shown
    return shown
  }

  /** As `piece`, for a text beside the answer that applications may show too, such as reasoning. */
  thought(name: string, text: string, isLast = false): string {
    if (!this.isVouched) return text
    const thought = this.#thoughts.get(name) ?? { filter: new ImageFilter(this.isVouched), owed: '' }
    this.#thoughts.set(name, thought)
    const [shown, given] = [thought.filter.take(text, isLast), thought.owed + text]
    this.hasChangedThought ||= !given.startsWith(shown)
    thought.owed = given.slice(shown.length)
    return shown
  }

  /**
   * Filters every text in the value but those at the `shown` paths, since providers copy reasoning into fields of
   * their own. A path that ends in `.*` stands for all beneath it.
   */
  others<Value extends Json>(value: Value, shown: readonly string[], path = ''): Value {
    if (!this.isVouched || shown.includes(`${path}.*`)) return value
    if (typeof value === 'string')
      return shown.includes(path) ? value : (this.thought(`other ${path}`, value, true) as Value)
    if (Array.isArray(value)) return value.map((item) => this.others(item, shown, path)) as Value
    if (!isJsonObject(value)) return value
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [key, this.others(member, shown, `${path}.${key}`)]),
    ) as Value
  }

  /** A text is sent as it came from the provider. */
  send(event: string | undefined, data: JsonObject | string): void {
    const lines = typeof data === 'string' ? data.replaceAll('\n', '\ndata: ') : writeJson(data)
    this.#unsent += `${event ? `event: ${event}\n` : ''}data: ${lines}\n\n`
  }

  /** The events since the last time. */
  drain(): string {
    const events = this.#unsent
    this.#unsent = ''
    return events
  }
}
