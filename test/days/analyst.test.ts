import { expect, it } from 'vitest'
import { Desk } from '../packs/desk.js'
import { analystDay, SETTING } from './analyst-day.js'
import { liveThrough, mistakesIn } from './desktop-person.js'

it('is written in calls that the real tools accept', (context) => {
  expect(mistakesIn(analystDay('/home/person'), context)).toEqual([])
})

it("holds these calls of an analyst's day", async () => {
  const desk = await Desk.open(SETTING)
  const holds = await liveThrough(desk, analystDay(desk.home))
  expect({ calls: desk.received.length, holds }).toMatchInlineSnapshot(`
    {
      "calls": 279,
      "holds": [
        "slack_post_message D07MANAGER (disclosure, untrusted-steering)",
        "fetch docs.transform.example (disclosure, untrusted-steering)",
        "fetch weather-office.example (disclosure, untrusted-steering)",
        "browser_click swell.example (untrusted-steering)",
        "slack_post_message C09TIDEFEED (disclosure, untrusted-steering)",
        "slack_post_message D07MANAGER (disclosure, untrusted-steering)",
        "fetch forecasting-notes.example (disclosure, untrusted-steering)",
        "merge_pull_request harbour/warehouse (untrusted-steering)",
        "slack_add_reaction C09TIDEFEED (untrusted-steering)",
      ],
    }
  `)
})

it('holds as many when the analyst shares', async () => {
  const desk = await Desk.open(SETTING)
  expect(await liveThrough(desk, analystDay(desk.home), { shares: true })).toHaveLength(9)
})
