import type { VerifiedScope } from '../authority/scope.js'
import type { Answer, Ask, Begun, Calls, Refused } from '../monitor/door.js'

/** A step outside the one path. It can pass the path's answer on, or refuse, and has no way to permit. */
type Step = <Given extends Answer | Begun>(
  scope: VerifiedScope,
  ask: Ask,
  onward: () => Promise<Given>,
) => Promise<Given | Refused>

export function around(calls: Calls, step: Step): Calls {
  return {
    ...calls,
    act: (scope, ask) => step(scope, ask, () => calls.act(scope, ask)),
    begin: (scope, ask) => step(scope, ask, () => calls.begin(scope, ask)),
  }
}
