import { describe, expect, it } from 'vitest'
import { parseJson } from '../base/parse-json.js'
import { load } from '../policy/testing/check-text.js'
import { describeAction } from './action.js'

const LINKS = { '/work/link': '/outside/.env' }

function actionOf(contract, args, facts = {}) {
  const { contracts, organisation } = load(
    JSON.stringify({
      organisation: { domains: 'acme.example', own: '/work', endorsed: ['/lent', 'friend@else.example'] },
      labels: { secret: { audience: 'none' } },
      tools: { 'up.tool': contract, 'up.ask': { does: 'read' } },
    }),
  )
  const resolvePath = (text) => ({ absolute: text, real: LINKS[text] ?? text })
  return describeAction(contracts.get('up.tool'), args, { organisation, facts, resolvePath })
}

const MAIL = { does: 'send', target: { to: 'email' }, content: 'body', inert: 'draft', steers: 'account' }
const steeringOf = ({ steering }) => steering.map(({ value }) => value.value ?? value)

describe('what is unsaid', () => {
  it('makes an effect irreversible, steered by every argument, and a write to its whole upstream', () => {
    const action = actionOf({ does: 'write' }, { id: 7, fields: { plain: 'x', 'a key': true }, none: '' })
    expect(action).toMatchObject({ effect: true, reversibility: 'irreversible', writes: ['@up'], reads: [] })
    expect(steeringOf(action)).toEqual([7, 'x', 'a key', true])
  })

  it('leaves a read unsteered', () => {
    expect(actionOf({ does: 'read' }, { id: 7 })).toMatchObject({
      effect: false,
      steering: [],
      reads: ['@up'],
      writes: [],
    })
  })

  it('makes a send public when it has no target, or a forgotten argument', () => {
    expect(actionOf(MAIL, { body: 'Hi' }).public).toBe(true)
    expect(actionOf(MAIL, { to: 'a@acme.example', bcc: [] }).public).toBe(false)
    const forgotten = actionOf(MAIL, { to: 'a@acme.example', bcc: 'spy@else.example' })
    expect(forgotten.public).toBe(true)
    expect(forgotten.targets.at(-1)).toEqual({ kind: 'email', value: 'spy@else.example', external: true })
  })
})

describe('targets', () => {
  it.for([
    ['email', 'A@Acme.example', false],
    ['email', 'friend@else.example', true],
    ['email', ['a@acme.example', 'b@else.example'], true],
    ['email', { address: 'a@acme.example' }, true],
    ['path', '/lent/a', false],
    ['path', '/work/link', true],
  ])('of kind %s: %j is external: %s', ([kind, to, external]) => {
    expect(actionOf({ does: 'write', target: { to: kind } }, { to }).external).toBe(external)
  })

  it('stay inside with `external: false` only when they can be parsed', () => {
    const inside = { ...MAIL, external: false }
    expect(actionOf(inside, { to: 'b@else.example' }).external).toBe(false)
    expect(actionOf(inside, { to: 'nobody' }).external).toBe(true)
  })

  it('steer, with the links in content and the arguments that say so', () => {
    const args = { to: 'a@acme.example', body: 'See https://else.example/a', draft: true, account: 'work' }
    expect(steeringOf(actionOf(MAIL, args))).toEqual(['a@acme.example', 'else.example/a', 'work'])
  })
})

it.for([
  [{ does: 'read', target: { to: 'url' } }, { to: 'https://acme.example' }, true],
  [{ does: 'write', target: { to: 'url' }, sends: false }, { to: 'https://else.example' }, false],
  [{ does: 'send', target: { to: 'url' }, sends: false }, { to: 'https://else.example' }, true],
  [{ does: 'write', target: { to: 'email' }, content: 'note' }, { to: 'b@else.example', note: 'x' }, true],
  [{ does: 'write', target: { to: 'email' }, content: 'note' }, { to: 'b@else.example', note: '' }, false],
  [{ does: 'write', target: { to: 'path' }, content: 'note' }, { to: '/outside/a', note: 'x' }, false],
])('knows whether %j with %j sends', ([contract, args, sends]) => {
  expect(actionOf(contract, args).does.includes('send')).toBe(sends)
})

describe('cases', () => {
  it('give each term from the first that applies and states it', () => {
    const cases = [
      { when: 'false', does: 'pay' },
      { when: 'true', does: 'delete' },
      { when: 'true', does: 'grant', reversibility: 'compensable' },
    ]
    expect(actionOf({ does: 'write', cases }, {})).toMatchObject({
      does: ['delete'],
      reversibility: 'compensable',
    })
  })

  it('see facts, and paths with their links resolved', () => {
    const contract = {
      does: 'read',
      target: { path: 'path' },
      facts: { owner: { tool: 'up.ask', value: 'result' } },
      cases: {
        when: 'call.paths.exists(path, path.glob("**/.env"))',
        returns: { labels: { name: 'secret', audience: 'facts.owner' } },
      },
    }
    expect(actionOf(contract, { path: '/work/link' }, { owner: 'Me' }).marks).toEqual(['secret@me'])
    expect(actionOf(contract, { path: '/work/a' }, { owner: 'Me' }).marks).toEqual([])
  })

  it('throw when a condition does', () => {
    expect(() => actionOf({ does: 'write', cases: { when: 'call.args.dry', does: 'read' } }, {})).toThrow(
      'dry',
    )
  })
})

it('folds resource keys, and falls back on the whole upstream when a call gives none', () => {
  const contract = { does: 'write', reads: { from: 'file' }, writes: { id: 'record' } }
  expect(actionOf(contract, { from: '/work/link', id: ' A/B/ ' })).toMatchObject({
    reads: ['file:/outside/.env', '@up/read'],
    writes: ['record:a/b', '@up/write'],
    combines: true,
  })
  expect(actionOf(contract, {})).toMatchObject({ reads: ['@up'], writes: ['@up'] })
})

it('reads an amount exactly, and refuses a negative one', () => {
  const pay = { does: 'pay', spend: 'amount' }
  expect(actionOf(pay, parseJson('{"amount":12345678901234567.89}')).spend).toBe('12345678901234567.89')
  expect(() => actionOf(pay, { amount: -1 })).toThrow('not an amount')
})

it('refuses more targets than a person could mean, though they come in a few strings', () => {
  const list = (from) => Array.from({ length: 100 }, (_, index) => `p${from + index}@b.test`).join(',')
  const to = Array.from({ length: 101 }, (_, index) => list(index * 100))
  expect(actionOf(MAIL, { to: to.slice(1) }).targets).toHaveLength(10_000)
  expect(() => actionOf(MAIL, { to })).toThrow('targets at most')
})
