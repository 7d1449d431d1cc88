import { spawn } from 'node:child_process'
import { closeSync, openSync, readFileSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { InterlockError } from '../base/errors.js'
import type { DataFolder, ServerAddress } from '../deployment/data-folder.js'

const PATIENCE_MS = 60_000
const POLL_MS = 25

/** The folder's server, which is started in the background if none runs. */
export async function localServer(folder: DataFolder, config: string): Promise<ServerAddress> {
  const running = folder.address()
  if (running) return running

  folder.create()
  const log = openSync(folder.logFile, 'a', 0o600)
  const logStart = statSync(folder.logFile).size
  const main = fileURLToPath(new URL('main.js', import.meta.url))
  const args = [main, 'serve', '--background', '--config', resolve(config), '--data', folder.path]
  const child = spawn(process.execPath, args, {
    detached: true,
    stdio: ['ignore', log, log],
    windowsHide: true,
  })
  child.unref()
  closeSync(log)

  for (let waitedMs = 0; waitedMs < PATIENCE_MS; waitedMs += POLL_MS) {
    // Read first: it also ends when another client's server has won the folder.
    const hasEnded = child.exitCode !== null || child.signalCode !== null
    const address = folder.address()
    if (address) return address
    if (hasEnded) break
    await sleep(POLL_MS)
  }
  const said = readFileSync(folder.logFile).subarray(logStart).toString().trim()
  throw new InterlockError('unavailable', `Interlock did not start.\n${said}`)
}
