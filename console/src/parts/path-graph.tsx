import { Fragment } from 'react'
import type { Explanation } from '../../../src/analysis/explain/explain.js'
import type { PathNode } from '../../../src/analysis/question/path.js'
import { counted, listed } from '../../../src/base/wording.js'
import { Link, withQuery } from '../router.js'
import { Badge } from './states.js'
import { Text } from './text.js'

const EDGES: Record<NonNullable<PathNode['edge']>, string> = {
  source: 'comes in here',
  cut: 'comes from further back than can be shown',
  context: 'reaches it through the agent',
  delegation: 'reaches it by delegation',
  message: 'reaches it by a message',
  resource: 'reaches it through something stored',
  recall: 'from another request recurs in its arguments',
}

interface Props {
  nodes: readonly PathNode[]
  carried: Explanation['carried']
  isOffending: boolean
}

/** The graph from top to bottom. The path is coloured, rules' other steps stand beside it, and the rest is folded. */
export function PathGraph({ nodes, carried, isOffending }: Props) {
  const cargo = carried && ('label' in carried ? carried.label : 'untrusted input')
  const start = nodes.findIndex(({ edge }) => edge)
  return (
    <ol className={isOffending ? 'path offending' : 'path'}>
      {nodes.map((node, index) => (
        <Fragment key={node.seq}>
          {node.folded > 0 && (
            <li className={`gap quiet ${index > start ? 'along' : ''}`}>
              {counted(node.folded, 'other event')}
            </li>
          )}
          <li className={`${node.edge ? 'on' : ''} ${index >= start ? 'along' : ''}`}>
            <Node
              node={node}
              cargo={cargo}
              isUnproven={carried !== undefined && 'untrusted' in carried && !node.isCause}
            />
          </li>
        </Fragment>
      ))}
    </ol>
  )
}

function Node({ node, cargo, isUnproven }: { node: PathNode; cargo?: string; isUnproven: boolean }) {
  const { seq, request, tool, from, to, agent, targets = [], edge, steps, labels } = node
  const title = tool
    ? `${tool}${targets.length > 0 ? ` → ${listed(targets)}` : ''}`
    : `A message from ${from} to ${to}`
  const notes = [
    `#${seq}`,
    agent,
    steps.length > 0 && `the rule's step “${listed(steps)}”`,
    edge && cargo && `${cargo} ${EDGES[edge]}`,
    isUnproven && edge === 'source' && 'it is only the first such input, and not known to be the cause',
  ]
  return (
    <>
      <div className="line">
        <Link to={withQuery(`requests/${request}`, { call: tool && seq })}>
          <Text>{title}</Text>
        </Link>
        {labels.map((label) => (
          <Badge key={label} tone="wary">
            {label}
          </Badge>
        ))}
      </div>
      <div className="quiet">
        <Text>{notes.filter(Boolean).join(' · ')}</Text>
      </div>
    </>
  )
}
