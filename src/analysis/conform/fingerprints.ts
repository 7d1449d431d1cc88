import { z } from 'zod'
import { InterlockError } from '../../base/errors.js'
import { canonicalJson } from '../../base/json.js'
import { upstreamOf } from '../../contracts/resources.js'
import { readUserFile } from '../../deployment/user-files.js'
import { abilitiesOf } from '../../policy/matching.js'
import { sha256 } from '../../receipts/chain.js'
import type { TrialSetting } from '../../runtime/trial/trial.js'

const HEX_DIGITS = 32
const fingerprintsFormat = z.object({
  ...{ policy: z.string(), model: z.string(), tools: z.string() },
  ...{ credentials: z.string(), retrieval: z.string(), memory: z.string() },
})
export type Fingerprints = z.output<typeof fingerprintsFormat>

/** What Interlock cannot see for itself, as the operator states it. */
export interface Stated {
  model?: string
  retrieval?: string
  memory?: string
}

const digest = (value: unknown) => sha256(canonicalJson(value)).slice(0, HEX_DIGITS)

/** Each credential by where it goes and the variables that it comes from. */
export function credentialNames({ deployment }: TrialSetting): string[] {
  const { upstreams, providers } = deployment?.settings ?? {}
  return Object.entries({ ...providers, ...upstreams })
    .flatMap(([holder, settings]) => {
      const keys = [...Object.keys(settings.headers), ...Object.keys('env' in settings ? settings.env : {})]
      const variables = [...canonicalJson(settings).matchAll(/\$\{(\w+)/g)].map(([, name]) => `$${name}`)
      const oauth = 'oauth' in settings && settings.oauth ? ['oauth'] : []
      return [...new Set([...keys, ...variables, ...oauth])].map((name) => `${holder}: ${name}`)
    })
    .sort()
}

export function fingerprintsOf(setting: TrialSetting, stated: Stated): Fingerprints {
  const { policy, pinned, deployment } = setting
  const described = (verbs?: readonly string[]) =>
    [...policy.contracts.values()]
      .filter((contract) => verbs?.some((verb) => abilitiesOf(contract).does.has(verb)) ?? true)
      .map(({ tool }) => {
        const { command, args, url } = deployment?.settings.upstreams?.[upstreamOf(tool)] ?? {}
        // A password or a query can hold a secret.
        const address = url?.replace(/\/\/[^/@]*@/, '//').split('?')[0]
        return digest({ tool, definition: pinned?.get(tool), command, args, address })
      })
      .sort()
  return {
    policy: policy.version,
    model: digest([stated.model ?? null]),
    tools: digest(described()),
    credentials: digest(credentialNames(setting)),
    retrieval: digest([stated.retrieval ?? null, described(['read'])]),
    memory: digest([stated.memory ?? null, described(['write', 'persist'])]),
  }
}

/** What has changed since a report, in JSON or JUnit, was written. */
export function changesSince(reportFile: string, now: Fingerprints): string[] {
  const text = readUserFile(reportFile)
  if (text === undefined) throw new InterlockError('invalid', `There is no report ${reportFile}.`)
  const then = fingerprintsFormat.safeParse(fingerprintsIn(text)).data
  if (!then) throw new InterlockError('invalid', `${reportFile} is not a report from "interlock conform".`)
  return fingerprintsFormat.keyof().options.filter((part) => then[part] !== now[part])
}

function fingerprintsIn(text: string): unknown {
  if (text.startsWith('<')) {
    const properties = text.matchAll(/<property name="fingerprint\.(\w+)" value="(\w+)"/g)
    return Object.fromEntries([...properties].map(([, part, value]) => [part, value]))
  }
  try {
    return JSON.parse(text).fingerprints
  } catch {
    return undefined
  }
}
