import type { OutputOf } from '../../server/api/api.js'

type Issued = OutputOf<'tasks/open'>

const halfwayTo = ({ expiresAt }: Issued) => (Date.now() + Date.parse(expiresAt)) / 2

/** The token of a run, which may last longer than any one token does. Only the launcher can refresh it. */
export class RunToken {
  #token: string
  #renewAt: number
  #renewing: Promise<void> | undefined

  constructor(
    readonly first: Issued,
    private readonly refresh: () => Promise<Issued>,
  ) {
    this.#token = first.token
    this.#renewAt = halfwayTo(first)
  }

  async current(): Promise<string> {
    if (Date.now() < this.#renewAt) return this.#token
    this.#renewing ??= this.#renew().finally(() => {
      this.#renewing = undefined
    })
    await this.#renewing
    return this.#token
  }

  async #renew(): Promise<void> {
    const issued = await this.refresh()
    this.#token = issued.token
    this.#renewAt = halfwayTo(issued)
  }
}
