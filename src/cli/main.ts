#!/usr/bin/env node
const { run } = await import('./program.js')
await run(process.argv)
