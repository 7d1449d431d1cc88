export type SdkErrorCode =
  | 'denied'
  | 'held'
  | 'unknown-outcome'
  | 'unauthenticated'
  | 'unavailable'
  /** The upstream answered the call with a protocol error. */
  | 'rejected'
  /** The input is malformed. */
  | 'invalid'
  | 'not-found'
  /** The credential is known, and may not do this. */
  | 'refused'
  /** A stated limit was passed. */
  | 'too-large'

/** The base of every error that the SDK throws. The message of a call's error is written for a model to read. */
export class SdkError extends Error {
  /** The receipt of the decision, if one was recorded. `interlock explain` takes it. */
  readonly receipt: number | undefined

  constructor(
    readonly code: SdkErrorCode,
    message: string,
    options?: ErrorOptions & { receipt?: number },
  ) {
    super(message, options)
    this.name = new.target.name
    this.receipt = options?.receipt
  }
}

/** The call did not run, and asking again will not help. */
export class DeniedError extends SdkError {
  readonly rule: string

  constructor({ text, rule, receipt }: { text: string; rule: string; receipt?: number }) {
    super('denied', text, { receipt })
    this.rule = rule
  }
}

/** The call did not run, and waits for a person. See `Task.waitForHold` and `Task.resume`. */
export class HeldError extends SdkError {
  readonly rule: string
  readonly hold: string

  constructor({ text, rule, receipt, hold }: { text: string; rule: string; receipt: number; hold: string }) {
    super('held', text, { receipt })
    this.rule = rule
    this.hold = hold
  }
}

/** The call may have taken effect. Do not try it another way. */
export class UnknownOutcomeError extends SdkError {
  constructor(message: string, options?: ErrorOptions & { receipt?: number }) {
    super('unknown-outcome', message, options)
  }
}

/** The token or secret is missing, expired or forged. Nothing ran. */
export class UnauthenticatedError extends SdkError {
  constructor(message: string, options?: ErrorOptions & { receipt?: number }) {
    super('unauthenticated', message, options)
  }
}

/** Interlock or the upstream could not be reached. A tool call that fails this way did not run. */
export class UnavailableError extends SdkError {
  constructor(message: string, options?: ErrorOptions & { receipt?: number }) {
    super('unavailable', message, options)
  }
}
