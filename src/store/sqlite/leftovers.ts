import { fstatSync, fsyncSync, readSync, writeSync } from 'node:fs'
import { InterlockError } from '../../base/errors.js'

// When SQLite moves rows between pages, it can leave a copy in the unallocated space of a page, which "secure_delete"
// never clears. The only cure that it offers is VACUUM, during which no call could be recorded. Nothing reads that
// space, so zeros written there change no data, even if a crash cuts them short. See sqlite.org/fileformat.html.

const LEAF_TYPES = [0x0a, 0x0d]
/** Overflow and free-list pages begin with a page number, so from this many pages on, one could pass for a leaf. */
const MAX_PAGES = 0x0a000000
const LEAF_HEADER_BYTES = 8

/**
 * Clears the unallocated space of some leaf pages, counted from 0. The journal must be empty, and the write lock held.
 * Returns whether the file may have more pages.
 */
export function clearLeftovers(
  file: number,
  pageBytes: number,
  firstPage: number,
  pageCount: number,
): boolean {
  if (fstatSync(file).size >= MAX_PAGES * pageBytes)
    throw new InterlockError(
      'too-large',
      'The evidence is erased, but the store is too large to clear of copies in place. Stop the server, and run VACUUM on it.',
    )
  const [pages, zeros] = [Buffer.allocUnsafe(pageCount * pageBytes), Buffer.alloc(pageBytes)]
  const length = readSync(file, pages, 0, pages.length, firstPage * pageBytes)
  let isChanged = false
  for (let at = 0; at + pageBytes <= length; at += pageBytes) {
    const page = pages.subarray(at, at + pageBytes)
    if (!LEAF_TYPES.includes(page.readUInt8(0))) continue
    const start = LEAF_HEADER_BYTES + 2 * page.readUInt16BE(3)
    const gap = page.subarray(start, page.readUInt16BE(5))
    if (gap.equals(zeros.subarray(0, gap.length))) continue
    writeSync(file, zeros, 0, gap.length, firstPage * pageBytes + at + start)
    isChanged = true
  }
  if (isChanged) fsyncSync(file)
  return length === pages.length
}
