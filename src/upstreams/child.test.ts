import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { connect, eventually, fixture, nodeServer } from './testing/harness.js'

const spec = { name: 'test', timeoutMs: 30_000, ...nodeServer([fixture('unruly-server.mjs')]) }

function isRunning(pid) {
  try {
    process.kill(pid, 0)
  } catch {
    return false
  }
  // An orphan stays a zombie where the first process of a container reaps nothing.
  return !spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout?.includes('Z')
}

async function expectEnded(pids, end) {
  expect(pids.filter(isRunning)).toEqual(pids)
  await end()
  await eventually(() => expect(pids.filter(isRunning)).toEqual([]))
}

test('closing ends a server that ignores its input and SIGTERM, and its children', async () => {
  const { upstream, call } = connect(spec)
  await expectEnded((await call('entrench')).result.pids, () => upstream.close())
})

test.skipIf(process.platform === 'win32')("a crash ends the server's children", async () => {
  const { call } = connect(spec)
  await expectEnded((await call('entrench')).result.pids, () => call('crash'))
})

test('closing during the handshake ends the attempt', async () => {
  const { upstream, toolLists } = connect(spec)
  const listing = expect(upstream.listTools()).rejects.toThrow('closed')
  await upstream.close()
  await listing
  expect(toolLists).toEqual([])
})

describe.skipIf(process.platform === 'win32')('when the host process', () => {
  const folder = mkdtempSync(join(tmpdir(), 'interlock-'))

  beforeAll(() => {
    const config = {
      extends: resolve('tsconfig.json'),
      compilerOptions: { outDir: 'dist', noCheck: true, declaration: false },
      include: [resolve('src/upstreams/mcp/connect.ts')],
    }
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config))
    copyFileSync('package.json', join(folder, 'package.json'))
    symlinkSync(resolve('node_modules'), join(folder, 'node_modules'))
    execFileSync('npx', ['tsc', '-p', folder])
    return () => rmSync(folder, { recursive: true })
  })

  test.each([
    ['exits, the whole group ends', 'entrench', null],
    ['is interrupted, the whole group ends', 'entrench', 'SIGINT'],
    ['is terminated, the whole group ends', 'entrench', 'SIGTERM'],
    ['is killed, the server sees its input close', 'ok', 'SIGKILL'],
  ])('%s', async (_, tool, signal) => {
    const host = spawn(process.execPath, [
      fixture('host.mjs'),
      join(folder, 'dist'),
      JSON.stringify(spec),
      tool,
    ])
    const [pids] = await once(host.stdout, 'data')
    await expectEnded(JSON.parse(pids), async () => {
      if (signal) host.kill(signal)
      else host.stdin.end()
      expect((await once(host, 'exit'))[1]).toBe(signal)
    })
  })
})
