// Runs one file of parts/, and prints each row that it yields as a line of JSON.

import { stopAll } from './processes.mjs'
import { settings } from './settings.mjs'

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))
try {
  const { rows } = await import(`../parts/${settings.part}.mjs`)
  for await (const row of rows()) console.log(JSON.stringify(row))
} catch (error) {
  console.error(error)
  process.exitCode = 1
}
await stopAll()
process.stdout.write('', () => process.exit())
