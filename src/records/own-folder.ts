import { isAbsolute, relative, sep } from 'node:path'
import { InterlockError } from '../base/errors.js'
import { DataFolder } from '../deployment/data-folder.js'
import { lockOrFindServer } from '../deployment/folder-lock.js'

export function refuseWithin(data: DataFolder, path: string): void {
  const way = relative(data.path, path)
  if (way.split(sep)[0] !== '..' && !isAbsolute(way))
    throw new InterlockError('invalid', `${path} lies within the data folder. Choose a folder outside it.`)
}

/** Locks a recorder's or a witness's folder for the work: two at once could sign two histories. */
export async function inOwnFolder<Result>(
  path: string,
  work: (state: DataFolder) => Result | Promise<Result>,
): Promise<Result> {
  const state = new DataFolder(path)
  const lock = await lockOrFindServer(state)
  if ('server' in lock)
    throw new InterlockError('invalid', `${path} is a server's data folder. Choose another.`)
  try {
    return await work(state)
  } finally {
    lock.unlock()
  }
}
