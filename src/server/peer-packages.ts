import { createRequire } from 'node:module'
import { InterlockError } from '../base/errors.js'

const require = createRequire(import.meta.url)

/** Throws, with the command that installs them, unless the optional packages of this scope are there. */
export function checkInstalled(setting: string, scope: '@slack' | '@opentelemetry'): void {
  const peers: Record<string, string> = require('../../package.json').peerDependencies
  const wanted = Object.entries(peers).filter(([name]) => name.startsWith(`${scope}/`))
  try {
    for (const [name] of wanted) require.resolve(name)
  } catch {
    const packages = wanted.map(([name, range]) => `"${name}@${range}"`).join(' ')
    throw new InterlockError(
      'invalid',
      `"${setting}" needs packages that few deployments use. Install them beside Interlock: npm install ${packages}`,
    )
  }
}
