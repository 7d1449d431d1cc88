/** A one-shot signal. Every call carries one, and an `AbortController` costs many times as much to make. */
export class Cancellation {
  /** Set once cancelled. */
  reason: string | undefined
  #listeners: Set<(reason: string) => void> | undefined

  cancel(reason: string): void {
    if (this.reason !== undefined) return
    this.reason = reason
    for (const listener of this.#listeners ?? []) listener(reason)
    this.#listeners = undefined
  }

  /** Listens for a later cancellation, and returns the way to stop listening. */
  onCancel(listener: (reason: string) => void): () => void {
    this.#listeners ??= new Set()
    this.#listeners.add(listener)
    return () => this.#listeners?.delete(listener)
  }
}
