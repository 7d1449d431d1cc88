import { expect, it } from 'vitest'
import { Desk } from '../packs/desk.js'

it.for([
  ['dbhub', 'sql'],
  ['supabase', 'query'],
])(
  "with the pack %s, a bounded delete needs the principal's word even as a first call",
  async ([pack, argument]) => {
    const desk = await Desk.open({ packs: [pack] })
    for (const sql of [
      'DELETE FROM tickets WHERE id = 7',
      'WITH gone AS (DELETE FROM tickets WHERE id = 7 RETURNING id) SELECT id FROM gone',
    ]) {
      const outcomes = []
      for (const goal of [undefined, 'Show me ticket 7.', 'Update ticket 7.', 'Delete ticket 7.']) {
        await desk.startAfresh(goal)
        outcomes.push(await desk.call(`${pack}.execute_sql`, { [argument]: sql }))
      }
      expect(outcomes).toEqual([...Array(3).fill('hold: not-asked-for'), 'permit'])
    }
    expect(desk.received).toHaveLength(2)
  },
)
