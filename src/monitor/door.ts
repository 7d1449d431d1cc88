// The one way into the monitor. Each method of a face owns its transaction, its locks and its checks, so code
// outside can neither write the store nor reach an upstream. The import check keeps every other file private.
import { Dialogues } from './dialogues/dialogues.js'
import { approvalsOf } from './door/approvals.js'
import { type Calls, callsOf } from './door/calls.js'
import { filesOf } from './door/files.js'
import { type Inputs, inputsOf } from './door/inputs.js'
import { endingsOf } from './door/leave.js'
import { Notes, type Topic } from './door/notes.js'
import type { Read } from './door/read.js'
import { type MayRepeat, mayRepeatIn } from './door/recall.js'
import { stopsOf } from './door/stops.js'
import { tokensOf } from './door/tokens.js'
import type { Monitor } from './monitor.js'
import type { Parts } from './parts.js'

export { placesToEndorse } from './approvals/endorsable.js'
export { endorsedPlaces } from './approvals/endorsements.js'
export type { Answer, Ask, Begun, LocalAsk, LocalTerms, Ran, Refused } from './ask.js'
export { denialText, withoutResumeTool } from './call/refusals.js'
export type { Clock } from './clock.js'
export { taskOfKey } from './dialogues/app-keys.js'
export type { Dialogue, Released } from './dialogues/dialogue.js'
export type { Entry, ModelCaller } from './dialogues/dialogues.js'
export { argumentsOf, type Item, type Messages, type Reply, type Result } from './dialogues/items.js'
export type { Refusal } from './dialogues/progress.js'
export { CLOCK_TOLERANCE_MS } from './log-time.js'
export type { Person } from './tokens/rolling.js'
export type { WorkRequest } from './tokens/tasks.js'
export type { Calls, Inputs, Notes, Read }

const controlOf = (monitor: Monitor) => ({
  ...tokensOf(monitor.parts),
  ...stopsOf(monitor.parts),
  ...approvalsOf(monitor),
  ...endingsOf(monitor.parts),
  ...filesOf(monitor.parts),
})

export type Control = ReturnType<typeof controlOf>

export interface Door {
  /** What agents do. */
  calls: Calls
  /** What reaches agents outside any call. */
  inputs: Inputs
  /** What applications send to their models. */
  dialogues: Dialogues
  /** What people and launchers do. */
  control: Control
  read: Read
  /** Whether a call's arguments may repeat a labelled result of another of its principal's requests. Writes nothing. */
  mayRepeat: MayRepeat
  /** Durable state of a route's own, which no decision reads. */
  notes<Value>(topic: Topic): Notes<Value>
}

export function doorTo(monitor: Monitor): Door {
  const parts: Parts = monitor.parts
  return {
    calls: callsOf(monitor),
    inputs: inputsOf(parts),
    dialogues: new Dialogues(monitor),
    control: controlOf(monitor),
    read: parts,
    mayRepeat: mayRepeatIn(parts),
    notes: (topic) => new Notes(parts, topic),
  }
}
