import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir, userInfo } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { onTestFinished, vi } from 'vitest'
import { cannotRun, needsFolder } from '../support/needs.js'

/** A MySQL server in a temporary folder, on a socket only. It gives a way to connect as a user. */
export async function mysqlForTest(context) {
  const servers = needsFolder(context, 'INTERLOCK_SERVERS', 'MySQL and dbhub (see .ci/run)')
  const program = join(servers, 'mysql/bin/mysqld')
  if (!existsSync(program)) cannotRun(context, 'MySQL is not installed')
  // The driver is dbhub's.
  const { createConnection } = createRequire(join(servers, 'package.json'))('mysql2/promise')
  const folder = mkdtempSync(join(tmpdir(), 'interlock-mysql-'))
  const socketPath = join(folder, 'socket')
  const settings = [
    ...[
      '--no-defaults',
      `--user=${userInfo().username}`,
      `--datadir=${join(folder, 'data')}`,
      `--socket=${socketPath}`,
    ],
    ...['--skip-networking', '--mysqlx=off', '--skip-log-bin', '--performance-schema=off'],
    ...['--innodb-flush-log-at-trx-commit=0', '--innodb-flush-method=nosync', '--sql-mode='],
  ]
  let server
  onTestFinished(async () => {
    if (server?.kill('SIGKILL')) await once(server, 'exit')
    rmSync(folder, { recursive: true })
  })
  await promisify(execFile)(program, [...settings, '--initialize-insecure'])
  server = spawn(program, settings, { stdio: 'ignore' })
  return async (user) => {
    const open = () => createConnection({ socketPath, user, multipleStatements: true })
    const connection = await vi.waitFor(open, { timeout: 60_000, interval: 200 })
    connection.on('error', () => {})
    return async (sql) => (await connection.query(sql))[0]
  }
}
