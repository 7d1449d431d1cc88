import { existsSync, readFileSync } from 'node:fs'
import type { ZodType } from 'zod'
import { InterlockError } from '../base/errors.js'

/** The value of some JSON text; undefined when it is not JSON. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

export function refuseNewer(what: string, format: unknown, known: number): void {
  if (typeof format !== 'number' || format <= known) return
  throw new InterlockError(
    'invalid',
    `${what} has format ${format}, and this Interlock reads up to ${known}. Upgrade Interlock.`,
  )
}

/** Reads a JSON file that states its `format`; undefined when there is no such file. */
export function readStored<Value>(file: string, known: number, shape: ZodType<Value>): Value | undefined {
  if (!existsSync(file)) return undefined
  const value = jsonIn(readFileSync(file, 'utf8')) as { format?: unknown } | undefined
  refuseNewer(file, value?.format, known)
  const { data } = shape.safeParse(value)
  if (data === undefined || value?.format !== known)
    throw new InterlockError('refused', `${file} is damaged.`)
  return data
}
