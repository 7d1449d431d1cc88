import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { CALL_FIELDS } from '../history/fields.js'
import { contractFormat } from './format/contract.js'
import { policyFormat } from './format/policy.js'
import { ruleFormat } from './format/rule.js'
import { problemsOf } from './testing/check-text.js'

const reference = readFileSync(new URL('../../docs/policy.md', import.meta.url), 'utf8')

it('has examples that load', () => {
  const examples = [...reference.matchAll(/```yaml\r?\n([^`]+)```/g)].map(([, text]) => text)
  expect(examples).not.toEqual([])
  expect(examples.flatMap((text) => problemsOf(text))).toEqual([])
})

it('names every key and field', () => {
  const names = [policyFormat.shape, contractFormat.shape, ruleFormat.shape, CALL_FIELDS].flatMap(Object.keys)
  expect(names.filter((name) => !reference.includes(`\`${name}`))).toEqual([])
})
