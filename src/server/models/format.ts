import type { EventSourceMessage } from 'eventsource-parser'
import type { Json, JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { Messages, Refusal } from '../../monitor/door.js'
import type { History } from './histories.js'
import type { Outlet } from './outlet.js'

/** What an application asks of a model. */
export interface Asked extends Messages {
  functions: ToolDefinition[]
  hosted: Hosted[]
  /** The first field by which the provider would fetch something, from an address or from its own files. */
  fetches?: string
}

/** A tool that the provider runs by itself, in the middle of a reply. */
export interface Hosted {
  name: string
  /** Its settings, which are all that can be judged beforehand. */
  args: JsonObject
  /** The request without the tool; absent when the tool cannot be taken out. */
  remove?(body: JsonObject): JsonObject
  /** Set when a reply does not show whether it ran. */
  isUnseen?: boolean
}

/** A call that the model proposes. */
export interface Proposed {
  id: string
  name: string
  /** A text is JSON that has not been parsed yet. */
  args: string | JsonObject
  /** The call as the reply has it. */
  written: JsonObject
}

/** What the flow needs of one reply of the provider. */
export interface Round {
  calls: Proposed[]
  /** What hosted tools did and found. */
  hosted: JsonObject[]
  /** The provider's summary of the history, which the application may keep in its place. */
  summary?: JsonObject
  /** Whether the model was interrupted, so that its calls may be partial. */
  isCutShort: boolean
  usage: Json | undefined
  /** The ids by which a later request can name this reply or a part of it. */
  ids?: string[]
  /** Reasoning that the provider would refuse to see again without these calls. */
  reasoning?: string[]
}

/** How the application's reply ends. */
export interface Ending {
  /** The permitted calls, as they are written. */
  released: JsonObject[]
  /** Whether the last round proposed any other. */
  hasWithheld: boolean
  /** Interlock's own words to the user, when the model has had all its tries. */
  notice?: { id: string; text: string }
  /** Of all rounds. */
  usage: Json | undefined
}

/** Passes on the streams of all rounds as one, but for calls and the end, which it keeps back. */
export interface Relay {
  take(event: EventSourceMessage): void
  /** The round's reply as if it had come whole; undefined when its stream ended early. */
  endRound(): JsonObject | undefined
  finish(reply: JsonObject, ending: Ending): void
}

/** One provider's wire format. No method changes what it is given. */
export interface Format {
  /** The request field that has the history. */
  list: string
  /** The request fields that cannot act unjudged, or that `read` looks into. */
  fields: ReadonlySet<string>
  /** Throws for whatever could act unjudged. */
  read(body: JsonObject, history?: History): Asked
  /** The request with a note from Interlock after its instructions. */
  withNote(body: JsonObject, note: string): JsonObject
  /** The request that follows a reply whose calls were all refused. */
  withRefusals(body: JsonObject, reply: JsonObject, refusals: Refusal[]): JsonObject
  /** The request without parts of earlier replies that the provider would refuse. */
  without?(body: JsonObject, dropped: readonly string[]): JsonObject
  /** The reasoning in the request that an error may be about. A provider can bind reasoning to all that came before it. */
  refusedIn?(body: JsonObject, error: string): string[]
  /** The request without its wish that the provider keep the history. */
  unthreaded?(body: JsonObject): JsonObject
  /** The request as the provider must get it to follow a stored response, whose withheld calls still need results. */
  following?(body: JsonObject, response: string, refusals: readonly Refusal[]): JsonObject
  /** The streamed request, with its usage asked for. */
  withUsage?(body: JsonObject): JsonObject
  roundOf(reply: JsonObject): Round
  withArgs(written: JsonObject, args: JsonObject): JsonObject
  /** A whole reply, as the application gets it. Its texts go through the outlet. */
  present(reply: JsonObject, ending: Ending, outlet: Outlet): JsonObject
  relay(outlet: Outlet, body: JsonObject): Relay
  /** An error of the provider's own shape, as an event of a stream that has begun. */
  errorEvent(error: JsonObject): { event?: string; data: JsonObject }
}
