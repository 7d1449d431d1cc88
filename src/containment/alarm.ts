// Hears of a change in a folder as it happens. The system may refuse a watch or lose an event, so whoever uses this
// must also look from time to time.
import { type FSWatcher, watch } from 'node:fs'
import { basename } from 'node:path'

/** The person's editor and development server draw on the same allowance of watches. */
const MAX_FOLDERS = 1000
/** Node reads events until there are none, so an endless stream of them would keep the server from all other work. */
const MAX_EVENTS = 500

export class Alarm {
  readonly #watchers = new Map<string, FSWatcher>()
  #events = 0

  constructor(private readonly onChange: (path: string) => void) {}

  /** Watches the first folders of these, and no others. */
  follow(...lists: Iterable<string>[]): void {
    const wanted = new Set<string>()
    for (const list of lists)
      for (const folder of list) {
        if (wanted.size === MAX_FOLDERS) break
        wanted.add(folder)
      }
    for (const folder of this.#watchers.keys()) if (!wanted.has(folder)) this.#drop(folder)
    for (const folder of wanted) if (!this.#watchers.has(folder)) this.#add(folder)
  }

  /** Starts the count of events anew. Past the limit, a folder that changes is dropped until it is followed again. */
  rest(): void {
    this.#events = 0
  }

  #add(folder: string): void {
    const hear = (_: string, name: string | null) => {
      // A folder that is itself moved or removed is reported under its own name, and takes its watch with it.
      if (++this.#events > MAX_EVENTS || name === basename(folder)) this.#drop(folder)
      if (name) this.onChange(`${folder}/${name}`)
    }
    try {
      const watcher = watch(folder, { persistent: false }, hear).on('error', () => this.#drop(folder))
      this.#watchers.set(folder, watcher)
    } catch {
      // The folder has gone, or the system has no watch left.
    }
  }

  #drop(folder: string): void {
    this.#watchers.get(folder)?.close()
    this.#watchers.delete(folder)
  }
}
