import { basename, dirname } from 'node:path'
import { outermost, overlap } from './places.js'
import { AT_OR_BELOW, PIECE_BYTES, rangeOf, type Vault, type Version } from './vault.js'

const DAY_MS = 86_400_000
/** What a version costs beyond its bytes. */
const ROW_BYTES = 400
/** A full disk would stop the store too, and so every call. */
const SPARED_DISK_BYTES = 2 ** 28
/** Large files leave the rest to small ones, which are most of what people write. */
const SHARE_FOR_LARGE_FILES = 0.9

export interface Limits {
  spaceBytes: number
  fileBytes: number
  keepMs: number
}

/** Keeps the vault within its limits. Filling it never pushes out the last day's copies of the person's work. */
export class Space {
  #usedBytes = 0
  #limitBytes = 0
  #hasFreed = false

  constructor(
    private readonly vault: Vault,
    readonly limits: Limits,
    /** The roots of the scans that are under way. */
    private readonly inUse: () => string[],
  ) {}

  /** Called between scans. */
  measure(): void {
    this.#usedBytes = this.vault.usedBytes()
    const onDisk = this.#usedBytes + this.vault.bytesFreeOnDisk() - SPARED_DISK_BYTES
    this.#limitBytes = Math.min(this.limits.spaceBytes, onDisk)
    this.#hasFreed = false
  }

  /** Throws if there is no room for so many bytes. */
  take(bytes: number): void {
    const limit = this.#limitBytes * (bytes >= PIECE_BYTES ? SHARE_FOR_LARGE_FILES : 1)
    const fits = () => this.#usedBytes + bytes + ROW_BYTES <= limit
    if (!fits() && bytes < limit && !this.#hasFreed) {
      for (const _ of this.#free()) {
        this.#usedBytes = this.vault.usedBytes()
        if (fits()) break
      }
      this.#hasFreed = !fits()
    }
    if (!fits()) throw new Error('There is no room.')
    this.#usedBytes += bytes + ROW_BYTES
  }

  /** Frees a little at each step, the least missed first. */
  *#free(): Generator<void> {
    const { vault } = this
    // Large files that calls made and replaced: the products of builds, above all. A git pack is no such thing.
    const products = vault.all<Version>(
      `SELECT id, content FROM versions WHERE size >= ${PIECE_BYTES} AND died IS NOT NULL AND isAgents
        AND content IS NOT NULL AND name NOT LIKE '%.pack' ORDER BY died`,
    )
    for (const { id, content } of products) {
      vault.write('UPDATE versions SET content = NULL WHERE id = ?', id)
      yield vault.dropIfUnused(content)
    }
    for (let ageMs = this.limits.keepMs; ageMs > DAY_MS; ageMs -= DAY_MS)
      yield this.expire(Math.max(ageMs - DAY_MS, DAY_MS))
  }

  expire(ageMs = this.limits.keepMs): void {
    this.drop('time < ?', Date.now() - ageMs)
  }

  /** Deletes the snapshots that the condition selects, and the versions that no other snapshot needs. */
  drop(condition: string, ...values: unknown[]): void {
    const { vault } = this
    const rootsOf = (where: string, ...given: unknown[]) =>
      vault
        .all<{ roots: string }>(`SELECT DISTINCT roots FROM snapshots WHERE ${where}`, ...given)
        .flatMap(({ roots }): string[] => JSON.parse(roots))
    const dropped = outermost(rootsOf(condition, ...values))
    if (dropped.length === 0) return
    vault.write(`DELETE FROM snapshots WHERE ${condition}`, ...values)
    vault.dropVersions('died <= ?', vault.value('SELECT min(before) FROM snapshots') ?? vault.tick)
    const needed = outermost([...rootsOf('true'), ...this.inUse()])
    for (const root of dropped.filter((each) => !needed.some((other) => overlap(each, other)))) {
      const atRoot = [dirname(root), basename(root)]
      vault.dropVersions(`folder = ? AND name = ? OR ${AT_OR_BELOW}`, ...atRoot, ...rangeOf(root))
    }
  }
}
