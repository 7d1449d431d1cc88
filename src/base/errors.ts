export type ErrorCode =
  /** The input is malformed, or names something that does not exist. */
  | 'invalid'
  | 'not-found'
  /** The credential is missing, expired or forged. */
  | 'unauthenticated'
  /** The caller is known, and may not do this. */
  | 'refused'
  /** A stated limit was passed. */
  | 'too-large'
  /** The store or another part that Interlock needs did not answer. */
  | 'unavailable'

/** A failure whose message is written for the person or agent that caused it. */
export class InterlockError extends Error {
  override readonly name = 'InterlockError'

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options)
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** Such as `ENOENT`. Empty for an error that has none. */
export const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code ?? ''
