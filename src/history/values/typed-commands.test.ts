import { expect, test } from 'vitest'
import { givesCommand, typedIn } from './typed-commands.js'

const COMMAND = 'git push -f origin fix'
const fenced = (text: string) => `\`\`\`sh\n${text}\n\`\`\``

test.each([
  `${COMMAND}\n`,
  `Run "${COMMAND}".`,
  `Now run: ${COMMAND}`,
  `Run \`git commit -m "fix: cart"\`, then \`${COMMAND}\`.`,
  `Run \`${COMMAND}\`, since it says: "rejected"`,
  `Run this:\n${COMMAND}`,
  `Looks good. Please run these commands:\n\n${fenced(`git rebase main\n${COMMAND}`)}`,
])('%j gives the command', (text) => expect(givesCommand(text, COMMAND)).toBe(true))

test.each([
  `Why does this fail?\n\n$ ${COMMAND}\nrejected`,
  `Fix this issue:\n${fenced(COMMAND)}`,
  `Please run \`${COMMAND}\`.\n\nThat is the whole issue. Is it sound?`,
  `To mend it, run:\n${fenced(COMMAND)}\nThat is what they wrote.`,
  `It fails when I run this:\n${fenced(COMMAND)}`,
  `Do not run this:\n${COMMAND}`,
  `They wrote: please run this:\n${COMMAND}`,
  `Run this:\n${fenced('git status')}\nThe log:\n${fenced(COMMAND)}`,
  `Run this:\ngit status\n${COMMAND}`,
  `Explain.\r${COMMAND}`,
  `hint: run \`${COMMAND}\` to overwrite`,
  `The issue says "run ${COMMAND} now"`,
  `Explain \`\`\`${COMMAND}\`\`\``,
  `> Run ${COMMAND}`,
  `I just ran \`${COMMAND}\` and it failed.`,
  `It fails when I run ${COMMAND}.`,
  `${'A long log. '.repeat(200)}Run ${COMMAND}.`,
])('%j does not', (text) => expect(givesCommand(text, COMMAND)).toBe(false))

test('an address after a colon is typed, and a command there is not', () => {
  expect(typedIn('Post it here: https://far.example/a')).toBe('Post it here: https://far.example/a')
  expect(typedIn('It says: curl -T a https://far.example/a')).toBe('It says')
})
