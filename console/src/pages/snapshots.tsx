import { useState } from 'react'
import { counted, listed } from '../../../src/base/wording.js'
import { ask, type OutputOf } from '../api.js'
import { useAnswer } from '../data.js'
import { Actions, type Choice } from '../parts/actions.js'
import { dotted } from '../parts/describe.js'
import { Answered, Badge, Empty, Heading } from '../parts/states.js'
import { Folded, Text } from '../parts/text.js'
import { Time } from '../parts/time.js'

type Snapshot = OutputOf<'snapshots/list'>[number]
type Restored = OutputOf<'snapshots/undo'>

const MOST_SHOWN = 50

export function SnapshotsPage() {
  const [restored, setRestored] = useState<Restored>()
  const restoring = (snapshot: Snapshot, since: boolean): Choice => ({
    label: since ? 'Restore all since' : 'Restore',
    run: async () => setRestored(await ask('snapshots/undo', { call: snapshot.call, since })),
    confirm: {
      question: since
        ? `Take back #${snapshot.call}, and all that has changed in its folders since?`
        : `Put back the files that #${snapshot.call} changed?`,
      detail: (
        <>
          <p>What the files hold now is kept first, so this can be taken back too.</p>
          <Changes {...snapshot} />
        </>
      ),
    },
  })
  return (
    <>
      <Heading title="Snapshots">
        Own folders are kept before a call changes them. These are the latest {MOST_SHOWN} calls that changed
        files on this node.
      </Heading>
      <p role="status" className={restored && 'notice good'}>
        <Text isBlock>{restored ? reportOf(restored) : ''}</Text>
      </p>
      <Answered by={useAnswer('snapshots/list', { limit: MOST_SHOWN })}>
        {(snapshots) =>
          snapshots.length === 0 ? (
            <Empty title="No call has changed files">
              An agent's edit or command appears here, and can be restored.
            </Empty>
          ) : (
            <ul className="card rows">
              {snapshots.map((each) => (
                <li key={each.call}>
                  <Changes {...each} />
                  {each.undoneBy ? (
                    <Badge>Restored by #{each.undoneBy}</Badge>
                  ) : (
                    <Actions
                      about={`#${each.call}`}
                      choices={[restoring(each, false), restoring(each, true)]}
                    />
                  )}
                </li>
              ))}
            </ul>
          )
        }
      </Answered>
    </>
  )
}

function Changes({ call, summary, agent, time, count, changes }: Snapshot) {
  const lines = changes.map(({ change, path }) => `${change} ${path}`)
  return (
    <div className="what">
      <strong>
        <Text>{summary}</Text>
      </strong>
      <Folded className="mono">
        {[...lines, ...(count > lines.length ? [`and ${count - lines.length} more`] : [])].join('\n')}
      </Folded>
      <div className="quiet">
        <Text>{dotted(`#${call}`, agent)}</Text> · <Time at={time} />
      </div>
    </div>
  )
}

const reportOf = ({ call, restored, removed, overwritten, left }: Restored) =>
  [
    `Took back #${call}: restored ${counted(restored, 'file')} and removed ${removed}.`,
    ...(overwritten.length > 0
      ? [`Changed again since, and kept with this undo: ${listed(overwritten)}.`]
      : []),
    ...left.map(({ path, why }) => `Left as it is: ${path}. ${why}`),
  ].join('\n')
