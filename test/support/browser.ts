import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'

/** The Chromium on the PATH, kept from reaching out by itself. */
export function chromiumOptions() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find(existsSync)
  const quiet = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map(
    (what) => `--disable-${what}`,
  )
  return { executablePath, args: [...quiet, '--no-first-run'] }
}

export const launchChromium = () => chromium.launch(chromiumOptions())
