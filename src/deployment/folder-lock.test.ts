import { execFile, execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { DataFolder } from './data-folder.js'
import { lockOrFindServer } from './folder-lock.js'
import { ADDRESS_FILE } from './running-server.js'

// A dead server's address, whose process id now belongs to a living stranger.
const STALE = JSON.stringify({ url: 'http://127.0.0.1:9', pid: process.pid })
const BUILT = new URL('../../dist/deployment/running-server.js', import.meta.url).href

let folder
beforeEach(() => {
  folder = new DataFolder(mkdtempSync(join(tmpdir(), 'interlock-lock-')))
  folder.create()
})
afterEach(() => rmSync(folder.path, { recursive: true }))

test("a dead server's address is not trusted while a new server is removing it", async () => {
  writeFileSync(join(folder.path, ADDRESS_FILE), STALE)
  const seen = []
  const announce = folder.announce.bind(folder)
  vi.spyOn(folder, 'announce').mockImplementation((address) => {
    seen.push(folder.address())
    announce(address)
  })
  const { unlock } = await lockOrFindServer(folder)
  unlock()
  expect(seen).toEqual([undefined])
})

test.skipIf(process.platform === 'win32')(
  "a dead server's address is not trusted because a new server took the lock after it was read",
  async () => {
    // A pipe in the file's place keeps the reader waiting until the lock is taken.
    const file = join(folder.path, ADDRESS_FILE)
    execFileSync('mkfifo', [file])
    const script = `console.log((await import('${BUILT}')).serverOf(process.argv[1]) ?? 'none')`
    const reader = promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, folder.path])
    const pipe = await open(file, 'w')
    const { unlock } = await lockOrFindServer(folder)
    await pipe.writeFile(STALE)
    await pipe.close()
    expect((await reader.finally(unlock)).stdout).toBe('none\n')
  },
)
