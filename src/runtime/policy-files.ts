import { readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, relative, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { InterlockError } from '../base/errors.js'
import type { Catalogue } from '../catalogue/catalogue.js'
import type { Deployment } from '../deployment/deployment.js'
import { ProblemsError, readUserFile } from '../deployment/user-files.js'
import type { PolicyInput } from '../policy/check.js'
import { absolutePath } from '../policy/folders.js'
import { compilePolicy } from '../policy/load.js'
import type { PolicySources } from '../policy/policy.js'
import type { Problem } from '../policy/problem.js'
import type { Policy } from '../policy/program/compile.js'

export const PACKS_FOLDER = fileURLToPath(new URL('../../packs', import.meta.url))

export type PolicySetting = Pick<PolicyInput, 'tools' | 'upstreams' | 'providers' | 'offline' | 'withEdge'>

export function policySettingOf(deployment: Deployment, catalogue: Catalogue): PolicySetting {
  const providers = Object.keys(deployment.settings.providers ?? {})
  const withEdge = deployment.settings.sandbox.hosts.length > 0
  return { tools: catalogue.definitions, upstreams: deployment.upstreamNames, providers, withEdge }
}

export function packNames(): string[] {
  const names = readdirSync(PACKS_FOLDER).flatMap((name) => /^(.+)\.yaml$/.exec(name)?.[1] ?? [])
  return names.filter((name) => name !== 'builtin' && name !== 'edge')
}

function fileOf(name: string, { main, folder, home }: Omit<PolicySources, 'files'>): string {
  if (name === main) return resolve(folder, name.split(/[\\/]/).at(-1) as string)
  return name.startsWith('pack:')
    ? join(PACKS_FOLDER, `${name.slice(5)}.yaml`)
    : absolutePath(name, { folder, home })
}

/** The files that a policy was read from. */
export function filesOf({ sources }: Policy): string[] {
  return Object.keys(sources.files).map((name) => fileOf(name, sources))
}

export function readPolicy(
  file: string,
  setting: PolicySetting = {},
): { policy?: Policy; problems: Problem[] } {
  const origin = { main: relative('.', file), folder: dirname(resolve(file)), home: homedir() }
  const text = readUserFile(file)
  if (text === undefined) throw new InterlockError('invalid', `There is no policy file ${origin.main}.`)
  // A failed save must not pass for a policy.
  if (text.split('\n').every((line) => /^(#|$)/.test(line.trim())))
    throw new InterlockError(
      'invalid',
      `The policy file ${origin.main} is empty. "interlock init" writes one.`,
    )
  return compilePolicy({
    ...origin,
    ...setting,
    packs: packNames(),
    read: (name) => readUserFile(fileOf(name, origin)),
  })
}

/** Throws with every mistake. */
export function loadPolicy(file: string, setting?: PolicySetting): Policy {
  return sound(readPolicy(file, setting))
}

/** A policy from texts that were gathered elsewhere. Throws with every mistake. */
export function compileSources({ files, ...origin }: PolicySources, setting: PolicySetting): Policy {
  const read = (name: string) => (Object.hasOwn(files, name) ? files[name] : undefined)
  return sound(compilePolicy({ ...origin, ...setting, packs: [], withEdge: true, read }))
}

function sound({ policy, problems }: ReturnType<typeof compilePolicy>): Policy {
  if (!policy) throw new ProblemsError(problems)
  return policy
}
