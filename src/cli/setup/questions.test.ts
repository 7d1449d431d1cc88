import { expect, test, vi } from 'vitest'
import { askWhich } from './questions.js'

vi.mock('@clack/prompts', () => ({
  isCancel: () => false,
  multiselect: async ({ initialValues }) => initialValues,
}))

test('Enter alone chooses only what the caller has ticked', async () => {
  expect(await askWhich('Yours?', ['/notes', '/Downloads'])).toEqual([])
  expect(await askWhich('Take over?', ['a.json'], ['a.json'])).toEqual(['a.json'])
})
