import { counted, roughly } from '../../../src/base/wording.js'
import { LIVE_MS, useAnswer } from '../data.js'
import { Answered, Badge, Heading } from '../parts/states.js'
import { Text } from '../parts/text.js'

export function FleetPage() {
  return (
    <>
      <Heading title="Fleet">
        Each node, the policy that it enforces, and how far that lags behind the newest bundle.
      </Heading>
      <Answered by={useAnswer('fleet/nodes', {})}>
        {(nodes) => (
          <ul className="card rows">
            {nodes.map(({ id, place, policy, bundle, behind, lagMs, silentMs, isAlive }) => (
              <li key={id}>
                <div className="what">
                  <strong>
                    <Text>{place ?? id}</Text>
                  </strong>
                  <p className="quiet">
                    Policy <span className="mono">{policy}</span>
                    {bundle !== undefined && `, from bundle ${bundle}`}
                  </p>
                </div>
                <span className="quiet">
                  Last contact {silentMs < LIVE_MS ? 'just now' : `${roughly(silentMs)} ago`}
                </span>
                {isAlive ? (
                  <Badge tone={behind > 0 ? 'wary' : 'good'}>
                    {behind > 0 ? `${counted(behind, 'bundle')} behind, for ${roughly(lagMs)}` : 'Up to date'}
                  </Badge>
                ) : (
                  <Badge tone="bad">Lost</Badge>
                )}
              </li>
            ))}
          </ul>
        )}
      </Answered>
    </>
  )
}
