/**
 * A map whose entries come and go with every call. V8 links each outgrown table of a `Map` to the next, so one that
 * has grown old keeps every later entry alive until a full collection. An object has no such links.
 */
export class InFlight<Key extends string | number, Value> {
  size = 0
  readonly #entries: Record<Key, Value | undefined> = Object.create(null)

  get(key: Key): Value | undefined {
    return this.#entries[key]
  }

  set(key: Key, value: Value): void {
    if (!(key in this.#entries)) this.size++
    this.#entries[key] = value
  }

  delete(key: Key): void {
    if (key in this.#entries) this.size--
    delete this.#entries[key]
  }

  values(): Value[] {
    return Object.values(this.#entries) as Value[]
  }
}
