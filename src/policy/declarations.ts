import { suggest } from '../base/suggest.js'
import { domainPlace, type Place, Places, parsePlace } from '../contracts/places.js'
import { SECRET } from '../contracts/sql/database.js'
import { Approvers } from './approvers.js'
import { type Document, entriesOf, type PolicyInput } from './documents.js'
import { withAbsoluteFolders } from './folders.js'
import { Inspector } from './inspect.js'
import type { Agent, Approver, CheckedPolicy, Label } from './policy.js'
import { DEFAULT_TENANT } from './policy.js'
import type { Site } from './site.js'
import { merged, takesSql, type Vocabulary } from './vocabulary.js'

const AUDIENCES = ['internal', 'endorsed', 'asked', 'anyone', 'none']
const PLACE_HELP =
  'A place is an address, @domain, host, URL, owner/repository, account:ID, name:NAME, or a path that starts with /, ./ or ~/.'
const DOMAIN_HELP = 'Write a domain such as example.com, or *.example.com to take in its subdomains.'

export function compileOrganisation(
  { written, site }: Document,
  input: PolicyInput,
): CheckedPolicy['organisation'] {
  const placesAt = (key: 'domains' | 'own' | 'endorsed') =>
    (written.organisation?.[key] ?? []).flatMap((text, index) => {
      const [place, kind, help] =
        key === 'domains'
          ? [domainPlace(text), 'domain', DOMAIN_HELP]
          : [parsePlace(text, input), 'place', PLACE_HELP]
      if (!place) site.at('organisation', key, index).error(`"${text}" is not a ${kind}`, help)
      return place ?? []
    })
  return {
    own: new Places([...placesAt('domains'), ...placesAt('own')]),
    endorsed: new Places(placesAt('endorsed')),
  }
}

export function compileLabels(documents: readonly Document[], input: PolicyInput): Map<string, Label> {
  const labels = merged(documents, 'labels').map(({ name, written: { audience, secret = false }, site }) => {
    const places = audience.flatMap(
      (text, index) => audiencePlace(text, site.at('audience', index), input) ?? [],
    )
    const has = (word: string) => audience.includes(word)
    if (has('none') && audience.length > 1)
      site.at('audience').error('"none" cannot be combined with another audience')
    return {
      name,
      secret,
      audience: {
        internal: has('internal'),
        endorsed: has('endorsed'),
        asked: has('asked'),
        anyone: has('anyone'),
        places: new Places(places),
      },
    }
  })
  // SQL gives this label by names alone, so a policy need not have declared it.
  const nobody = { internal: false, endorsed: false, asked: false, anyone: false, places: new Places([]) }
  return byName([
    ...(takesSql(documents) ? [{ name: SECRET, secret: true, audience: nobody }] : []),
    ...labels,
  ])
}

function audiencePlace(text: string, site: Site, input: PolicyInput): Place | undefined {
  if (AUDIENCES.includes(text)) return undefined
  // A bare word is a misspelt audience sooner than a host.
  const isWord = /^[\w-]+$/.test(text)
  const place = isWord ? undefined : parsePlace(text, input)
  if (!place) site.error(`Unknown audience "${text}"`, isWord ? suggest(text, AUDIENCES) : PLACE_HELP)
  return place
}

export function compileAgents(
  main: Document,
  vocabulary: Vocabulary,
  input: PolicyInput,
): Map<string, Agent> {
  const inspector = new Inspector(vocabulary, main)
  const agents = entriesOf(main, 'agents').map(
    ({ name, written: { tools, calls, limits, budget }, site }) => {
      for (const [index, tool] of tools.entries()) vocabulary.expectTool(site.at('tools', index), tool)
      site.at('calls').expectAll('agent', calls, vocabulary.agents)
      for (const [tool, byArgument] of Object.entries(limits)) {
        site.at('limits', tool).expect('tool of this agent', tool, new Set(tools), { key: true })
        for (const argument of Object.keys(byArgument)) {
          inspector.argument([tool], { path: [{ name: argument, offset: 0 }] }, (_, message, help) =>
            site.at('limits', tool, argument).error(message, help, { key: true }),
          )
        }
      }
      return {
        name,
        tools: [...new Set(tools)],
        calls: [...new Set(calls)],
        limits: withAbsoluteFolders(limits, input),
        budget,
      }
    },
  )
  return byName(agents)
}

/** `decidable` holds the names of all rules and families. */
export function compileApprovers(main: Document, decidable: ReadonlySet<string>): Map<string, Approver> {
  const fileNames = new Set<string>()
  const keys = new Set<string>()
  const approvers = entriesOf(main, 'approvers').map(
    ({ name, written: { may, tenant = DEFAULT_TENANT, email, group, key }, site }) => {
      site.at('may').expectAll('rule or family', may, decidable)
      if (fileNames.has(name.toLowerCase())) {
        site.error(
          `"${name}" differs from another approver only in case`,
          'On some systems the two would share a credential file.',
        )
      }
      fileNames.add(name.toLowerCase())
      if (key && keys.has(key))
        site.at('key').error('Another approver has this key', 'One key must not make two votes.')
      if (key) keys.add(key)
      if (group && (key || email))
        site.at('group').error('A group has no key and no address', 'Give that person an entry of their own.')
      return { name, may, tenant, email, group, key }
    },
  )
  return new Approvers(byName(approvers))
}

function byName<Named extends { name: string }>(items: readonly Named[]): Map<string, Named> {
  return new Map(items.map((item) => [item.name, item]))
}
