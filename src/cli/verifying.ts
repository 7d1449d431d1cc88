import { InterlockError } from '../base/errors.js'
import { readUserFile } from '../deployment/user-files.js'
import { Fault } from '../verify/fault.js'
import { type ListedKey, parseKeys } from '../verify/keys.js'
import { report, styled } from './output.js'
import { Progress } from './progress.js'

export const repeated = (value: string, earlier: string[] = []) => [...earlier, value]

export function keysIn(files: readonly string[]): ListedKey[] {
  return files.flatMap((file) => {
    const text = readUserFile(file)
    if (text === undefined) throw new InterlockError('invalid', `There is no keys file ${file}.`)
    return parseKeys(text, file)
  })
}

/** Runs a check of a log under a progress bar. A fault is reported, and leaves no result. */
export async function checking<Result>(
  options: { json?: boolean },
  check: (progress: Progress) => Promise<Result>,
): Promise<Result | undefined> {
  const progress = new Progress(1)
  try {
    return await check(progress).finally(() => progress.clear())
  } catch (error) {
    if (!(error instanceof Fault)) throw error
    process.exitCode = 1
    report(options, { ok: false, receipt: error.receipt, reason: error.message }, ({ receipt, reason }) => [
      [styled('red', 'FAILED'), receipt === undefined ? `. ${reason}` : ` at receipt ${receipt}. ${reason}`],
    ])
    return undefined
  }
}
