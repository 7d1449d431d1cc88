import type { Command } from 'commander'

export function define(program: Command): void {
  program
    .command('demo [folder]')
    .description('Start the gateway over the example tools, and play an attack and honest work through it.')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', '\nExample:\n  interlock demo')
    .action(async (folder = 'interlock-demo', options: { json?: boolean }) => {
      const script = new URL('../../../examples/operations/demo.mjs', import.meta.url)
      const { playDemo } = (await import(script.href)) as {
        playDemo(folder: string, options: object): Promise<void>
      }
      await playDemo(folder, options)
    })
}
