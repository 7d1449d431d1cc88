/** Encoding, hashing or searching a longer text in one go would keep other callers waiting. */
export const LARGE_CHARS = 1_000_000
export const PIECE_CHARS = 128 * 1024

/** No piece ends in half of a surrogate pair, which has no encoding. */
export function* piecesOf(text: string): Iterable<string> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + PIECE_CHARS
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++
    yield text.slice(start, end)
  }
}
