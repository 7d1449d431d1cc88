import { expect, it } from 'vitest'
import { analystDay } from './analyst-day.js'
import { mistakesIn } from './desktop-person.js'

it('is written in calls that the real tools accept', (context) => {
  expect(mistakesIn(analystDay('/home/person'), context)).toEqual([])
})
