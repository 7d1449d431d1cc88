import type { Command } from 'commander'
import { lockOrFindServer } from '../../deployment/folder-lock.js'
import { ask, dataFolderOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(program, 'shutdown', 'End the server, once its running calls have finished.', 'shutdown').action(
    async (options: CommonOptions) => {
      const folder = await dataFolderOf(options)
      const wasRunning = folder.address() !== undefined
      if (wasRunning) {
        await ask(options, 'server/shutdown', {})
        // The folder is free only when the server has gone.
        const found = await lockOrFindServer(folder)
        if ('unlock' in found) found.unlock()
      }
      report(options, { wasRunning }, () => [wasRunning ? 'The server has ended.' : 'No server is running.'])
    },
  )
}
