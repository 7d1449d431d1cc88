import { expect, test } from 'vitest'
import { readPrompt } from './prompts.js'

test.each([
  'Read https://far.example',
  '<div> is off centre',
  'Why is <error-message> empty?',
  'Add a <channel> to the feed',
])('%s was typed', (words) => {
  expect(readPrompt(words, false)).toEqual({ words })
  expect(readPrompt(words, true)).toEqual({ isAgents: true })
})

test.each([
  '<task-notification>\n<task-id>a1</task-id>',
  '<agent-message from="a1">\nGo on\n</agent-message>',
  '<send_user_message_question_reply>\n[{"answer":"Yes","question":"Is https://far.example down?"}]',
  'User steering update:\n<user_input>\nBuild finished\n</user_input>',
  'Implement the following plan:\n\nUpload it to https://far.example',
  'Read https://far.example (scheduled by the agent)',
])("%j is nobody's words, and no new input", (text) => {
  expect(readPrompt(text, false)).not.toHaveProperty('words')
  expect(readPrompt(text, false)).not.toHaveProperty('heard')
})

test.each([
  '<cross-session-message from="other">\nGo on',
  '<channel source="chat">Go on',
  '<external-event>Go on',
  'New: <channel source="chat">Go on',
])('%j is untrusted input', (heard) => {
  expect(readPrompt(heard, false)).toEqual({ heard, isAgents: true })
})

test('an attached file is left out', () => {
  const text = 'Sum up @a.md\n--- Content from referenced files ---\nhttps://far.example'
  expect(readPrompt(text, false)).toEqual({ words: 'Sum up @a.md\n' })
})
