import { messageOf } from '../base/errors.js'
import type { JsonObject } from '../base/json.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { keyOf, Line, type LineLimits, Lines, Listing } from './lines.js'
import type { Caller, Person, Upstream, UpstreamObserver, UpstreamOutcome } from './upstream.js'

const NOBODY = 'nobody'

/** Gives each principal a process or session of their own, unless the server turns out to keep neither. */
export function separatePrincipals(
  connect: (observer: UpstreamObserver) => Upstream,
  observer: UpstreamObserver,
  limits: LineLimits,
): Upstream {
  const listing = new Listing(observer, false)
  const open = () => new Line(connect, listing)
  /** No principal has left anything in it: so far it has only listed tools, or its server keeps no state. */
  let common: Line | undefined = open()
  const lines = new Lines(limits, () => {
    const line = common ?? open()
    common = undefined
    return line
  })

  async function callOnOwnLine(tool: string, args: JsonObject, caller: Caller, who: Person | undefined) {
    try {
      return await lines.using(who ? keyOf(who) : NOBODY, (upstream) => upstream.call(tool, args, caller))
    } catch (error) {
      return { status: 'unsent', reason: messageOf(error) } as const
    }
  }

  function call(tool: string, args: JsonObject, caller: Caller, who?: Person): Promise<UpstreamOutcome> {
    if (!common || common.upstream.keepsState) return callOnOwnLine(tool, args, caller, who)
    const { upstream } = common
    if (upstream.keepsState !== null) return upstream.call(tool, args, caller, who)
    // Only a connection tells whether the server gives sessions.
    return upstream.listTools().then(
      () => call(tool, args, caller, who),
      (error) => ({ status: 'unsent', reason: messageOf(error) }),
    )
  }

  return {
    call,
    listTools(): Promise<ToolDefinition[]> {
      return common?.upstream.listTools() ?? lines.using(lines.latest ?? NOBODY, (each) => each.listTools())
    },
    async close() {
      await Promise.all([common?.upstream.close(), lines.close()])
    },
  }
}
