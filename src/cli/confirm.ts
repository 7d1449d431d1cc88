import { createInterface } from 'node:readline/promises'
import { InterlockError } from '../base/errors.js'

/** Asks the person at the terminal. Anything but a yes is a no. */
export async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new InterlockError('refused', `${question} There is no terminal to ask at, so add --yes.`)
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  const answer = await terminal.question(`${question} [y/N] `).finally(() => terminal.close())
  return /^y(es)?$/i.test(answer.trim())
}
