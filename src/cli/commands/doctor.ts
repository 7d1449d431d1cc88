import type { Command } from 'commander'
import { type CommonOptions, command } from '../options.js'
import { type Line, report, styled } from '../output.js'
import { examine } from '../setup/doctor/examine.js'
import type { Finding } from '../setup/doctor/finding.js'

const STYLES = { ok: 'green', warn: 'yellow', fail: 'red' } as const
const MARGIN = '      '

export function define(program: Command): void {
  command(
    program,
    'doctor',
    'Say why something does not connect, and how to mend it.',
    'doctor',
    'doctor --from .mcp.json',
  )
    .option('--from <files...>', 'client configurations to check (default: those that init read)')
    .action(async (options: CommonOptions & { from?: string[] }) => {
      const findings = await examine(options)
      const failures = findings.filter(({ status }) => status === 'fail').length
      report(options, { ok: failures === 0, findings }, () => [
        ...findings.flatMap(linesOf),
        '',
        failures === 0 ? 'Nothing fails.' : `${failures} ${failures === 1 ? 'check fails' : 'checks fail'}.`,
      ])
      if (failures > 0) process.exitCode = 1
    })
}

function linesOf({ status, subject, says, fix }: Finding): Line[] {
  const [first, ...rest] = says.split('\n')
  return [
    [styled(STYLES[status], status.padEnd(MARGIN.length)), `${subject}: ${first}`],
    ...[...rest, ...(fix ? [`Fix: ${fix}`] : [])].map((line) => MARGIN + line),
  ]
}
