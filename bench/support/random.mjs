import { createHash } from 'node:crypto'

/** A xorshift generator. The same seed and purpose give the same draws, so every side gets the same inputs. */
export function randomOf(seed, purpose) {
  let state = createHash('sha256').update(`${seed} ${purpose}`).digest().readInt32LE() || 1
  const below = (limit) => {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return Math.floor(((state >>> 0) / 2 ** 32) * limit)
  }
  const word = (letters = 3 + below(6)) => String.fromCharCode(...times(letters, () => 97 + below(26)))
  return {
    below,
    word,
    pick: (list) => list[below(list.length)],
    words: (count) => times(count, () => word()).join(' '),
  }
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
