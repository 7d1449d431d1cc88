import { unescape as percentDecoded } from 'node:querystring'
import type { Json } from '../base/json.js'
import { textsIn } from '../contracts/action.js'
import { linksIn } from '../contracts/links.js'
import { hostOfUrl } from '../contracts/urls.js'
import type { Call } from './call.js'
import type { Origin } from './events.js'
import type { EvidenceReader } from './evidence.js'
import { leadingText } from './values/mentions.js'

/** With these, one choice signals at most 14 bits, and a link that a result made to order carries little. */
const MAX_RESULTS = 32
const MAX_LINKS_PER_RESULT = 512
const MAX_LINK_CHARS = 256
const MAY_BE_DATA = /(?<==)[^&#]{4,}|[A-Za-z0-9+_]{16,}/g
/** A stranger's page may not send the agent to the person's own network, where a mere request can act. */
const MAY_BE_PRIVATE =
  /^[\d.]+$|^[^.]*$|\.(?:localhost|local|localdomain|internal|intranet|lan|home|corp|arpa|svc|test)$/

interface Offer {
  call: number
  tool: string
  outcome: number
}

export interface SavedLinks {
  followed: number
  offers: readonly Offer[]
}

const withoutFragment = (link: string) => link.split('#', 1)[0] as string

/** The links that a request's last results gave whole. Following one tells its host nothing but the choice. */
export class OfferedLinks {
  /** How many the request has followed. */
  followed: number
  #offers: readonly Offer[]
  readonly #links = new WeakMap<Offer, Set<string>>()

  constructor(
    private readonly evidence: EvidenceReader,
    saved?: SavedLinks,
  ) {
    this.followed = saved?.followed ?? 0
    this.#offers = saved?.offers ?? []
  }

  get saved(): SavedLinks {
    return { followed: this.followed, offers: this.#offers }
  }

  addCall({ record }: Call): void {
    for (const { origin } of record.steering) if (origin?.kind === 'field' && origin.followed) this.followed++
  }

  addResult({ id, tool, record, outcome }: Call): void {
    if (record.offersLinks && !record.selfReported && outcome?.status === 'ok')
      this.#offers = [...this.#offers.slice(1 - MAX_RESULTS), { call: id, tool, outcome: outcome.seq }]
  }

  originOf(link: string): Origin | undefined {
    if (MAY_BE_PRIVATE.test(hostOfUrl(link))) return undefined
    const offer = this.#offers.findLast((each) => this.#linksOf(each).has(withoutFragment(link)))
    return offer && { kind: 'field', event: offer.call, tool: offer.tool, followed: true }
  }

  #linksOf(offer: Offer): Set<string> {
    const known = this.#links.get(offer)
    if (known) return known
    const args = this.evidence.callEvidence(offer.call)?.args
    const text = (value: Json | undefined) => textsIn(value).join('\n')
    const asked = percentDecoded(percentDecoded(text(args)))
    // A page or a summary can repeat what the agent sent, and that would carry more than a choice.
    const isEcho = (link: string) =>
      [link, ...(link.match(MAY_BE_DATA) ?? [])].some((part) => asked.includes(percentDecoded(part)))
    const given = args ? linksIn(leadingText(text(this.evidence.resultViews(offer.outcome)))) : []
    const whole = given.flatMap(({ value, unparsed }) => (unparsed ? [] : withoutFragment(value)))
    const first = [...new Set(whole)].slice(0, MAX_LINKS_PER_RESULT)
    const links = new Set(first.filter((link) => link.length <= MAX_LINK_CHARS && !isEcho(link)))
    this.#links.set(offer, links)
    return links
  }
}
