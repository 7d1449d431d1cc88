import { Argument, type Command } from 'commander'
import { ask } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'rotate',
    'Sign tokens or receipts with a new key, with no outage.',
    'rotate token',
    'rotate token --revoke',
  )
    .addArgument(new Argument('<role>', 'whose key to replace').choices(['token', 'decider']))
    .option('--revoke', 'refuse every earlier token at once, as after a leak')
    .action(async (role: 'token' | 'decider', options: CommonOptions & { revoke?: boolean }) => {
      const rotated = await ask(options, 'keys/rotate', { role, revoke: options.revoke })
      report(options, rotated, ({ key, retired, endsAt }) => {
        if (role === 'decider')
          return [`Key ${key} signs receipts now.`, 'Give verifiers the output of "interlock keys" again.']
        const earlier = options.revoke
          ? 'Every earlier token is refused.'
          : `Earlier tokens work until they expire. Key ${retired} ends at ${endsAt}.`
        return [`Key ${key} signs tokens now.`, earlier]
      })
    })
}
