import { closest, distance } from 'fastest-levenshtein'

const MAX_LISTED = 12

/** Help for an unknown name: the near miss if there is one, otherwise the choices. */
export function suggest(name: string, known: Iterable<string>): string {
  const choices = [...known]
  if (choices.length === 0) return 'None is declared.'
  const nearest = choices.find((choice) => choice.endsWith(`.${name}`)) ?? closest(name, choices)
  if (nearest.endsWith(`.${name}`) || distance(name, nearest) <= Math.max(2, name.length / 3)) {
    return `Did you mean "${nearest}"?`
  }
  const more = choices.length > MAX_LISTED ? `, and ${choices.length - MAX_LISTED} more` : ''
  return `Choose from: ${choices.slice(0, MAX_LISTED).join(', ')}${more}.`
}
