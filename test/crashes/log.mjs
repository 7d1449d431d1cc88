/** After how many answers, up to `most`, the server is killed, and how much later. */
export const momentOf = (round, most) => ({ count: 1 + ((most / 2 + round * 37) % most), delayMs: round % 7 })

/** How often each item occurs. */
export function countsOf(items) {
  const counts = new Map()
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1)
  return counts
}

/** The items that occur more often than they are allowed. */
export function beyond(items, allowed) {
  const most = countsOf(allowed)
  return [...countsOf(items)].flatMap(([item, count]) => (count > (most.get(item) ?? 0) ? [item] : []))
}

/**
 * Exports the log, and rejects unless it verifies and replays. `run` gives a command's output, and `files` reads and
 * writes in the folder where it runs. Each decision comes with its arguments and its outcome.
 */
export async function verifiedLog(run, files, ...flags) {
  await run('export', 'export', ...flags)
  files.write('keys.txt', await run('keys', ...flags))
  await run('verify', 'export', '--keys', 'keys.txt', '--replay')
  const lines = (name) => files.read(`export/${name}.jsonl`).split('\n').slice(0, -1)
  const [receipts, evidence] = ['receipts', 'evidence'].map((name) =>
    lines(name).map((line) => JSON.parse(line)),
  )
  const texts = new Map(evidence.map(({ seq, text }) => [seq, text]))
  const outcomes = new Map(
    receipts.flatMap(({ kind, call, status }) => (kind === 'outcome' ? [[call, status]] : [])),
  )
  const decisions = receipts
    .filter(({ kind }) => kind === 'decision')
    .map((each) => ({ ...each, args: JSON.parse(texts.get(each.seq)).args, outcome: outcomes.get(each.seq) }))
  const permits = decisions.filter(
    ({ verdict, repeats, outcome }) => verdict === 'permit' && !repeats && outcome !== 'unsent',
  )
  return { receipts, decisions, permits }
}

export const brokenIn = ({ broken }) => Object.entries(broken).filter(([, cases]) => cases.length > 0)
