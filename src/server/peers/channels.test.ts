import { expect, test } from 'vitest'
import { ManualClock } from '../../../test/support/stage.js'
import { Channels, SILENCE_MS } from './channels.js'

/** Two nodes, and the letters between them, which a test delivers or loses. */
function pair(farSecret = 'secret') {
  const clock = new ManualClock()
  const listeners = {}
  const letters = []
  const heard = []
  const nodeNamed = (node, secret) => {
    const post = async (to, letter) => void letters.push({ to, letter })
    const onLetter = (listener) => Object.assign(listeners, { [node]: listener })
    return new Channels({ node, post, onLetter }, secret, clock, (channel) =>
      channel.on('message', (message, body) => heard.push(`${message} ${body}`)),
    )
  }
  const deliver = () => {
    for (let next = letters.shift(); next; next = letters.shift()) listeners[next.to](next.letter)
  }
  return {
    clock,
    letters,
    heard,
    deliver,
    near: nodeNamed('near', 'secret'),
    far: nodeNamed('far', farSecret),
  }
}

test.each([
  ['secret', ['first token']],
  ['another', []],
])('a letter is sealed, and a node whose secret is "%s" reads %j', (secret, expected) => {
  const { near, letters, deliver, heard } = pair(secret)
  void near.open('far').send('first', Buffer.from('token'))
  expect(letters[0].letter.toString('latin1')).not.toMatch(/first|token/)
  deliver()
  expect(heard).toEqual(expected)
})

test('nothing is heard after a lost letter, and both ends close', () => {
  const { near, far, letters, deliver, heard } = pair()
  const channel = near.open('far')
  for (const message of ['one', 'two', 'three']) void channel.send(message, Buffer.from('!'))
  letters.splice(1, 1)
  deliver()
  expect([heard, near.count, far.count]).toEqual([['one !'], 0, 0])
})

test('a quiet channel stays open while both nodes are there, and closes when one is not', async () => {
  const { near, far, clock, deliver } = pair()
  void near.open('far').send('one')
  const wait = async (each) => {
    for (let ms = 0; ms < 2 * SILENCE_MS; ms += 1000) {
      each?.()
      await clock.advance(1000)
    }
    return [near.count, far.count]
  }
  expect(await wait(deliver)).toEqual([1, 1])
  expect(await wait()).toEqual([0, 0])
})
