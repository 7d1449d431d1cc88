import { setImmediate as nextTurn } from 'node:timers/promises'

let turn: Promise<void> | undefined

/**
 * Lets the requests that are ready in one turn of the event loop go on together. They then share their commits,
 * and take each step while its code is in the processor's cache.
 */
export function together(): Promise<void> {
  turn ??= nextTurn().then(() => {
    turn = undefined
  })
  return turn
}
