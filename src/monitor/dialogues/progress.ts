import type { Documents, Store } from '../../store/store.js'
import type { Heards } from './heard.js'

/** Why a call did not run, as its result. */
export interface Refusal {
  id: string
  /** As the application declared it. */
  name: string
  text: string
  /** The wire format's own word for the call. */
  kind?: string
  hold?: string
}

/** A call that the application was given. */
export interface OpenCall {
  id: string
  /** As the application declared it. */
  name: string
  /** Absent for a call that the application takes to the gateway, which judges it there. */
  receipt?: number
  /** For such a call: its tool's name at the gateway, and what it would spend. */
  listed?: string
  spend?: string
  /** Where the gateway judged it: in this conversation, or in the request of a narrower token. */
  arrival?: 'here' | 'elsewhere'
  /** Other requests that began with one of its arguments, and whose answers may be in its result. */
  helpers?: string[]
}

/** Where a conversation stands. A field that does not apply is left out. */
export interface Progress {
  /** The position of its last request. */
  asked?: string
  /** The anchor of its last reply, until a request follows that. */
  answered?: string
  /** Whether its last request has failed, until another is taken in. Nobody is being served in it meanwhile. */
  isCutOff?: boolean
  /** Whether every request has shown all of its history, and the application has not named it. */
  isWhole?: boolean
  /** Calls with no result yet. */
  open?: OpenCall[]
  /** Refusals that the model has not been told of. */
  untold?: Refusal[]
  /** Its open holds, each with the name by which the model knows the tool. */
  holds?: { hold: string; name: string }[]
  /** Parts of its replies that the provider would refuse, such as the reasoning that led to a withheld call. */
  dropped?: string[]
  /** Whether a provider has been sent a history other than the application's. */
  wasAltered?: boolean
  hasStranger?: boolean
  /** Keyed prints of the secrets that it has held. */
  secrets?: string[]
  /** A digest of the names of the functions with which it began. */
  opening?: string
  /** Gateway tools' names under which the application has run a function of its own. */
  ownNames?: string[]
  heard?: Heards
  /** Labels that a model has seen or that came by no result, so that withholding results no longer hides them. */
  spread?: string[]
}

/** By conversation. */
export const progressIn = (store: Store) => store.documents<Progress>('dialogue')

/** On Node 20, a literal that starts with a spread and adds members makes a new hidden class each time. */
export function saveProgress(documents: Documents<Progress>, conversation: string, changes: Progress): void {
  documents.put(conversation, Object.assign({}, documents.get(conversation), changes))
}

/** By request: the conversations in it. */
export const conversationsIn = (store: Store) => store.documents<string[]>('dialogues-in')
