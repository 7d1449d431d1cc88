import type { InputOf } from '../server/api/api.js'
import { type Connection, withSdkErrors } from './answers.js'
import { idOf, type Renew, TaskClient } from './task.js'
import type { Launcher } from './types.js'

export function launcherOn(connection: Connection, secret: string): Launcher {
  const send = withSdkErrors(connection(secret))
  const renew: Renew = async (task, ttl) => (await send('tasks/refresh', { task, ttl })).token
  return {
    async open(opening) {
      const { token } = await send('tasks/open', opening as InputOf<'tasks/open'>)
      return new TaskClient(connection, token, renew, opening.ttl)
    },
    refresh: async (task, { ttl } = {}) =>
      new TaskClient(connection, await renew(idOf(task), ttl), renew, ttl),
    collect: (task) => send('tasks/collect', { task: idOf(task) }),
    async stop(what, reason) {
      const named =
        'task' in what
          ? ({ kind: 'token', name: what.task } as const)
          : ({ kind: 'request', name: what.request } as const)
      await send('stops/add', { ...named, reason })
    },
  }
}
