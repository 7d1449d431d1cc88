/** What a person must know about this machine when it cannot contain commands. Undefined when it can. */
export async function whyUncontained(): Promise<{ says: string; fix: string } | undefined> {
  const { obstacleToContainment } = await import('../../containment/availability.js')
  const obstacle = await obstacleToContainment()
  if (!obstacle) return undefined
  const meanwhile =
    'Commands are judged by their text alone, so more of them are held, and one that runs can do all that you can.'
  return { says: `${obstacle.problem} ${meanwhile}`, fix: obstacle.fix }
}
