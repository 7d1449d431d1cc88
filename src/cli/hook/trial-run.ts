import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { isAbsolute } from 'node:path'
import { printable } from '../../base/printable.js'
import type { ClientName } from '../../server/hooks/clients.js'
import { VERSION } from '../../server/version.js'
import { programIn, SHELL } from './command-line.js'
import type { Obstacle } from './obstacles.js'
import { BLOCKS, READY, TRIAL } from './relay.js'

const PATIENCE_MS = 20_000

/** Runs an installed command as the client would, with an input that reaches no server and permits nothing. */
export function failureToStart(client: ClientName, command: string, mayRun: boolean): Obstacle[] {
  const fix = `Run "interlock hook install ${client}" again.`
  const gone = programIn(command).find((file) => isAbsolute(file) && !existsSync(file))
  if (gone) return [{ says: `The hook cannot start, because ${gone} is gone.`, fix }]
  if (!mayRun) {
    const says =
      "This folder's settings start the hook in another way than install would, so it was not tried."
    return [
      {
        says,
        fix: `If you wrote them, run "interlock hook install ${client} --project" again.`,
        isPartial: true,
      },
    ]
  }
  const [shell, ...flags] =
    SHELL === 'posix' ? ['/bin/sh', '-c'] : ['powershell.exe', '-NoProfile', '-NonInteractive', '-Command']
  const options = { input: TRIAL, encoding: 'utf8', timeout: PATIENCE_MS, windowsHide: true } as const
  const { status, stderr, error } = spawnSync(shell, [...flags, command], options)
  if (status === BLOCKS && stderr.includes(`${READY} ${VERSION}`)) return []
  const said = stderr?.trim().split('\n').slice(0, 5).join(' ') || error?.message || 'nothing'
  return [{ says: `The hook is not this Interlock's, or cannot start. It said: ${printable(said)}`, fix }]
}
