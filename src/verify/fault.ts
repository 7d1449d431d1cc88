/** Why a log cannot be trusted, with the `seq` of the first bad receipt where one can be named. */
export class Fault extends Error {
  override readonly name = 'Fault'

  constructor(
    reason: string,
    readonly receipt?: number,
  ) {
    super(reason)
  }
}
