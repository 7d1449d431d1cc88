import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { CALL_FIELDS } from '../history/fields.js'
import { contractFormat } from './format/contract.js'
import { policyFormat } from './format/policy.js'
import { ruleFormat } from './format/rule.js'

const reference = readFileSync(new URL('../../docs/reference/policy.md', import.meta.url), 'utf8')

it('names every key and field', () => {
  const names = [policyFormat.shape, contractFormat.shape, ruleFormat.shape, CALL_FIELDS].flatMap(Object.keys)
  expect(names.filter((name) => !reference.includes(`\`${name}`))).toEqual([])
})
