const FIRST_DELAY_MS = 50
const MAX_DELAY_MS = 30_000

/** Delays that double while failures follow each other closely. */
export class Backoff {
  #delayMs = 0
  #retryAtMs = 0

  nextDelayMs(): number {
    const nowMs = performance.now()
    if (nowMs - this.#retryAtMs > 2 * MAX_DELAY_MS) this.reset()
    this.#delayMs = Math.min(MAX_DELAY_MS, this.#delayMs * 2 || FIRST_DELAY_MS)
    this.#retryAtMs = nowMs + this.#delayMs
    return this.#delayMs
  }

  reset(): void {
    this.#delayMs = 0
  }
}
