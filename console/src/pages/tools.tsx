import { useState } from 'react'
import { listed } from '../../../src/base/wording.js'
import { ask, type OutputOf } from '../api.js'
import { useAnswer } from '../data.js'
import { Actions, type Choice } from '../parts/actions.js'
import { Answered, Badge, Empty, Heading } from '../parts/states.js'
import { Differences, Text } from '../parts/text.js'

export function ToolsPage() {
  return (
    <>
      <Heading title="Changed tools">
        A tool that differs from the lock file is withheld from agents. Read what changed: a description can
        carry instructions.
      </Heading>
      <Answered by={useAnswer('tools/changes', {})}>
        {(tools) =>
          tools.length === 0 ? (
            <Empty title="Every tool is as it was pinned">
              When a server adds, changes or drops one, the difference appears here.
            </Empty>
          ) : (
            tools.map((change) => <ChangedTool key={change.tool} {...change} />)
          )
        }
      </Answered>
    </>
  )
}

function ChangedTool({ tool, change, digest, rules, lines }: OutputOf<'tools/changes'>[number]) {
  // A server could otherwise swap the definition between the reading and the click.
  const [readDigest, setReadDigest] = useState(digest)
  const isAsRead = digest === readDigest
  const choice: Choice = isAsRead
    ? { label: 'Accept as shown', kind: 'primary', run: () => ask('tools/accept', { tool, digest }) }
    : { label: 'Read it again', run: async () => setReadDigest(digest) }
  return (
    <section className="card padded">
      <h2 className="line">
        <Text>{tool}</Text> <Badge tone="wary">{change}</Badge>
      </h2>
      {rules.length > 0 && <p className="quiet">Rules that touch it: {listed(rules, Infinity)}.</p>}
      {isAsRead ? (
        <Differences lines={lines} />
      ) : (
        <p role="alert" className="notice wary">
          It changed again while this page was open.
        </p>
      )}
      <Actions about={tool} choices={[choice]} />
    </section>
  )
}
