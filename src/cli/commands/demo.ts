import type { Command } from 'commander'

export function define(program: Command): void {
  program
    .command('demo [folder]')
    .description('Start the gateway over the example tools, and play an attack and honest work through it.')
    .addHelpText('after', '\nExample:\n  interlock demo')
    .action(async (folder = 'interlock-demo') => {
      const script = new URL('../../../examples/operations/demo.mjs', import.meta.url)
      const { playDemo } = (await import(script.href)) as { playDemo(folder: string): Promise<void> }
      await playDemo(folder)
    })
}
