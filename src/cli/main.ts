#!/usr/bin/env node
// A coding client runs the hook around every tool call, so an event must not wait for the other commands to load.
const [name, subject = '-'] = process.argv.slice(2)
if (name === 'hook' && !/^(?:-|(?:un)?install$|help$)/.test(subject) && !process.argv.includes('--help')) {
  const { relayEvent } = await import('./hook/relay.js')
  await relayEvent(subject, process.argv.slice(4))
} else {
  const { run } = await import('./program.js')
  await run(process.argv)
}
