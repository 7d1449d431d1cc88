import { expect, vi } from 'vitest'

let count = 0

/** Waits for a slow machine, and still fails with its own message before the test's time is up. */
export const eventually = (check, timeout = 45_000) => vi.waitFor(check, { timeout, interval: 200 })

/** A client's interactive screen, in tmux on the workstation. */
export async function openTerminal(station, words) {
  const name = `client-${++count}`
  const tmux = async (command, ...args) => (await station.run(['tmux', command, '-t', name, ...args])).stdout
  const screen = () => tmux('capture-pane', '-p')
  const shows = (pattern, timeout?) =>
    eventually(async () => expect(await screen()).toMatch(pattern), timeout)
  await station.run(['tmux', 'new-session', '-d', '-s', name, '-x', '200', '-y', '60', ...words])
  return {
    shows,
    /** A client ignores keys for a moment after it asks, so they are pressed again until the outcome shows. */
    async answer(question, keys, outcome) {
      await shows(question)
      await eventually(async () => {
        const now = await screen()
        if (question.test(now) && !outcome.test(now)) await tmux('send-keys', ...keys)
        await shows(outcome, 1500)
      })
    },
    close: () => tmux('kill-session'),
  }
}
