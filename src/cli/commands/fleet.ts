import type { Command } from 'commander'
import { ask } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report, styled } from '../output.js'

const seconds = (ms: number) => `${Math.round(ms / 1000)}s`

export function define(program: Command): void {
  command(program, 'fleet', "List the nodes, with each one's policy and lag.", 'fleet').action(
    async (options: CommonOptions) =>
      report(options, await ask(options, 'fleet/nodes', {}), (nodes) =>
        nodes.map(({ id, place, policy, bundle, behind, lagMs, silentMs, isAlive }) => [
          `${id}  ${place ? `${place}  ` : ''}policy ${policy}${bundle ? ` (bundle ${bundle})` : ''}  seen ${seconds(silentMs)} ago  `,
          !isAlive
            ? styled('red', 'lost')
            : behind > 0
              ? styled('yellow', `${behind} behind for ${seconds(lagMs)}`)
              : styled('green', 'up to date'),
        ]),
      ),
  )
}
