import { inject, vi } from 'vitest'

// These give up after a second by default, which a loaded machine can take over anything, and have no setting.
for (const name of ['waitFor', 'waitUntil']) {
  const wait = vi[name]
  vi[name] = (check, options) =>
    wait(check, typeof options === 'number' ? options : { timeout: inject('patienceMs'), ...options })
}
