import { appendFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { watchOver } from './walls.js'

test.runIf(process.platform === 'linux')(
  'a covered file counts as replaced when it is removed and made again, and not when it is edited',
  async () => {
    const folder = mkdtempSync(join(tmpdir(), 'interlock-walls-'))
    onTestFinished(() => rmSync(folder, { recursive: true }))
    const file = join(folder, '.zlogin')
    writeFileSync(file, 'old')
    const replaced = watchOver({ frozen: [file], standIns: [], hidden: [], readable: [], writable: [folder] })
    const { mtimeMs } = statSync(file)
    await vi.waitUntil(() => {
      appendFileSync(file, '.')
      return statSync(file).mtimeMs > mtimeMs + 20
    })
    expect(replaced()).toEqual([])
    rmSync(file)
    writeFileSync(file, 'new')
    expect(replaced()).toEqual([file])
  },
)
