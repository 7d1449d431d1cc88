import fc from 'fast-check'
import type { Row } from '../syntax.js'

export const DOMAIN = [0, 1, 2, 3]

interface Signature {
  name: string
  arity: number
}

const BASE: Signature[] = [
  { name: 'node', arity: 1 },
  { name: 'edge', arity: 2 },
  { name: 'triple', arity: 3 },
]

export interface RandomProgram {
  /** Each stratum's clauses, whose bodies can be evaluated from left to right. */
  strata: { head: string; body: string[] }[][]
  relations: Signature[]
}

/** Writes safe, stratified programs from a list of choices. With `portable`, only what clingo also has. */
function write(choices: number[], portable: boolean): RandomProgram {
  let used = 0
  const below = (limit: number) => (choices[used++] ?? 0) % limit
  const pick = <T>(items: readonly T[]) => items[below(items.length)] as T
  const times = <T>(count: number, make: () => T) => Array.from({ length: count }, make)
  const termFrom = (names: string[]) =>
    names.length === 0 || below(8) === 7 ? `${pick(DOMAIN)}` : pick(names)
  const atom = ({ name, arity }: Signature, names: string[]) =>
    `${name}(${times(arity, () => termFrom(names))})`
  const variablesIn = (literals: string[]) => [...new Set(literals.join().match(/_[A-D]\b/g))]

  function clause(head: Signature, lower: Signature[], peers: Signature[]) {
    const body = times(pick([1, 1, 1, 2, 2, 2, 3, 0]), () =>
      atom(pick([...lower, ...peers]), ['_A', '_B', '_C', '_D']),
    )
    const known = variablesIn(body)
    const invented: string[] = []
    for (let extra = known.length > 0 ? pick([0, 0, 1, 1, 2]) : 0; extra > 0; extra--) {
      const [one, other] = [pick(known), termFrom([...known, ...invented])]
      const fresh = `N${extra}`
      const inner = times(1 + below(2), () => atom(pick(lower), [one, '_E', '_F']))
      const fold = inner.join().includes('_E')
        ? pick(['count(', 'sum(_E : ', 'min(_E : ', 'max(_E : '])
        : 'count('
      const forms = [
        [`${one} ${pick(['=', '!=', '<', '<=', '>', '>='])} ${other}`],
        [`not ${atom(pick(lower), [...known, '_'])}`],
        [`${fresh} = ${fold}${inner.join(', ')})`, `${fresh} != 2`],
        [`X${extra} = ${one}`, `{ X${extra} % 2 == 0 }`],
        [`latest edge(${fresh}, ${other})`, `${fresh} != 2`],
        [`near(${one}, ${fresh})`, `${fresh} != 2`],
        [`Y${extra} = ${one}`, `${fresh} in { [Y${extra}, 1, 1] }`, `${fresh} != 2`],
      ]
      const form = pick(portable ? forms.slice(0, 3) : forms)
      body.push(...form)
      if (peers.length === 0 && form.join().includes(fresh)) invented.push(fresh)
    }
    return { head: atom(head, [...known, ...invented]), body }
  }

  const relations: Signature[] = []
  const strata = times(1 + below(4), () => {
    const lower = [...BASE, ...relations]
    const added = times(1 + below(2), () => {
      relations.push({ name: `r${relations.length}`, arity: 1 + below(2) })
      return relations.at(-1) as Signature
    })
    const peers = below(2) === 1 ? added : []
    return added.flatMap((head) => times(1 + below(3), () => clause(head, lower, peers)))
  })
  return { strata, relations }
}

export function randomPrograms(portable: boolean): fc.Arbitrary<RandomProgram> {
  const choices = fc.array(fc.noBias(fc.nat(839)), { minLength: 600, maxLength: 600 })
  return choices.map((list) => write(list, portable))
}

export const randomRows: fc.Arbitrary<[string, Row]> = fc
  .constantFrom(...BASE)
  .chain(({ name, arity }) =>
    fc.tuple(fc.constant(name), fc.array(fc.constantFrom(...DOMAIN), { minLength: arity, maxLength: arity })),
  )

export function textOf(clauses: RandomProgram['strata'][number]): string {
  return clauses
    .map(({ head, body }) => `${head}${body.length > 0 ? ' :- ' : ''}${body.join(', ')}.\n`)
    .join('')
}

/** For each relation, a goal that lists it and a goal that asks it by its first column. */
export function goalsOf({ relations }: RandomProgram): { names: string[]; text: string } {
  const clauses = relations.map(({ name, arity }) => {
    const columns = ['A', 'B'].slice(0, arity)
    return `all_${name}(0, ${columns}) :- ${name}(${columns}). by_${name}(${columns}) :- ${name}(${columns}).`
  })
  return { names: relations.flatMap(({ name }) => [`all_${name}`, `by_${name}`]), text: clauses.join('\n') }
}
