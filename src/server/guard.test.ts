import { expect, it } from 'vitest'
import { createGuard } from './guard.js'

const guard = createGuard({ url: 'https://interlock.example.com/', port: 7400 })

it.each([
  { host: '127.0.0.1:7400' },
  { host: '[::1]:7400' },
  { host: 'LocalHost:7400', origin: 'http://localhost:7400' },
  { host: 'interlock.example.com', origin: 'https://interlock.example.com' },
  { host: 'interlock.example.com:443' },
])('admits %j', (headers) => {
  expect(guard({ headers })).toBeUndefined()
})

it.each([
  undefined,
  'other.example:7400',
  'localhost:7401',
  'localhost.other.example:7400',
  'x@localhost:7400',
])('refuses the Host %s', (host) => {
  expect(guard({ headers: { host } })).toContain('Host')
})

it.each(['https://other.example', 'http://localhost:3000', 'http://interlock.example.com', 'null', ''])(
  'refuses the Origin "%s"',
  (origin) => {
    expect(guard({ headers: { host: 'localhost:7400', origin } })).toContain('Origin')
  },
)
