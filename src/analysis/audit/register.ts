import { stringify } from 'yaml'
import { z } from 'zod'
import { ProblemsError, readUserFile } from '../../deployment/user-files.js'
import { listOf, text } from '../../policy/format/common.js'
import { readYamlFile } from '../../policy/yaml-file.js'

const registerFormat = z.strictObject({
  agents: listOf(z.strictObject({ host: text, user: text })).nullish(),
  covered: listOf(text).nullish(),
  excluded: z.record(text, z.string().nullable()).nullish(),
})

/** What the operator declares. */
export interface Register {
  /** Where the agents run, and under which account. */
  agents: { host: string; user: string }[]
  covered: Set<string>
  /** Each route that goes round Interlock, with the reason. */
  excluded: Map<string, string>
}

/** Undefined when there is no such file. */
export function readRegister(file: string): Register | undefined {
  const written = readUserFile(file)
  if (written === undefined) return undefined
  const { value, problems } = readYamlFile(file, written, registerFormat)
  if (!value) throw new ProblemsError(problems)
  return {
    agents: value.agents ?? [],
    covered: new Set(value.covered),
    excluded: new Map(Object.entries(value.excluded ?? {}).map(([route, why]) => [route, why?.trim() ?? ''])),
  }
}

export function registerText(covered: readonly string[], excluded: readonly string[]): string {
  return [
    '# Where the agents run, as { host, user }.',
    'agents: []\n',
    '# The tools that agents reach through Interlock.',
    stringify({ covered }),
    '# Every other way in which an agent can change something, each with the reason that it is left out.',
    '# Add what no configuration shows: shells, browsers, credentials and network access.',
    stringify({ excluded: new Map(excluded.map((route) => [route, ''])) }),
  ].join('\n')
}
