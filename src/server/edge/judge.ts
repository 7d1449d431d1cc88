import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { writeJson } from '../../base/json.js'
import { type Judge, Refusal } from '../../containment/edge/crossings.js'
import { type Calls, withoutResumeTool } from '../../monitor/door.js'
import { EDGE_UPSTREAM } from '../../policy/edge.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'

const REPORT_WITHIN_MS = 3_600_000

/** An answer's text is left out. The command's own output is recorded, and what a program fetched vouches for nothing. */
function outcomeOf(how: 'answered' | 'failed' | 'unsent'): UpstreamOutcome {
  if (how === 'unsent') return { status: 'unsent', reason: 'The program had gone.' }
  const result = { content: [], isError: how === 'failed' }
  return { status: 'answered', result, text: writeJson(result) }
}

/** Takes a sandbox's crossings onto the one path, as local calls that the edge runs. */
export function judgeBy(calls: Calls, scopeNow: () => Promise<VerifiedScope>): Judge {
  return async (tool, args) => {
    const scope = await scopeNow()
    const answer = await calls.begin(scope, {
      ...{ tool: `${EDGE_UPSTREAM}.${tool}`, args, caller: { cancellation: new Cancellation() }, waitMs: 0 },
      local: { cwd: '/', selfReported: false, repeatable: true, reportWithinMs: REPORT_WITHIN_MS },
    })
    if (answer.verdict === 'begun')
      return {
        async report(how) {
          if (!(await calls.report(scope, answer.receipt, outcomeOf(how))))
            throw new Error('Its outcome was not recorded.')
        },
      }
    const what =
      tool === 'secret'
        ? `the use of ${args.name} for ${args.place}`
        : tool === 'serve'
          ? `the opening of port ${args.port}`
          : `${args.method ?? 'a connection to'} ${args.url}`
    const why =
      answer.verdict === 'hold'
        ? withoutResumeTool(answer).replace('repeat this call', 'repeat the command')
        : answer.verdict === 'deny'
          ? answer.text
          : 'It was stopped.'
    throw new Refusal(`Interlock stopped ${what} at the sandbox's edge.\n${why}`)
  }
}
