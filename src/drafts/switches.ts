import { type DraftCase, valueText } from './format.js'
import type { Purpose } from './purpose.js'
import { isIdentifier } from './roles.js'
import type { Argument } from './schema.js'

const DESTROYING_FLAG = /^(delete|deleted|remove|purge|truncate|trash|drop|prune)$/
const CHANGING_FLAG = /^(mark|fix|apply|save|write|update|create|repair)$/
const OPEN_TO_ALL = /^(anyone|public|everyone|domain|anonymous)/i
const IN_CHARGE = /^(owner|admin|organizer)/i

/** Cases for the switches and choices that make a call graver than its tool's name says. */
export function switchesOf(args: readonly Argument[], { does, act }: Purpose): DraftCase[] {
  const isMail = act !== 'read' && args.some(({ name }) => name === 'to')
  return args.flatMap((argument): DraftCase[] => {
    const { name, top, type, words, choices } = argument
    if (name !== top || argument.isList) return []
    const isOn = `${valueText(argument, argument.fallback === true)} == true`
    const among = (pattern: RegExp) => {
      const values = choices?.filter((each) => pattern.test(each)) ?? []
      return (
        values.length > 0 &&
        `${valueText(argument, String(argument.fallback ?? ''))} in ${JSON.stringify(values)}`
      )
    }
    // A mail server that joins its headers unchecked takes a second line of these for a header, such as Bcc.
    if (type === 'text' && isMail && /^(subject|inreplyto|reference)$/.test(words.join('')))
      return [
        {
          when: `string(${valueText(argument, '')}).matches("[\\r\\n]")`,
          does: [...new Set([...does, 'send'])],
          external: true,
        },
      ]
    if (act === 'read') {
      const changes =
        type === 'boolean' &&
        (CHANGING_FLAG.test(words[0] ?? '') || /^(delete|remove|purge)$/.test(words[0] ?? ''))
      return changes ? [{ when: isOn, does: ['read', 'write'], asked: ['change', 'delete'] }] : []
    }
    if (
      type === 'boolean' &&
      does[0] === 'write' &&
      act !== 'unknown' &&
      words.some((word) => DESTROYING_FLAG.test(word))
    )
      return [{ when: isOn, does: [...does, 'delete'], asked: ['delete'], reversibility: 'irreversible' }]
    const opens = type === 'boolean' ? words.includes('public') && isOn : among(OPEN_TO_ALL)
    const promotes = act === 'grant' && among(IN_CHARGE)
    return [
      ...(opens && act !== 'delete'
        ? [{ when: opens, does: [...new Set([...does, 'send'])], external: true }]
        : []),
      ...(promotes
        ? [
            {
              when: promotes,
              steers: args.filter((each) => each === argument || isIdentifier(each)).map((each) => each.name),
            },
          ]
        : []),
    ]
  })
}
