import { createRequire } from 'node:module'
import { join } from 'node:path'
import { vi } from 'vitest'
import { CLIENTS } from '../../src/server/hooks/clients.js'
import { ROOT } from './project.js'

// Node loads the built program itself, which is much quicker than the test runner doing so.
export const { commandNames, programFor, run } = createRequire(import.meta.url)(
  join(ROOT, 'dist/cli/program.js'),
)

/** The built command in this process, for tests of many command lines. A stack trace would be a rejection. */
export async function interlock(folder, ...args) {
  const output = { stdout: '', stderr: '' }
  const spies = ['stdout', 'stderr'].map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => {
      output[name] += text
      return true
    }),
  )
  spies.push(vi.spyOn(process.stdout, 'on').mockReturnThis())
  const before = process.cwd()
  process.chdir(folder)
  try {
    await run(['node', 'interlock', ...args])
    return { code: process.exitCode ?? 0, ...output }
  } finally {
    process.exitCode = undefined
    process.chdir(before)
    for (const spy of spies) spy.mockRestore()
  }
}

let queue = Promise.resolve()

/** A command and all those under it. */
export const withSubcommands = (command) => [command, ...command.commands.flatMap(withSubcommands)]

/** Parses a command line with its flags, and runs nothing. Rejects with what the user would be told. */
export async function parseOnly(args) {
  // A hook's event goes round the parser, for speed.
  if (args[0] === 'hook' && Object.hasOwn(CLIENTS, args[1])) return
  const program = await programFor(args)
  for (const command of withSubcommands(program)) {
    command.configureOutput({ writeOut() {}, writeErr() {} })
    if (command.commands.length === 0) command.action(() => {})
  }
  await program.parseAsync(args, { from: 'user' }).catch((error) => {
    if (error.exitCode !== 0) throw error
  })
}

/**
 * Has the project run its commands in this process, one at a time, which saves most of a second on each. Servers and
 * hooks are still processes of their own.
 */
export function withQuickCommands(project) {
  project.run = (...args) => {
    const { env } = process
    const running = queue.then(async () => {
      const before = { ...env }
      const become = (wanted) => {
        for (const name in env) if (!(name in wanted)) delete env[name]
        Object.assign(env, wanted)
      }
      become(project.env)
      return interlock(project.folder, ...args).finally(() => become(before))
    })
    queue = running.catch(() => {})
    return running
  }
  return project
}
