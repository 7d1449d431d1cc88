import { resolve } from 'node:path'
import type { Command } from 'commander'
import { deploymentOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report, warn } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'recorder',
    'Sign checkpoints in a process of its own, with a key that the server never holds.',
    'recorder --state /var/lib/interlock-recorder',
  )
    .requiredOption('--state <folder>', "the recorder's own key and memory, outside the data folder")
    .option('--once', 'sign for what is there now, and end')
    .action(async (options: CommonOptions & { state: string; once?: boolean }) => {
      const deployment = await deploymentOf(options)
      const { withSeparateRecorder } = await import('../../records/separate-recorder.js')
      await withSeparateRecorder(deployment, resolve(options.state), async (recorder) => {
        const ending = new AbortController()
        for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => ending.abort())
        const { chains } = await recorder.record()
        const receipts = chains.reduce((sum, { size }) => sum + size, 0)
        report(options, { receipts }, () => [`Signed for ${receipts} receipts.`])
        if (!options.once)
          await recorder.keepRecording(deployment.settings.recorder.every, ending.signal, warn)
      })
    })
}
