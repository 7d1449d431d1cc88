import type { JsonObject } from '../base/json.js'
import type { Person } from '../upstreams/upstream.js'

/**
 * Leave to make one call to an upstream. The catalogue calls an upstream only for a permit, and the import check
 * lets only `monitor/call/` make one.
 */
export class Permit {
  #call: { tool: string; args: JsonObject; who: Person } | undefined

  constructor(tool: string, args: JsonObject, who: Person) {
    this.#call = { tool, args, who }
  }

  /** Throws for a permit that has been used, and for any object that only looks like one. */
  static redeem(permit: Permit) {
    const call = permit.#call
    if (!call) throw new Error('The permit has been used.')
    permit.#call = undefined
    return call
  }
}
