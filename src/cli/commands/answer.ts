import type { Command } from 'commander'
import { writeJson } from '../../base/json.js'
import { ask } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(program, 'answer <task>', "Print an isolated task's answer.", 'answer task_3f9c --json').action(
    async (task: string, options: CommonOptions) =>
      report(options, await ask(options, 'tasks/collect', { task }), ({ answer, clean }) => [
        writeJson(answer),
        clean
          ? 'It fits the closed schema, so the request is not tainted by it.'
          : 'It is untrusted input if the task read any.',
      ]),
  )
}
