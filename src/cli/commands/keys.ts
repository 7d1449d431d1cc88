import type { Command } from 'commander'
import { dataFolderOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(program, 'keys', 'Print the public keys that "verify" needs.', 'keys > keys.txt').action(
    async (options: CommonOptions) => {
      const { publicKeysOf } = await import('../../monitor/records/public-keys.js')
      const { KEYS_FORMAT, lineOfKey } = await import('../../verify/keys.js')
      const keys = publicKeysOf(await dataFolderOf(options))
      report(options, { format: KEYS_FORMAT, keys }, () => keys.map(lineOfKey))
    },
  )
}
