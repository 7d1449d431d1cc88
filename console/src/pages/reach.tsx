import type { ReactNode } from 'react'
import type { AgentReach, LiveFamily } from '../../../src/analysis/reach/inventory.js'
import { counted, listed } from '../../../src/base/wording.js'
import { useAnswer } from '../data.js'
import { Answered, Badge, Empty, Heading } from '../parts/states.js'
import { Text } from '../parts/text.js'
import { Link, useAddress, withQuery } from '../router.js'

const TONES = { reversible: 'good', compensable: 'wary', irreversible: 'bad' } as const

const openIn = ({ families }: AgentReach) => families.filter(({ covered }) => !covered).length
const Names = ({ of }: { of: readonly string[] }) => <Text>{listed(of, Infinity)}</Text>

export function ReachPage() {
  const wanted = useAddress().query.get('agent')
  return (
    <>
      <Heading title="Reach">
        The dangerous combinations that each agent's tools allow under the policy in force, and the rules that
        stop them.
      </Heading>
      <Answered by={useAnswer('reach/inventory', {})}>
        {(inventory) => {
          const agents = inventory.agents.toSorted((first, second) => openIn(second) - openIn(first))
          const shown = agents.find(({ name }) => name === wanted) ?? agents[0]
          if (!shown)
            return (
              <Empty title="The policy has no agents">
                Give one some tools, and what it can reach appears here.
              </Empty>
            )
          return (
            <>
              <ul className="card rows reach-agents" aria-label="Agents">
                {agents.map((agent) => (
                  <li key={agent.name} className={agent === shown ? 'marked' : undefined}>
                    <div className="what">
                      <Link to={withQuery('reach', { agent: agent.name })} aria-current={agent === shown}>
                        <Text>{agent.name}</Text>
                      </Link>
                    </div>
                    <Standing agent={agent} />
                  </li>
                ))}
              </ul>
              <Agent agent={shown} />
            </>
          )
        }}
      </Answered>
    </>
  )
}

function Standing({ agent }: { agent: AgentReach }) {
  const [live, open] = [agent.families.length, openIn(agent)]
  if (live === 0) return <Badge>Nothing live</Badge>
  return (
    <Badge tone={open > 0 ? 'bad' : 'good'}>
      {open > 0 ? `${live} live, ${open} not covered` : `${live} live, all covered`}
    </Badge>
  )
}

function Agent({ agent: { name, calls, capabilities, families } }: { agent: AgentReach }) {
  return (
    <>
      <div aria-live="polite">
        <h2>
          What <Text>{name}</Text> can reach
        </h2>
        <p className="quiet">
          It holds {counted(capabilities.length, 'tool')}, and can call{' '}
          {calls.length > 0 ? <Names of={calls} /> : 'no other agent'}.
          {families.length === 0 && ' No dangerous combination is live.'}
        </p>
      </div>
      {families.length > 0 && (
        <div className="columns">
          {families.map((live) => (
            <Family key={live.family} {...live} />
          ))}
        </div>
      )}
      <h2>Capabilities</h2>
      <ul className="card rows">
        {capabilities.map((capability) => (
          <Capability key={capability.tool} {...capability} />
        ))}
      </ul>
    </>
  )
}

function Fact({ term, isConcern, children }: { term: string; isConcern?: boolean; children: ReactNode }) {
  return (
    <div className={isConcern ? 'concerns' : undefined}>
      <dt>{term}</dt>
      <dd>{children}</dd>
    </div>
  )
}

function Family({
  family,
  through,
  steps,
  coveredBy,
  open,
  notCounted,
  pointOfNoReturn,
  history,
  cut,
  warnings,
}: LiveFamily) {
  return (
    <section className="card family">
      <h3 className="line spread">
        {family} <Badge tone={open ? 'bad' : 'good'}>{open ? 'Not covered' : 'Covered'}</Badge>
      </h3>
      <dl className="facts">
        {open && (
          <Fact term="Open" isConcern>
            <Text>{`No rule of this family stops ${open.join(', then ')}.`}</Text>
            {notCounted.map(({ rule, because }) => (
              <p key={rule} className="quiet">
                <Text>{`${rule} does not count: ${because}.`}</Text>
              </p>
            ))}
          </Fact>
        )}
        {warnings.map((warning) => (
          <Fact key={warning} term="Warning" isConcern>
            <Text>{warning}</Text>
          </Fact>
        ))}
        {steps.map(({ step, tools }, index) => (
          <Fact key={step} term={`Step ${index + 1}: ${step}`}>
            <Names of={tools} />
          </Fact>
        ))}
        {through.length > 0 && (
          <Fact term="Through">
            <Names of={through} />
          </Fact>
        )}
        {coveredBy.length > 0 && (
          <Fact term="Covered by">
            {coveredBy.map((rule) => {
              const needs = history.filter((need) => need.rule === rule)
              const kept = needs.map(
                ({ keyedBy, within }) => `by ${keyedBy}${within ? ` for ${within}` : ''}`,
              )
              return (
                <p key={rule}>
                  <Link to={withQuery('activity', { rule })}>
                    <Text>{rule}</Text>
                  </Link>{' '}
                  <span className="quiet">History {listed([...new Set(kept)])}</span>
                </p>
              )
            })}
          </Fact>
        )}
        <Fact term="Point of no return">
          <Names of={pointOfNoReturn.tools} /> <span className="quiet">{pointOfNoReturn.reversibility}</span>
        </Fact>
        <Fact term="To end it, remove">
          <Names of={cut} />
        </Fact>
      </dl>
    </section>
  )
}

function Capability({
  tool,
  does,
  reversibility,
  sometimes,
  labels,
  untrusted,
  limits = {},
}: AgentReach['capabilities'][number]) {
  const limited = Object.keys(limits)
  const details = [
    does.join(', '),
    labels.length > 0 && `returns ${listed(labels, Infinity)}`,
    untrusted && 'untrusted result',
    sometimes.length > 0 && `sometimes ${sometimes.join(' or ')}`,
    limited.length > 0 && `limits on ${listed(limited, Infinity)}`,
  ]
  return (
    <li>
      <div className="what">
        <strong>
          <Text>{tool}</Text>
        </strong>
        <p className="quiet">
          <Text>{details.filter(Boolean).join(' · ')}</Text>
        </p>
      </div>
      {reversibility && <Badge tone={TONES[reversibility]}>{reversibility}</Badge>}
    </li>
  )
}
