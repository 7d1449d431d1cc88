import type { Store } from '../../store/store.js'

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
  /** Absent for a call that the application takes to the gateway, which judges it there. */
  receipt?: number
  /** Set while it waits for the gateway. */
  proposal?: string
  wasJudged?: boolean
}

/** Where a conversation stands. A field that does not apply is left out. */
export interface Progress {
  /** The position of its last request. */
  asked?: string
  /** The anchor of its last reply, until a request follows that. */
  answered?: string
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
  hasSecrets?: boolean
  /** Labels that a model has seen or that came by no result, so that withholding results no longer hides them. */
  spread?: string[]
}

/** By conversation. */
export const progressIn = (store: Store) => store.documents<Progress>('dialogue')
