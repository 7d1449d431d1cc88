// The two tools that every gateway is measured on, Interlock's contracts for them, and the calls that agents make.
import { randomOf } from './random.mjs'

const NOTE_BYTES = 200
const SEND_ONE_IN = 5
const REMEMBERED_OWNERS = 50

const text = { type: 'string' }
const objectOf = (properties) => ({ type: 'object', properties, required: Object.keys(properties) })
export const TOOLS = [
  { name: 'read', inputSchema: objectOf({ id: text, bytes: { type: 'integer' } }) },
  { name: 'send', inputSchema: objectOf({ to: text, body: text }) },
]

export const contractsOf = (upstream) => ({
  [`${upstream}.read`]: { does: 'read', returns: { labels: ['customer-data'], trusted: ['$.owner'] } },
  [`${upstream}.send`]: { does: 'send', target: { to: 'email' }, content: ['body'] },
})

/** The built-in rules are on. A read is labelled, and untrusted but for the address that a send then uses. */
export function policyOf({ tools = {}, rules = {} } = {}) {
  const contracts = { ...contractsOf('echo'), ...tools }
  return {
    organisation: { domains: ['example.com'] },
    labels: { 'customer-data': { audience: 'internal' } },
    agents: { bench: { tools: Object.keys(contracts) } },
    approvers: { lead: { may: ['disclosure', 'untrusted-steering'] } },
    tools: contracts,
    rules,
  }
}

/** The sizes of results in a long request. */
export const LONG_SIZES = [5000, 12_000, 18_000, 24_000, 31_000, 37_000, 44_000, 50_000]

// The policy vouches for no name, so each send has its recipient looked for in what was read.
const trusted = 'all'
export const longRequestPolicy = policyOf({
  tools: {
    'echo.read': { does: 'read', reads: {}, returns: { labels: ['customer-data'], trusted } },
    'echo.send': {
      ...{ does: 'send', target: { to: 'name' }, content: ['body'], writes: {}, returns: { trusted } },
      cases: [{ when: 'call.args.to == "outsider"', external: true }],
      external: false,
    },
  },
})

const ownerOf = (id) => `${id}@example.com`

/** What the tools answer, as a function of name and arguments. Notes are cut from one long text, which is cheap. */
export function toolsOf(seed) {
  const random = randomOf(seed, 'notes')
  let prose = ''
  return (name, { id, bytes, to, body }) => {
    while (name === 'read' && prose.length < bytes + 500_000) prose += `${random.words(10_000)} `
    const from = random.below(500_000)
    const record =
      name === 'read'
        ? { id, owner: ownerOf(id), notes: prose.slice(from, from + bytes) }
        : { to, sent: body }
    return { content: [{ type: 'text', text: JSON.stringify(record) }] }
  }
}

/**
 * One agent: a function that makes its next call through `callTool(name, args)`, and throws unless the tool
 * itself answered that very call. No two calls are alike, so none is answered from an earlier one.
 */
export function agentOf(random, callTool, { bytes = NOTE_BYTES, sends = true } = {}) {
  const owners = []
  let reads = 0
  const expect = async (name, args, isRight) => {
    const result = await callTool(name, args)
    if (!result?.content || result.isError || !isRight(JSON.parse(result.content[0].text)))
      throw new Error(
        `Wrong answer to ${name} ${JSON.stringify(args)}: ${JSON.stringify(result)?.slice(0, 500)}`,
      )
  }
  return async () => {
    if (sends && reads > 0 && random.below(SEND_ONE_IN) === 0) {
      const args = { to: random.pick(owners), body: random.words(12) }
      return expect('send', args, ({ to, sent }) => to === args.to && sent === args.body)
    }
    const id = random.word(12)
    await expect('read', { id, bytes }, (record) => record.id === id && record.notes.length === bytes)
    owners[reads++ % REMEMBERED_OWNERS] = ownerOf(id)
  }
}
