import { z } from 'zod'
import { printable } from '../../base/printable.js'

/** A name that can stand in a receipt, a key or a line of a terminal as it is. */
export const plainName = z
  .string()
  .min(1)
  .max(200)
  .refine((text) => printable(text) === text, 'must not hold control or invisible characters')

export const remark = z.string().max(2000)
export const receiptId = z.coerce.number().int().positive()
