import { readFileSync } from 'node:fs'
import { InterlockError, messageOf } from '../base/errors.js'
import { formatProblem, type Problem } from '../policy/problem.js'

/** Mistakes in files that people write. */
export class ProblemsError extends InterlockError {
  constructor(readonly problems: readonly Problem[]) {
    super('invalid', problems.map(formatProblem).join('\n\n'))
  }
}

const CAUSES: Record<string, string> = {
  ERR_ENCODING_INVALID_ENCODED_DATA: 'It is not UTF-8 text; save it as that.',
  EISDIR: 'It is a folder, not a file.',
  EACCES: 'You have no permission to read it.',
}

const decoder = new TextDecoder('utf-8', { fatal: true })

/** The text of a file that a person wrote; undefined when there is no such file. */
export function readUserFile(file: string): string | undefined {
  try {
    return decoder.decode(readFileSync(file)).replace(/\r(?!\n)/g, '\n')
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined
    throw new InterlockError('invalid', `Cannot read ${file}. ${CAUSES[code] ?? messageOf(error)}`)
  }
}
