import { createReadStream } from 'node:fs'
import { pipeline } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { InterlockError, messageOf } from '../../base/errors.js'
import { LineSplitter } from '../../base/lines.js'

export const MAX_LINE_BYTES = 64 * 1024 * 1024
const NEWLINE = 0x0a

export interface RunLine {
  /** From 1, blank lines included. */
  number: number
  /** Absent when the line is longer than the limit. */
  text?: string
}

/** The lines of a plain or gzipped file that are not blank. `onRead` is told the bytes read so far. */
export async function* runLinesIn(file: string, onRead: (bytes: number) => void): AsyncGenerator<RunLine> {
  let number = 1
  const ready: RunLine[] = []
  const splitter = new LineSplitter(MAX_LINE_BYTES, {
    // Trimming also removes a byte order mark.
    onLine: (line) => line.trim() && ready.push({ number, text: line.trim() }),
    onOversized: () => ready.push({ number }),
  })
  try {
    for await (const chunk of await plainChunks(file, onRead)) {
      let start = 0
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start), number++) {
        splitter.push(chunk.subarray(start, end + 1))
        start = end + 1
      }
      splitter.push(chunk.subarray(start))
      yield* ready.splice(0)
    }
  } catch (error) {
    const where = number > 1 ? ` past line ${number - 1}` : ''
    throw new InterlockError('invalid', `Cannot read ${file}${where}: ${messageOf(error)}`)
  }
  splitter.end()
  yield* ready
}

/** The first bytes say whether it is gzip, because a pipe has no name and cannot be read twice. */
async function plainChunks(file: string, onRead: (bytes: number) => void): Promise<AsyncIterable<Buffer>> {
  const stream = createReadStream(file)
  const chunks: AsyncIterator<Buffer> = stream[Symbol.asyncIterator]()
  const first = await chunks.next()
  async function* all() {
    for (let next = first; !next.done; next = await chunks.next()) {
      onRead(stream.bytesRead)
      yield next.value
    }
  }
  const start = first.done ? '' : first.value.toString('hex', 0, 2)
  if (start === 'fffe' || start === 'feff') throw new Error('it is UTF-16 text; save it as UTF-8.')
  // A failure reaches whoever reads the last stream, so the callback has nothing to do.
  return start === '1f8b' ? pipeline(all(), createGunzip(), () => {}) : all()
}
