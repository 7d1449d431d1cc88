const BURST_CHARS = 256_000
const CHARS_PER_MS = 1
/** After a flood, lines pass again only when there is room for a few, so that the notes do not flood in turn. */
const RESUME_CHARS = 10_000
const LONGEST_LINE_CHARS = 2000
const LINE_OVERHEAD_CHARS = 40

/** Passes on a server's output at a rate that cannot fill a disk, and says how much it has left out. */
export function limitedLog(log: (line: string) => void): (line: string) => void {
  let room = BURST_CHARS
  let refilledAt = performance.now()
  let dropped = 0
  return (line) => {
    const now = performance.now()
    room = Math.min(BURST_CHARS, room + (now - refilledAt) * CHARS_PER_MS)
    refilledAt = now
    if (room < (dropped > 0 ? RESUME_CHARS : 0)) {
      if (dropped++ === 0) log('The server logs too fast, so some of its lines are left out.')
      return
    }
    if (dropped > 0) log(`Left out ${dropped} lines.`)
    dropped = 0
    room -= Math.min(line.length, LONGEST_LINE_CHARS) + LINE_OVERHEAD_CHARS
    log(line)
  }
}
