import { expect, test } from 'vitest'
import { decodeHeaderValue, encodeHeaderValue } from './mcp.js'

test.each([
  ['read file', 'read file'],
  ['é', '=?base64?w6k=?='],
  [' a', '=?base64?IGE=?='],
  ['a\nb', '=?base64?YQpi?='],
  ['=?base64??=', '=?base64?PT9iYXNlNjQ/Pz0=?='],
])('a header carries %j as %s', (text, value) => {
  expect(encodeHeaderValue(text)).toBe(value)
  expect(decodeHeaderValue(value)).toBe(text)
})
