import { isOpaque } from './words.js'

/** Thrown by a command's description when the call is not one that it understands. */
export class NotUnderstood extends Error {}

export function giveUp(): never {
  throw new NotUnderstood()
}

export interface Parsed {
  operands: string[]
  has(...names: string[]): boolean
  values(...names: string[]): string[]
}

/**
 * A parser for the options that a command is known to take, which gives up at any other. `short` is as for
 * getopt. `long` is names with spaces between: a final `=` takes a value, and any may have one attached.
 */
export function optionsOf(short: string, long = '', { stopAtOperand = false } = {}) {
  const longNames = new Set(long.split(/\s+/))
  return (args: readonly string[]): Parsed => {
    const given: [name: string, value: string][] = []
    let operands: string[] = []
    let index = 0
    const next = () => args[index++] ?? giveUp()
    while (index < args.length) {
      const word = next()
      if (word === '--' || (stopAtOperand && !word.startsWith('-'))) {
        operands = operands.concat(args.slice(word === '--' ? index : index - 1))
        // Unknown text may be a program, as awk's is. What a wrapper passes on is looked at in its turn.
        if (!stopAtOperand && operands.some(isOpaque)) giveUp()
        break
      }
      if (word.startsWith('--')) {
        const [name = '', ...attached] = word.slice(2).split('=')
        const takesValue = longNames.has(`${name}=`)
        if (!takesValue && !longNames.has(name)) giveUp()
        given.push([name, takesValue && attached.length === 0 ? next() : attached.join('=')])
      } else if (!word.startsWith('-') || word === '-') {
        // A word that starts with unknown text may turn out to be an option.
        operands.push(isOpaque(word) ? giveUp() : word)
      } else {
        for (let at = 1; at < word.length; at++) {
          const letter = word.charAt(at)
          if (letter === ':' || !short.includes(letter)) giveUp()
          const takesValue = short.includes(`${letter}:`)
          given.push([letter, takesValue ? word.slice(at + 1) || next() : ''])
          if (takesValue) break
        }
      }
    }
    const values = (...names: string[]) =>
      given.flatMap(([name, value]) => (names.includes(name) ? value : []))
    return { operands, values, has: (...names) => values(...names).length > 0 }
  }
}

/** The operands and attached values of a command that has no option with an effect. */
export function wordsOf(args: readonly string[]): string[] {
  return args.flatMap((word) => {
    if (isOpaque(word)) giveUp()
    // After "--" it is a path, by way of a folder named "-".
    return word.startsWith('-') && !word.includes('/../') ? word.split('=').slice(1, 2) : word
  })
}
