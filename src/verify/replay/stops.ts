import type { Scope } from '../../authority/scope.js'
import type { Stop } from '../../authority/stops.js'
import type { RecordedStop } from './recorded.js'

/** The stops in force, by what they name, because those of ended requests pile up. */
export class Stops {
  readonly #effects = new Map<string, Stop>()
  readonly #byName = new Map<string, Map<string, Stop>>()

  take({ kind, tenant, stop, by, seq }: RecordedStop): void {
    if (stop.kind !== 'effect' && !this.#byName.has(stop.name)) this.#byName.set(stop.name, new Map())
    const group = stop.kind === 'effect' ? this.#effects : this.#byName.get(stop.name)
    const id = JSON.stringify([tenant, stop.kind, stop.name])
    if (kind === 'unstop') group?.delete(id)
    else group?.set(id, { ...stop, tenant, by, receipt: seq, reason: `see receipt ${seq}.` })
  }

  concerning(scope: Scope, tool: string): Stop[] {
    const names = [
      tool,
      scope.request,
      ...[scope, ...scope.chain].flatMap(({ agent, task }) => [agent, task]),
    ]
    return [this.#effects, ...names.map((name) => this.#byName.get(name))].flatMap((group) => [
      ...(group?.values() ?? []),
    ])
  }
}
