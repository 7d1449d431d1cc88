import { closeSync, existsSync, openSync, readSync } from 'node:fs'
import { basename } from 'node:path'
import { Fault } from './fault.js'
import { jsonIn } from './stored.js'

const CHUNK_BYTES = 1 << 18
const MAX_LINE_BYTES = 1 << 28
const NEWLINE = 0x0a

/** Reads a file one line at a time, exactly as written. A file that is not there has no lines. */
export class Lines {
  bytesRead = 0
  /** Where the last line starts in the file, and its length in bytes. */
  span: [start: number, bytes: number] = [0, 0]
  readonly #descriptor: number | undefined
  #buffer = Buffer.allocUnsafe(CHUNK_BYTES)
  #filled = this.#buffer.subarray(0, 0)
  #start = 0

  constructor(readonly file: string) {
    this.#descriptor = existsSync(file) ? openSync(file, 'r') : undefined
  }

  next(): string | undefined {
    let end = this.#filled.indexOf(NEWLINE, this.#start)
    while (end < 0 && this.#refill()) end = this.#filled.indexOf(NEWLINE)
    if (end < 0) end = this.#filled.length
    if (this.#start >= this.#filled.length) return undefined
    const line = this.#filled.toString('utf8', this.#start, end)
    this.span = [this.bytesRead - this.#filled.length + this.#start, end - this.#start]
    this.#start = end + 1
    return line
  }

  /** A line that was read before. */
  at([start, bytes]: Lines['span']): string {
    const buffer = Buffer.allocUnsafe(bytes)
    return buffer.toString('utf8', 0, readSync(this.#descriptor as number, buffer, 0, bytes, start))
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor)
  }

  #refill(): boolean {
    if (this.#descriptor === undefined) return false
    const rest = this.#filled.subarray(this.#start)
    if (rest.length >= MAX_LINE_BYTES) throw new Fault(`${basename(this.file)} has a line of over 256 MB.`)
    if (rest.length === this.#buffer.length) this.#buffer = Buffer.allocUnsafe(rest.length * 2)
    const kept = rest.copy(this.#buffer)
    const read = readSync(this.#descriptor, this.#buffer, kept, this.#buffer.length - kept, null)
    this.bytesRead += read
    this.#filled = this.#buffer.subarray(0, kept + read)
    this.#start = 0
    return read > 0
  }
}

/** A file whose lines belong to receipts, in the same order. */
export class Companion<Row> extends Lines {
  #waiting: (Row & { seq: number }) | undefined

  /** The line for this receipt, if it has one. A line for an earlier receipt means that one is missing. */
  take(seq: number): Row | undefined {
    this.#waiting ??= this.#nextRow()
    const row = this.#waiting
    if (!row || row.seq > seq) return undefined
    if (row.seq < seq)
      throw new Fault(`It is missing or out of place: ${basename(this.file)} names it.`, row.seq)
    this.#waiting = undefined
    return row
  }

  /** Throws if any line is left. */
  end(): void {
    this.take(Infinity)
  }

  #nextRow(): (Row & { seq: number }) | undefined {
    const line = this.next()
    if (line === undefined) return undefined
    const row = jsonIn(line) as (Row & { seq: number }) | undefined
    if (!Number.isSafeInteger(row?.seq)) throw new Fault(`${basename(this.file)} has a damaged line.`)
    return row
  }
}
