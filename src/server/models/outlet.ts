import { type JsonObject, writeJson } from '../../base/json.js'
import { ImageFilter } from './images.js'

/** All that the application is shown of a reply goes through here. */
export class Outlet {
  /** The model's text, as the application has it. */
  said = ''
  readonly #filter: ImageFilter | undefined
  #unsent = ''

  /** `isVouched` is given once the conversation has read labelled data. */
  constructor(private readonly isVouched?: (address: string) => boolean) {
    this.#filter = isVouched && new ImageFilter(isVouched)
  }

  /** For another choice of the same reply. */
  sibling(): Outlet {
    return new Outlet(this.isVouched)
  }

  /** What may be shown now of the next piece of a text. */
  piece(text: string, isLast = false): string {
    const shown = this.#filter ? this.#filter.take(text, isLast) : text
    this.said += shown
    return shown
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
