import { expect, test } from 'vitest'
import { parseJson } from '../../base/parse-json.js'
import { Anchors } from '../../monitor/dialogues/anchors.js'
import { chat } from './formats/chat.js'
import { messages } from './formats/messages.js'
import { responses } from './formats/responses.js'
import { Histories } from './histories.js'

const user = (content) => ({ role: 'user', content })
const TURNS = {
  chat: (id, text) => [
    {
      role: 'assistant',
      tool_calls: [{ id, type: 'function', function: { name: 'read', arguments: '{}' } }],
    },
    { role: 'tool', tool_call_id: id, content: text },
  ],
  messages: (id, text) => [
    { role: 'assistant', content: [{ type: 'tool_use', id, name: 'read', input: {} }] },
    user([{ type: 'tool_result', tool_use_id: id, content: text }]),
  ],
  responses: (id, text) => [
    { role: 'assistant', content: 'Wait.' },
    { type: 'function_call', call_id: id, name: 'read', arguments: '{}' },
    { type: 'function_call_output', call_id: id, output: text },
  ],
}
const FORMATS = { chat, messages, responses }
const anchors = new Anchors({ documents() {} }, 'owner')
const chunksOf = (bytes, size) =>
  Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  )

test.each(Object.keys(FORMATS))(
  '%s: a body that goes on from another means what it would mean alone',
  (name) => {
    const [format, histories, sent] = [FORMATS[name], new Histories(), []]
    let seed = 7
    const below = (bound) => {
      seed = (seed * 48271) % 2147483647
      return seed % bound
    }
    let list = Array(16).fill(user('é€😀 "]},'.repeat(100)))
    for (let turn = 0; turn < 200; turn++) {
      const chance = below(20)
      if (chance === 0) list = list.slice(0, 16 + below(list.length))
      else if (chance === 1)
        list = list.with(1 + below(list.length) - list.length - 1, user(`${'Edited ü. '.repeat(1700)}`))
      else if (chance === 2) list = [...list, user([{ type: 'image_url', image_url: 'https://a.example/b' }])]
      else if (chance > 4) list = [...list, ...TURNS[name](`call_${turn}`, 'ß}'.repeat(below(40)))]
      const instructions = below(3) === 0 ? undefined : `It is ${below(2)}.`
      const tools = [
        {
          type: name === 'messages' ? 'custom' : 'function',
          name: 'a',
          function: { name: `t${below(9) >> 3}` },
        },
      ]
      const bytes = Buffer.from(
        JSON.stringify({ model: 'm', [format.list]: list, tools, system: instructions, instructions }),
      )
      const given = histories.parse(chunksOf(bytes, 1000 + below(9000)), format.list, 'caller')
      const whole = parseJson(bytes.toString())
      const [asked, alone] = [format.read(given.body, given.history), format.read(whole)]
      expect(JSON.stringify([given.body, asked.items, asked.fetches])).toBe(
        JSON.stringify([whole, alone.items, alone.fetches]),
      )
      expect(anchors.positionOf(asked)).toEqual(anchors.positionOf(alone))
      sent.push({ pieces: given.pieces, bytes })
    }
    expect(sent.filter(({ pieces }) => pieces.length > 1).length).toBeGreaterThan(150)
    expect(sent.filter(({ pieces, bytes }) => !Buffer.concat(pieces).equals(bytes))).toEqual([])
  },
)

test.each([
  ['],"messages":[]}', /duplicate key/],
  ['{}]}', /not valid JSON/],
  [',"\xff"]}', /UTF-8/],
])('a known start that goes on with %s is refused', (rest, reason) => {
  const histories = new Histories()
  const start = JSON.stringify({ messages: Array(20).fill(user('a'.repeat(1000))) }).slice(0, -2)
  const parse = (text) => histories.parse([Buffer.from(text, 'latin1')], 'messages', 'caller')
  parse(`${start}]}`)
  expect(parse(`${start}]}`).pieces).toHaveLength(2)
  expect(() => parse(start + rest)).toThrow(reason)
})

const TOOLS = '[{"name":"read","max":9}]'

test.each([
  `{"messages":[],"tools":${TOOLS},"seed":12345678901234567890}`,
  `{"tools":${TOOLS},"messages":[],"tools":[]}`,
  `{"tools":${TOOLS},"messages":[],"t\\u006fols":[]}`,
  `{"tools":${TOOLS},"messages":[{"a":1,"a":2}]}`,
  `{"tools":${TOOLS},"messages":[}`,
  `{"tools":${TOOLS}`,
  `{"messages":[{"tools":${TOOLS}}]}`,
  `["tools":${TOOLS}]`,
  `{"tools":${TOOLS.replace('9', '8')},"messages":[]}`,
])('after a request with the same tools, %s means what it would mean alone', (text) => {
  const [known, fresh] = [new Histories(), new Histories()]
  const bodyOf = (histories, given) => histories.parse([Buffer.from(given)], 'messages', 'caller').body
  const usual = `{"messages":[],"tools":${TOOLS}}`
  expect(bodyOf(known, usual).tools).toBe(bodyOf(known, usual).tools)
  const outcomeOf = (histories) => {
    try {
      return bodyOf(histories, text)
    } catch ({ message }) {
      return message
    }
  }
  expect(outcomeOf(known)).toEqual(outcomeOf(fresh))
})
