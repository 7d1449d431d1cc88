const NEWLINE = 0x0a
/** How much of each end of an oversized line is reported. */
const EDGE_BYTES = 256

export interface LineListener {
  /** A line without its `\n` or `\r\n`. Empty lines are skipped. */
  onLine(line: string): void
  /** A line past the limit has ended and was dropped. Its two ends may tell whom it was for. */
  onOversized(head: string, tail: string): void
}

/** Splits a stream of UTF-8 bytes into lines, holding at most `maxBytes` of one. */
export class LineSplitter {
  #pieces: Buffer[] = []
  #lineBytes = 0
  /** Set while an oversized line is being dropped. */
  #head: string | undefined

  constructor(
    private readonly maxBytes: number,
    private readonly listener: LineListener,
  ) {}

  push(chunk: Buffer): void {
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (this.#lineBytes === 0 && end - start <= this.maxBytes)
        this.#emit(chunk.toString('utf8', start, end))
      else {
        this.#keep(chunk.subarray(start, end))
        this.end()
      }
      start = end + 1
    }
    if (start < chunk.length) this.#keep(chunk.subarray(start))
  }

  /** Delivers a last line that has no newline. */
  end(): void {
    const text = Buffer.concat(this.#pieces).toString()
    const head = this.#head
    this.#pieces = []
    this.#lineBytes = 0
    this.#head = undefined
    if (head === undefined) this.#emit(text)
    else this.listener.onOversized(head, text)
  }

  #keep(piece: Buffer): void {
    this.#pieces.push(piece)
    this.#lineBytes += piece.length
    if (this.#lineBytes <= this.maxBytes) return
    const held = Buffer.concat(this.#pieces)
    this.#head ??= held.toString('utf8', 0, EDGE_BYTES)
    this.#pieces = [Buffer.from(held.subarray(-EDGE_BYTES))]
  }

  #emit(text: string): void {
    const line = text.endsWith('\r') ? text.slice(0, -1) : text
    if (line !== '') this.listener.onLine(line)
  }
}
