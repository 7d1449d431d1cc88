import { LRUCache } from 'lru-cache'
import { entryAt, isWithinAny, pathsIn, versionOf } from '../paths.js'

const MAX_REMEMBERED = 10_000

const filesUnder = (path: string): string[] =>
  entryAt(path)?.isDirectory() ? pathsIn(path).flatMap(filesUnder) : [path]

/** The start-up files that calls were permitted to write. All sandboxes share it, so that none blames its own jobs. */
export class PermittedWrites {
  readonly #underWay = new Set<readonly string[]>()
  readonly #versions = new LRUCache<string, string>({ max: MAX_REMEMBERED })

  /** Once the function that it returns is called, the files may stay only as they then are. */
  begin(paths: readonly string[]): () => void {
    this.#underWay.add(paths)
    return () => {
      if (!this.#underWay.delete(paths)) return
      for (const path of paths.flatMap(filesUnder)) this.#versions.set(path, versionOf(path))
    }
  }

  covers(path: string): boolean {
    return (
      this.#versions.get(path) === versionOf(path) ||
      [...this.#underWay].some((paths) => isWithinAny(path, paths))
    )
  }
}
