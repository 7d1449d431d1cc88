import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

const IS_TYPE = {
  string_t: (value) => typeof value === 'string',
  boolean_t: (value) => typeof value === 'boolean',
  integer_t: Number.isInteger,
  long_t: Number.isInteger,
  json_t: () => true,
}

/** Checks an event against a checkout of github.com/ocsf/ocsf-schema, and gives what is wrong with it. */
export function ocsfChecker(folder) {
  const read = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'))
  const all = (kind) =>
    readdirSync(join(folder, kind), { recursive: true })
      .filter((name) => name.endsWith('.json'))
      .map((name) => read(join(kind, name)))
  const [dictionary, events, objects] = [read('dictionary.json'), all('events'), all('objects')]

  /** A definition with its parents' attributes, and those of the profiles in use. */
  function resolved(among, name, profiles) {
    const own = among.find((each) => each.name === name)
    const parent = own.extends ? resolved(among, own.extends, profiles) : { attributes: {} }
    const { $include = [], ...stated } = own.attributes
    const included = $include.filter((file) => existsSync(join(folder, file))).map(read)
    const attributes = { ...parent.attributes }
    for (const more of [
      ...included.filter((each) => profiles.includes(each.name)).map((each) => each.attributes),
      stated,
    ])
      for (const [key, terms] of Object.entries(more)) {
        const before = attributes[key] ?? dictionary.attributes[key]
        attributes[key] = {
          ...before,
          ...terms,
          enum: terms.enum ? { ...before.enum, ...terms.enum } : before.enum,
        }
      }
    return { ...parent, ...own, attributes }
  }

  function* problemsOf(value, { attributes, constraints }, profiles, at) {
    for (const [key, { requirement, profile }] of Object.entries(attributes))
      if (requirement === 'required' && !profile && !(key in value)) yield `${at}${key} is missing`
    if (constraints?.at_least_one?.every((key) => !(key in value)))
      yield `${at} lacks all of ${constraints.at_least_one}`
    for (const [key, given] of Object.entries(value)) {
      const terms = attributes[key]
      if (!terms || terms['@deprecated'] || Array.isArray(given) !== Boolean(terms.is_array)) {
        yield `${at}${key} is unknown, deprecated or of the wrong shape`
        continue
      }
      const type = dictionary.types.attributes[terms.type]
      for (const each of [given].flat()) {
        if (type && !IS_TYPE[type.type ?? terms.type](each)) yield `${at}${key} is no ${terms.type}`
        if (!type && terms.type !== 'object')
          yield* problemsOf(each, resolved(objects, terms.type, profiles), profiles, `${at}${key}.`)
      }
      // These three have their values from the class, and not from a list.
      if (!terms.enum || ['class_uid', 'category_uid', 'type_uid'].includes(key)) continue
      const caption = terms.enum[given]?.caption
      if (!caption || (given !== 99 && (value[terms.sibling] ?? caption) !== caption))
        yield `${at}${key} is wrong`
    }
  }

  return (event) => {
    const { profiles = [], version } = event.metadata
    const { name } = events.find(({ caption }) => caption === event.class_name)
    const definition = resolved(events, name, profiles)
    const category = read('categories.json').attributes[definition.category]
    const classUid = category.uid * 1000 + definition.uid
    const given = [version, event.category_uid, event.category_name, event.class_uid, event.type_uid]
    const wanted = [
      read('version.json').version,
      category.uid,
      category.caption,
      classUid,
      classUid * 100 + event.activity_id,
    ]
    return [
      ...(String(given) === String(wanted) ? [] : [`${given} is not ${wanted}`]),
      ...problemsOf(event, definition, profiles, ''),
    ]
  }
}
