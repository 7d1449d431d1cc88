const TAKES_FILE = /^(?:-F|--(?:body-file|notes-file|input))$/

/** The file that gh is to send, and the same command with standard input in that file's place. */
export function fileSentBy(given: readonly string[]): { file: string; words: string[] } | undefined {
  const words = given.flatMap(
    (word) => /^(--(?:body-file|notes-file|input))=(.*)$/s.exec(word)?.slice(1) ?? word,
  )
  const isField = (at: number) => words[1] === 'api' && /^(?:-F|--field)$/.test(words[at - 1] ?? '')
  const at = words.findIndex((word, index) =>
    isField(index) ? /^[^=]*=@/.test(word) : TAKES_FILE.test(words[index - 1] ?? ''),
  )
  const named = words[at]
  if (words[0] !== 'gh' || named === undefined) return undefined
  const start = isField(at) ? named.indexOf('=@') + 2 : 0
  return { file: named.slice(start), words: words.with(at, `${named.slice(0, start)}-`) }
}
