import { expect, test } from 'vitest'
import { runGit } from './git.js'

test.skipIf(process.platform === 'win32')(
  'a git that is killed has not answered, and one that refuses has',
  async () => {
    const run = (line) => runGit('/', ['-c', `alias.run=!${line}`, 'run'])
    expect(await run('kill -9 $PPID')).toEqual({ isUnfinished: true })
    expect(await run('exit 3')).toEqual({ isUnfinished: false })
  },
)
