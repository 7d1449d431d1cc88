import { afterAll, beforeAll, beforeEach } from 'vitest'
import { cannotRun } from './needs.js'
import { Cluster, PROGRAMS } from './postgres-cluster.mjs'

/** One server for the tests of a file. They are skipped, with the reason, where PostgreSQL is not installed. */
export function postgresForFile() {
  const cluster = new Cluster()
  // No test cuts the power, and what the server has written outlasts its own crash.
  beforeAll(async () => void (PROGRAMS && (await cluster.create('fsync = off'))))
  beforeEach((context) => {
    if (!PROGRAMS) cannotRun(context, 'PostgreSQL is not installed')
  })
  afterAll(() => cluster.remove())
  return cluster
}
