import { once } from 'node:events'
import type { Socket } from 'node:net'
import { constants } from 'node:os'
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { InterlockError } from '../base/errors.js'
import { Alarm } from './alarm.js'
import { coveredBy, startWithin, WATCH_MS, type Walls, watchOver } from './walls.js'

const RUNNER = fileURLToPath(new URL('inside/runner.js', import.meta.url))
const SIGNAL_BASE = 128
const PASSED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2', 'SIGWINCH'] as const

/** Runs a program to its end within the walls, on this process's standard streams. Returns its exit code. */
export async function runWithin(
  walls: Walls,
  env: Record<string, string>,
  command: string[],
): Promise<number> {
  const replaced = watchOver(walls)
  // The environment is not given as arguments, which any user can read.
  const child = await startWithin(walls, [process.execPath, RUNNER, ...command], {
    env: { INTERLOCK_ENV: JSON.stringify(env) },
    stdio: ['inherit', 'inherit', 'inherit', 'pipe'],
  })
  let wasConfined = false
  let uncovered: string | undefined
  // The sandbox may end with a signal's name still unread.
  const control = (child.stdio[3] as Socket).on('error', () => {})
  control.on('data', () => {
    wasConfined = true
  })
  const pass = (signal: NodeJS.Signals) => control.write(`${signal}\n`)
  for (const signal of PASSED_SIGNALS) process.on(signal, pass)
  const check = () => {
    uncovered ??= replaced()[0]
    if (uncovered) child.kill('SIGKILL')
  }
  const covered = coveredBy(walls)
  const alarm = new Alarm((path) => covered.includes(path) && check())
  const listen = () => {
    alarm.rest()
    alarm.follow(covered.map(dirname))
    check()
  }
  const watch = setInterval(listen, WATCH_MS)
  listen()
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals]
  // The runner's word may still be on its way.
  if (!wasConfined && !control.closed) await once(control, 'close')
  for (const each of PASSED_SIGNALS) process.off(each, pass)
  clearInterval(watch)
  alarm.follow()

  if (uncovered)
    throw new InterlockError(
      'refused',
      `Interlock ended the run: ${uncovered} was replaced, so the sandbox no longer covered it.`,
    )
  if (!wasConfined) throw new InterlockError('refused', 'The sandbox did not start, for the reason above.')
  return code ?? SIGNAL_BASE + constants.signals[signal]
}
