import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['src/**/*.test.ts', 'test/**/*.test.ts'],
    globalSetup: 'test/support/build.ts',
    // Many tests start real servers, which is slow on a busy two-core machine.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
})
