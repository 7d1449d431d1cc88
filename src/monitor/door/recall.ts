import type { JsonObject } from '../../base/json.js'
import type { CallRecord } from '../../history/events.js'
import type { Parts } from '../parts.js'
import { tracesOf } from '../secrets/traces.js'

const MOST_SLICES = 3

export type MayRepeat = (call: CallRecord, args: JsonObject, matters: (mark: string) => boolean) => boolean

/** A search that would keep other callers waiting is cut short, and counts as a find. */
export const mayRepeatIn =
  (parts: Parts): MayRepeat =>
  (call, args, matters) => {
    const { history } = parts.ledger
    const search = () => history.recalled(call, args, call.time, matters, tracesOf(parts, call)) ?? {}
    let marks: Record<string, number> | undefined
    for (let slices = 0; !marks && slices < MOST_SLICES; slices++)
      marks = history.effort.inSlice(call, search)
    return !marks || Object.keys(marks).some(matters)
  }
