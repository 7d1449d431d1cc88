import type { Invocation } from './invocation.js'
import { isOpaque } from './words.js'

export interface Parsed {
  operands: string[]
  has(...names: string[]): boolean
  values(...names: string[]): string[]
  /** Whether it met an option that it was not told of. */
  hasStrange: boolean
}

/**
 * A parser for the options that a command is known to take. Any other makes the command unknown, and is passed over
 * as a flag, so that the rest can still be foreseen. `short` is as for getopt. `long` is names with spaces between: a
 * final `=` takes a value, and any may have one attached.
 */
export function optionsOf(short: string, long = '', { stopAtOperand = false } = {}) {
  const longNames = new Set(long.split(/\s+/))
  return (command: Invocation): Parsed => {
    const { args } = command
    const given: [name: string, value: string][] = []
    const operands: string[] = []
    let hasStrange = false
    let index = 0
    const next = () => args[index++] ?? ''
    while (index < args.length) {
      const word = next()
      if (word === '--' || (stopAtOperand && !word.startsWith('-'))) {
        operands.push(...args.slice(word === '--' ? index : index - 1))
        break
      }
      if (word.startsWith('--')) {
        const [name = '', ...attached] = word.slice(2).split('=')
        const takesValue = longNames.has(`${name}=`)
        hasStrange ||= !takesValue && !longNames.has(name)
        given.push([name, takesValue && attached.length === 0 ? next() : attached.join('=')])
      } else if (!word.startsWith('-') || word === '-') operands.push(word)
      else {
        for (let at = 1; at < word.length; at++) {
          const letter = word.charAt(at)
          hasStrange ||= letter === ':' || !short.includes(letter)
          const takesValue = short.includes(`${letter}:`)
          given.push([letter, takesValue ? word.slice(at + 1) || next() : ''])
          if (takesValue) break
        }
      }
    }
    // Unknown text may turn out to be an option. What a wrapper passes on is looked at in its turn.
    if (hasStrange || (!stopAtOperand && operands.some(isOpaque))) command.isUnknown()
    const values = (...names: string[]) =>
      given.flatMap(([name, value]) => (names.includes(name) ? value : []))
    return { operands, values, hasStrange, has: (...names) => values(...names).length > 0 }
  }
}

/** The operands and attached values of a command that has no option with an effect. */
export function wordsOf(args: readonly string[]): string[] {
  // After "--" a word is a path, by way of a folder named "-".
  return args.flatMap((word) =>
    word.startsWith('-') && !word.includes('/../') && !isOpaque(word) ? word.split('=').slice(1, 2) : word,
  )
}

export const operandsOf = (args: readonly string[]) => args.filter((word) => !word.startsWith('-'))
