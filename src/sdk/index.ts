import type { Connection } from './answers.js'
import { SdkError, UnauthenticatedError } from './errors.js'
import { launcherOn } from './launcher.js'
import { httpRequester } from './request.js'
import { TaskClient } from './task.js'
import type { Launcher, Task } from './types.js'

export { ExactNumber, type Json, type JsonObject } from '../base/json.js'
export * from './errors.js'
export type * from './types.js'

function connectionTo(url: string): Connection {
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new SdkError('invalid', `"${url}" is not an address such as http://127.0.0.1:7411.`)
  const base = url.endsWith('/') ? url.slice(0, -1) : url
  return (credential) => httpRequester(base, credential)
}

/**
 * A client for trusted code that starts work. `secret` is one from `launchers` in `interlock.yaml`.
 *
 * @example
 * const launcher = connectLauncher({ url: 'http://127.0.0.1:7411', secret })
 * const task = await launcher.open({ agent: 'ops', principal: 'ada', goal: 'Count the customers.' })
 */
export function connectLauncher({ url, secret }: { url: string; secret: string }): Launcher {
  if (!secret?.trim()) throw new UnauthenticatedError("The launcher's secret is missing.")
  return launcherOn(connectionTo(url), secret.trim())
}

/** A client for an agent that holds only its token. It cannot renew that token. */
export function connectTask({ url, token }: { url: string; token: string }): Task {
  return new TaskClient(connectionTo(url), token?.trim())
}
