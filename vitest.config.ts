import { defineConfig } from 'vitest/config'

/** Slow tests of outside programs: Chromium, PostgreSQL, the sandbox, clients, shells, other servers and the release. */
const OUTSIDE = [
  'test/{coding-clients,console,containment,fleet,upgrade}/*.test.ts',
  'src/store/postgres/*.test.ts',
  'test/hooks/{twins,client-twins,pushes,held-acts,starting}.test.ts',
  'test/mcp/conformance.test.ts',
  'test/models/{agentdojo,fleet,new-user}.test.ts',
  'test/packs/{real-*,complete,server-paths}.test.ts',
  'test/privacy/browser.test.ts',
  'test/sql/{properties,supabase,support}.test.ts',
  'test/undo/contained.test.ts',
]

// Many tests start real servers, which is slow on a busy two-core machine. Only a test that fails waits this long.
const patienceMs = 30_000
const timeouts = {
  testTimeout: 180_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: patienceMs } },
  provide: { patienceMs },
  setupFiles: 'test/support/patience.ts',
}

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    maxWorkers: '100%',
    projects: [
      { test: { name: 'quick', include: ['{src,test}/**/*.test.ts'], exclude: OUTSIDE, ...timeouts } },
      { test: { name: 'outside', include: OUTSIDE, ...timeouts } },
    ],
  },
})
