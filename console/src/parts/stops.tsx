import { ask, type OutputOf } from '../api.js'
import type { Choice } from './actions.js'
import { Text } from './text.js'
import { Time } from './time.js'

export type Stop = OutputOf<'stops/list'>[number]

/** A stop that binds every tenant is the operator's, so it gets no button. */
export const waysToRelease = (stops: readonly Stop[]): Choice[] =>
  stops
    .filter(({ tenant }) => tenant !== undefined)
    .map(({ kind, name }) => ({ label: 'Release', run: () => ask('stops/remove', { kind, name }) }))

export function StopNote({ kind, name, tenant, by, reason, expiresAt }: Stop) {
  return (
    <div className="quiet">
      By <Text>{by}</Text>, until {expiresAt ? <Time at={expiresAt} /> : 'released'}: <Text>{reason}</Text>
      {tenant === undefined && (
        <p>
          It binds every tenant, so only the operator can release it:{' '}
          <code>
            interlock unstop {kind} <Text>{name}</Text>
          </code>
        </p>
      )}
    </div>
  )
}
