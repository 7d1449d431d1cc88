import fc from 'fast-check'

export const SEEDED = { seed: 1, numRuns: Number(process.env.INTERLOCK_FUZZ_RUNS ?? 500) }

/** Arbitraries, and then a check that throws. */
export function holds(...given) {
  const check = given.pop()
  fc.assert(
    fc.property(...given, (...values) => void check(...values)),
    SEEDED,
  )
}

export const textOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces) })

/** Good texts with a few small edits, which reach far deeper into a parser than random ones. */
export function damaged(texts) {
  const piece = fc.oneof(
    fc.constantFrom('', 'null', '..', ...' \n\0"\'\\/{}[]():,.@%#-0'),
    fc.string({ unit: 'binary', maxLength: 2 }),
  )
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(3), piece), { minLength: 1, maxLength: 3 })
  const edit = (text, [place, length, inserted]) => {
    const at = place % (text.length + 1)
    return text.slice(0, at) + inserted + text.slice(at + length)
  }
  return fc.tuple(texts, edits).map(([text, changes]) => changes.reduce(edit, text))
}
