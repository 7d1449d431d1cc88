import { listed } from '../../../src/base/wording.js'
import { ask } from '../api.js'
import { useAnswer } from '../data.js'
import { Actions, Answered, Badge, Empty, Heading } from '../parts/states.js'
import { Differences, Text } from '../parts/text.js'

export function ToolsPage() {
  // Not live: a definition must not change between the reading and the click.
  const changes = useAnswer('tools/changes', {})
  return (
    <>
      <Heading title="Changed tools">
        A tool that differs from the lock file is withheld from agents. Read what changed: a description can
        carry instructions.
      </Heading>
      <Answered by={changes}>
        {(tools) =>
          tools.length === 0 ? (
            <Empty title="Every tool is as it was pinned">
              When a server adds, changes or drops one, the difference appears here.
            </Empty>
          ) : (
            tools.map(({ tool, change, digest, rules, lines }) => (
              <section key={tool} className="card padded">
                <h2 className="line">
                  <Text>{tool}</Text> <Badge tone="wary">{change}</Badge>
                </h2>
                {rules.length > 0 && <p className="quiet">Rules that touch it: {listed(rules, Infinity)}.</p>}
                <Differences lines={lines} />
                <Actions
                  about={tool}
                  choices={[
                    {
                      label: 'Accept as shown',
                      kind: 'primary',
                      run: () => ask('tools/accept', { tool, digest }),
                    },
                  ]}
                />
              </section>
            ))
          )
        }
      </Answered>
    </>
  )
}
