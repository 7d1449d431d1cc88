import { z } from 'zod'
import { singular } from '../base/words.js'
import type { Wording } from '../history/values/requests.js'
import type { Document } from './documents.js'
import { merged } from './vocabulary.js'

/** Words and two-word phrases, with commas between. */
const words = z
  .string()
  .default('')
  .transform((list) =>
    list
      .toLowerCase()
      .split(/\s*[,\n]\s*/)
      .filter(Boolean),
  )
const set = words.transform((list) => new Set(list))
const lists = z.record(z.string(), words).default({})

const wordingFormat = z.strictObject({
  acts: lists,
  things: lists,
  ...{ openers: set, falseOpeners: set, fronts: set, objects: set, prohibitions: set, resumers: set },
  ...{ towards: set, aside: set, selves: set, afterObject: set, ownNames: set, addresses: set, senders: set },
})

/** The built-in word lists, with whatever the policy's own `values.moreAskingWords` adds to them. */
export function compileWording(documents: readonly Document[]): Wording {
  const parts = merged(documents, 'values')
    .filter(({ name }) => name === 'askingWords' || name === 'moreAskingWords')
    .flatMap(({ written, site }) => {
      const { data, error } = wordingFormat.safeParse(written)
      for (const { path, message } of error?.issues ?? []) site.at(...path.map(String)).error(message)
      return data ?? []
    })
  const [acts, things] = [new Map<string, string[]>(), new Map<string, string[]>()]
  const add = (to: typeof acts, key: string, more: string[]) => to.set(key, [...(to.get(key) ?? []), ...more])
  for (const part of parts) {
    for (const [act, verbs] of Object.entries(part.acts)) add(acts, act, verbs)
    for (const [thing, nouns] of Object.entries(part.things))
      for (const noun of nouns) add(things, singular(noun), [thing])
  }
  const own = merged(documents, 'tools').flatMap(({ written }) =>
    [written, ...written.cases].flatMap(({ asked = [] }) => asked.map((word) => word.toLowerCase())),
  )
  const all = (key: Exclude<keyof Wording, 'acts' | 'things' | 'verbs'>) =>
    new Set(parts.flatMap((part) => [...part[key]]))
  return {
    ...{
      acts,
      things,
      verbs: new Set([...own, ...[...acts.values()].flat()].map((verb) => verb.replace(/\+$/, ''))),
    },
    ...{ openers: all('openers'), falseOpeners: all('falseOpeners'), prohibitions: all('prohibitions') },
    ...{ resumers: all('resumers'), towards: all('towards'), aside: all('aside'), selves: all('selves') },
    ...{
      afterObject: all('afterObject'),
      ownNames: all('ownNames'),
      fronts: all('fronts'),
      objects: all('objects'),
      addresses: all('addresses'),
      senders: all('senders'),
    },
  }
}
