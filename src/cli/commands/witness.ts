import { resolve } from 'node:path'
import { type Command, InvalidArgumentError } from 'commander'
import { InterlockError } from '../../base/errors.js'
import { KEYS_FORMAT, lineOfKey } from '../../verify/keys.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'
import { checking, keysIn, repeated } from '../verifying.js'

interface Options extends CommonOptions {
  state: string
  name?: string
  keys?: string[]
}

function witnessName(text: string): string {
  if (/^[\w./:@-]{1,200}$/.test(text)) return text
  throw new InvalidArgumentError('Write a name such as audit.example.com/witness, with no spaces.')
}

export function define(program: Command): void {
  command(
    program,
    'witness [export]',
    "Cosign an export if it goes on from the last one seen. With no export, print the witness's public key.",
    'witness --state witness --name audit.example.com > witness.txt',
    'witness audit --state witness --keys keys.txt',
  )
    .requiredOption('--state <folder>', "the witness's own key and memory, out of the operator's reach")
    .option('--name <name>', 'the name that it signs under, which is remembered', witnessName)
    .option('--keys <file>', 'the output of "keys"; can be repeated', repeated)
    .action(async (folder: string | undefined, options: Options) => {
      const { Witness } = await import('../../records/witness.js')
      const state = resolve(options.state)
      if (folder === undefined) {
        const key = await Witness.in(state, options.name, ({ listed }) => listed)
        return report(options, { format: KEYS_FORMAT, keys: [key] }, () => [lineOfKey(key)])
      }
      if (!options.keys) throw new InterlockError('invalid', "Name the operator's public keys with --keys.")
      const keys = keysIn(options.keys)
      const cosigned = await checking(options, (progress) =>
        Witness.in(state, options.name, (witness) => {
          const onProgress = (part: number) => progress.update(part, 'Verifying')
          const { receipts } = witness.cosign({ folder, onProgress }, keys, Date.now())
          return { ok: true, witness: witness.listed.name, receipts }
        }),
      )
      if (cosigned)
        report(options, cosigned, ({ witness, receipts }) => [
          `${witness} cosigned ${receipts} receipts in ${folder}.`,
        ])
    })
}
