import { z } from 'zod'
import { parseDuration } from '../../base/duration.js'

/** A list, or a single item that stands for one. */
export function listOf<Item extends z.ZodType>(item: Item, least = 0) {
  const list = z.array(item).min(least, 'the list cannot be empty')
  return z.union([item.transform((one) => [one]), list]) as z.ZodType<z.output<Item>[]>
}

export const text = z.string().min(1, 'the text cannot be empty')

export const name = z
  .string()
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,99}$/u,
    'Use up to 100 letters, digits, "-", "_" and ".", starting with a letter or digit.',
  )

export const identifier = z
  .string()
  .regex(/^[A-Za-z]\w*$/, 'Expressions use this name: write letters, digits and "_", starting with a letter.')

/** YAML reads `true` and `10` as values, but they are expressions too. */
export const expression = z.union([text, z.number(), z.boolean()]).transform(String)

/** Read as milliseconds. */
export const duration = z.union([z.string(), z.number()]).transform((written, context) => {
  const ms = parseDuration(String(written))
  if (ms === undefined) context.addIssue(`"${written}" is not a duration such as 45s, 10m, 12h or 30d`)
  return ms ?? 0
})
