import { printable } from '../base/printable.js'

const BAR_COLUMNS = 24
const REDRAW_MS = 100
const CLEAR_LINE = '\r\x1b[2K'

type Terminal = Pick<NodeJS.WriteStream, 'isTTY' | 'columns'> & { write(text: string): unknown }

/** Shows the note while work of unknown length goes on. */
export function during<Result>(note: string, work: Promise<Result>): Promise<Result> {
  const progress = new Progress(0)
  progress.update(0, note)
  return work.finally(() => progress.clear())
}

/** A one-line progress bar on standard error. Anywhere but on a terminal it writes nothing. */
export class Progress {
  #drawnAt: number | undefined

  /** With a total of 0, which stands for unknown, it shows only the note. */
  constructor(
    private readonly total: number,
    private readonly terminal: Terminal = process.stderr,
  ) {}

  update(done: number, note: string): void {
    if (!this.terminal.isTTY || performance.now() - (this.#drawnAt ?? -Infinity) < REDRAW_MS) return
    this.#drawnAt = performance.now()
    const share = Math.min(1, done / this.total)
    const bar = '█'.repeat(Math.round(share * BAR_COLUMNS) || 0).padEnd(BAR_COLUMNS, '░')
    const line = `${this.total > 0 ? `${bar} ${Math.floor(share * 100)}%  ` : ''}${printable(note)}`
    this.terminal.write(`${CLEAR_LINE}${line.slice(0, (this.terminal.columns || 80) - 1)}`)
  }

  /** Call it before any other output, and at the end. */
  clear(): void {
    if (this.#drawnAt !== undefined) this.terminal.write(CLEAR_LINE)
    this.#drawnAt = undefined
  }
}
