import { accessSync, constants, existsSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { messageOf } from '../../../base/errors.js'
import type { DataFolder } from '../../../deployment/data-folder.js'
import { type Finding, failure, fine } from './finding.js'

const OLDEST_NODE = '20.19'

export function checkNode(version: string): Finding {
  return version.localeCompare(OLDEST_NODE, 'en', { numeric: true }) >= 0
    ? fine('Node', version)
    : failure('Node', `${version} is too old.`, `Install Node ${OLDEST_NODE} or later.`)
}

export async function checkNativeModule(): Promise<Finding> {
  try {
    const { default: Sqlite } = await import('better-sqlite3')
    new Sqlite(':memory:').close()
    return fine('SQLite', 'The native module loads.')
  } catch (error) {
    const fix = 'Install Interlock again with this Node, or run "npm rebuild better-sqlite3" in its folder.'
    return failure('SQLite', messageOf(error).split('\n').slice(0, 4).join('\n'), fix)
  }
}

/** Windows keeps permissions elsewhere than in the mode. */
export const isOpenToOthers = (path: string) =>
  process.platform !== 'win32' && (statSync(path).mode & 0o077) !== 0

export function checkDataFolder({ path, storeFile }: DataFolder): Finding {
  const subject = 'Data folder'
  let nearest = path
  while (!existsSync(nearest) && dirname(nearest) !== nearest) nearest = dirname(nearest)
  try {
    if (!statSync(nearest).isDirectory()) throw new Error(`${nearest} is not a folder.`)
    for (const each of [nearest, storeFile].filter((each) => existsSync(each)))
      accessSync(each, constants.R_OK | constants.W_OK)
  } catch (error) {
    return failure(subject, messageOf(error), 'Make it a folder that you own, or name another under "data".')
  }
  if (nearest !== path) return fine(subject, `${path} will be made at the first start.`)
  return isOpenToOthers(path)
    ? failure(
        subject,
        `${path} holds keys, and other users have access to it.`,
        'Set its mode to 700 with chmod.',
      )
    : fine(subject, path)
}
