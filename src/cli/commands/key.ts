import type { Command } from 'commander'
import { keyFrom } from '../key-file.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'key <file>',
    'Print the public half of a key for signing plans or bundles. It is made if need be.',
    'key release.pem',
  ).action((file: string, options: CommonOptions) => {
    const { x = '' } = keyFrom(file).publicKey.export({ format: 'jwk' })
    report(options, { key: x }, ({ key }) => [key])
  })
}
