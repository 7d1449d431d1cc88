import { listed } from '../../base/wording.js'
import type { Inventory } from './inventory.js'

const MOST_TOOLS_NAMED = 5

/** All but the plainest characters become entities, so a name can hold no markup, directive or link. */
const text = (name: string) =>
  name.replace(/[^A-Za-z0-9 .,-]/gu, (character) => `#${character.codePointAt(0)};`)

/** A flowchart with one box for each agent, and in it the steps of each live family. */
export function mermaidOf({ agents }: Inventory): string[] {
  const ids = new Map(agents.map(({ name }, index) => [name, `a${index}`]))
  const lines = ['flowchart LR', '  classDef open stroke:#c00,stroke-width:3px']
  for (const { name, families } of agents) {
    const agent = ids.get(name)
    lines.push(`  subgraph ${agent}["${text(name)}"]`)
    if (families.length === 0) lines.push(`    ${agent}none["No family is live"]`)
    for (const [index, { family, steps, covered, coveredBy }] of families.entries()) {
      const id = `${agent}f${index}`
      const nodes = steps.map(
        ({ step, tools }, at) => `${id}s${at}["${text(`${step} with ${listed(tools, MOST_TOOLS_NAMED)}`)}"]`,
      )
      const says = `${family}, ${covered ? `covered by ${listed(coveredBy)}` : 'NOT COVERED'}`
      lines.push(`    ${[...nodes, `${id}{{"${text(says)}"}}${covered ? '' : ':::open'}`].join(' --> ')}`)
    }
    lines.push('  end')
    for (const other of new Set(families.flatMap(({ through }) => through)))
      lines.push(`  ${agent} -. through .-> ${ids.get(other)}`)
  }
  return lines
}
