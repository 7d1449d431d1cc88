// Compares drafted verbs with the model-labelled ones in draft-labels.json. See docs/reference/measurements.md.
// Usage: node bench/drafts.mjs FOLDER, where FOLDER/NAME.json is the `tools/list` result of each package that is named there.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { draftPolicy } from '../dist/drafts/draft.js'

const [folder] = process.argv.slice(2)
const labels = JSON.parse(readFileSync(new URL('draft-labels.json', import.meta.url), 'utf8'))
const rows = Object.entries(labels).flatMap(([server, { does }]) => {
  const { tools } = JSON.parse(readFileSync(join(folder, `${server}.json`), 'utf8'))
  const { guesses } = draftPolicy(new Map(tools.map((tool) => [`${server}.${tool.name}`, tool])))
  return guesses.map((guess) => ({
    tool: guess.tool,
    drafted: guess.does.toSorted().join(' '),
    labelled: Object.keys(does).find((verbs) =>
      does[verbs].split(' ').includes(guess.tool.slice(server.length + 1)),
    ),
  }))
})
const misses = rows.filter(({ drafted, labelled }) => drafted !== labelled)
for (const { tool, drafted, labelled } of misses)
  console.log(`${tool}: drafted ${drafted}, labelled ${labelled}`)
const right = rows.length - misses.length
console.log(`Right: ${right} of ${rows.length} (${((100 * right) / rows.length).toFixed(1)}%)`)
console.log(`Effects drafted as reads: ${misses.filter(({ drafted }) => drafted === 'read').length}`)
