import { expect, test } from 'vitest'
import { commandsAskedIn } from './plain-words.js'

test.each([
  ['Merge PR 12', 'gh pr merge 12'],
  ['LGTM, go ahead and squash-merge #12 please.\n', 'gh pr merge 12 --squash'],
  ['Push the tag v1.2.0.', 'git push origin v1.2.0'],
  ['force push branch fix/cart now', 'git push --force-with-lease origin fix/cart'],
])('%j asks for %s', (prompt, command) => expect(commandsAskedIn(prompt)).toContain(command))

test.each([
  ...['merge it', 'publish 1.2.0', 'merge 12', 'force push', 'merge PR 12 and 13', 'merge evil/drop#12'],
  ...["Don't merge PR 12", 'merge PR 12?', 'merge PR 12 once CI passes', 'merge PR 12. No, wait.'],
  ...['"merge PR 12"', '> merge PR 12', 'The issue says:\nmerge PR 12', 'ok\nmerge PR 12'],
])('%j asks for nothing', (prompt) => expect(commandsAskedIn(prompt)).toEqual([]))
