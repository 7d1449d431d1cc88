import { EventEmitter } from 'node:events'
import { type Stop, type Stoppable, stopCovers } from '../../authority/stops.js'
import type { Documents } from '../../store/store.js'
import type { Ledger } from '../ledger.js'

type Named = Pick<Stop, 'tenant' | 'kind' | 'name'>

const idOf = ({ tenant = '', kind, name }: Named) => `${tenant}\n${kind}\n${name}`
const LISTED = 'all'

/** The stops in force. Writes run inside a transaction, and bind from that moment, before they are durable. */
export class Stops extends EventEmitter<{ stop: [Stop] }> {
  /** Goes up as soon as a stop is lifted, which is before that is durable. */
  liftings = 0
  readonly #documents: Documents<Stop>
  /** By name. Ended requests pile up, so a call must not scan them. */
  #byName: Map<string, Stop[]> | undefined

  constructor(private readonly ledger: Ledger) {
    super()
    this.#documents = ledger.store.documents('stop')
    ledger.on('discard', () => this.forget())
  }

  /** Stops are read from the store again when next needed. */
  forget(): void {
    this.#byName = undefined
  }

  list(): Stop[] {
    const now = this.ledger.now()
    return this.#documents.list(LISTED).filter(({ expiresAt = Infinity }) => expiresAt > now)
  }

  /** The stops that might cover a call by this scope to this tool, whatever it turns out to do. */
  concerning({ scope, tool }: Stoppable): Stop[] {
    const byName = this.#index()
    if (byName.size === 0) return []
    const names = [...scope.chain, scope].flatMap(({ agent, task }) => [agent, task])
    return [...names, scope.request, tool ?? '', ANY_EFFECT].flatMap((name) => byName.get(name) ?? [])
  }

  covering(what: Stoppable): Stop | undefined {
    return this.concerning(what).find((stop) => stopCovers(stop, what, this.ledger.now()))
  }

  add(wanted: Omit<Stop, 'receipt'>): Stop {
    const { tenant, kind, name, by } = wanted
    // Stopped agents are told the reason, which may well quote the token that leaked.
    const reason = this.ledger.secrets.hideInRemark(wanted.reason)
    // Whoever may stop work may not always lift a stop, so a second one never shortens the first.
    const ends = [wanted, this.#documents.get(idOf(wanted)) ?? wanted].map(
      (each) => each.expiresAt ?? Infinity,
    )
    const expiresAt = ends.includes(Infinity) ? undefined : Math.max(...ends)
    const { seq } = this.ledger.record(
      { kind: 'stop', tenant, stop: { kind, name, expiresAt }, by },
      { reason },
    )
    const stop = { ...wanted, reason, expiresAt, receipt: seq }
    this.#unindex(stop)
    this.#documents.put(idOf(stop), stop, LISTED)
    addTo(this.#index(), stop)
    this.emit('stop', stop)
    return stop
  }

  remove({ tenant, kind, name }: Named, by: string): void {
    this.liftings++
    const named = { tenant, kind, name }
    this.ledger.record({ kind: 'unstop', tenant, stop: { kind, name }, by })
    this.#unindex(named)
    this.#documents.remove(idOf(named))
  }

  #index(): Map<string, Stop[]> {
    if (!this.#byName) {
      const byName = new Map<string, Stop[]>()
      for (const stop of this.list()) addTo(byName, stop)
      this.#byName = byName
    }
    return this.#byName
  }

  #unindex(named: Named): void {
    const others = this.#index()
      .get(indexName(named))
      ?.filter((stop) => idOf(stop) !== idOf(named))
    if (others) this.#index().set(indexName(named), others)
  }
}

const ANY_EFFECT = '\neffect'
const indexName = ({ kind, name }: Named) => (kind === 'effect' ? ANY_EFFECT : name)

function addTo(byName: Map<string, Stop[]>, stop: Stop): void {
  byName.set(indexName(stop), [...(byName.get(indexName(stop)) ?? []), stop])
}
