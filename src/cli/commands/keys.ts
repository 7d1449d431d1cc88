import type { Command } from 'commander'
import { dataFolderOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'keys',
    'Print the public keys that "verify" needs.',
    'keys > keys.txt',
    'keys --own ana.pem',
  )
    .option('--own <file>', "print the public half of an approver's own key, making the file if it is new")
    .action(async (options: CommonOptions & { own?: string }) => {
      const { approverKeysOf, publicKeyIn } = await import('../../deployment/approver-keys.js')
      if (options.own !== undefined)
        return report(options, { key: publicKeyIn(options.own) }, ({ key }) => [key])
      const { publicKeysOf } = await import('../../records/public-keys.js')
      const { KEYS_FORMAT, lineOfKey } = await import('../../verify/keys.js')
      const data = await dataFolderOf(options)
      const keys = [...publicKeysOf(data), ...approverKeysOf(data)]
      report(options, { format: KEYS_FORMAT, keys }, () => keys.map(lineOfKey))
    })
}
