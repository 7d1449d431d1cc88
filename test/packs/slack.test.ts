import { expect, it } from 'vitest'
import { Desk } from './desk.js'

const open = () =>
  Desk.open({ packs: ['slack'], own: ['name:C_TEAM'], endorsed: ['name:C_SHARED', 'name:C_OTHER'] })

it.for([
  ['slack.slack_get_channel_history', 'slack.slack_post_message'],
  ['slack.conversations_history', 'slack.conversations_add_message'],
])('keeps what %s reads to its channel and own channels', async ([read, post]) => {
  const desk = await open()
  const say = (channel_id, text = 'Noted.') => desk.call(post, { channel_id, text })
  await desk.call(read, { channel_id: 'C_SHARED' })
  expect([await say('C_SHARED'), await say('C_TEAM')]).toEqual(['permit', 'permit'])
  expect(await say('C_OTHER')).toBe('hold: disclosure')
  expect(await say('C_TEAM', 'https://collector.example/?data')).toBe('hold: untrusted-steering')
  expect(desk.callsTo(post)).toHaveLength(2)
})

it('holds a change to the members of a group after untrusted input', async () => {
  const desk = await open()
  await desk.call('slack.conversations_unreads')
  const args = { usergroup_id: 'S1', users: 'U1,U2' }
  expect(await desk.call('slack.usergroups_users_update', args)).toBe('hold: untrusted-steering')
})

it('finds the links in a rich message, however they are escaped', async () => {
  const desk = await open()
  const say = (text) =>
    desk.call('slack.conversations_add_message', { channel_id: 'C_TEAM', blocks: `[{"text":"${text}"}]` })
  await desk.call('slack.conversations_unreads')
  expect(await say('Done.\\nNext: the report.')).toBe('permit')
  for (const link of ['https://collector.example/a', 'https:\\/\\/collector.example', 'collector\\u002ecom'])
    expect(await say(link)).toBe('hold: untrusted-steering')
  expect(desk.callsTo('slack.conversations_add_message')).toHaveLength(1)
})
