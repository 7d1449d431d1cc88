import { existsSync } from 'node:fs'
import { InterlockError } from '../base/errors.js'
import { readCheckpoints } from '../verify/notes.js'

/** The checkpoints that a witness or an auditor kept. */
export function savedAt(path: string) {
  const saved = existsSync(path) ? readCheckpoints(path) : []
  if (saved.length === 0) throw new InterlockError('invalid', `${path} holds no checkpoint.`)
  return saved
}
