/** The words of a name in any style, in lower case: `listPullRequests`, `list_pull_requests`, `HTMLBody`. */
export function wordsOfName(name: string): string[] {
  const spaced = name.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g, ' ')
  return spaced.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []
}

/** The words of a text that lists them, with spaces or line breaks between. */
export const wordSet = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/))

/** An English noun without its plural ending. It may mangle a word, but does so the same way each time. */
export const singular = (word: string) =>
  word.replace(/(?<=..)ies$/, 'y').replace(/(?<=ss|x|ch|sh)es$|(?<=.[^su])s$/, '')

/** ASCII only: full case folding would turn a look-alike, such as the Kelvin sign, into another's address. */
export const lowerCase = (address: string) => address.replace(/[A-Z]/g, (letter) => letter.toLowerCase())
