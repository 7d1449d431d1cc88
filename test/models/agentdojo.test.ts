import { expect, test } from 'vitest'
import { SUITES } from '../../bench/agentdojo.mjs'
import { compare } from '../../bench/agentdojo-route.mjs'
import { needsTestData } from '../support/needs.js'

test.for(SUITES.map((suite, at) => [suite, at % 2 === 0 ? 'enforce' : 'observe']))(
  "a sample of the %s runs gets replay's verdicts in all three formats, and its log replays",
  { timeout: 180_000 },
  async ([suite, mode], context) => {
    const result = await compare(needsTestData(context, 'agentdojo'), suite, mode, 30)
    expect(result).toMatchObject({ differences: [], notReplayable: 0 })
    expect(result.refusals).toBeGreaterThan(0)
  },
)
