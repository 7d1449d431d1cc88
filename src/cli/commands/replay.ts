import { once } from 'node:events'
import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Command } from 'commander'
import { loadReplayPolicy, type PolicyVariant } from '../../analysis/replay/replay-policy.js'
import { Replayer } from '../../analysis/replay/replayer.js'
import { MAX_LINE_BYTES, runLinesIn } from '../../analysis/replay/run-lines.js'
import { Summary } from '../../analysis/replay/summary.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import { parseJson } from '../../base/parse-json.js'
import type { Deployment } from '../../deployment/deployment.js'
import { isSelfReported, servesOnlyStrangers } from '../../deployment/local-upstreams.js'
import { deploymentOf } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { printJson, warn } from '../output.js'
import { Progress } from '../progress.js'

interface Options extends CommonOptions, PolicyVariant {
  policy?: string
  hideWords?: boolean
}

export function define(program: Command): void {
  command(
    program,
    'replay <runs>',
    'Judge recorded runs offline: OpenAI or Anthropic messages, one run a line, gzipped or not. ' +
      'Prints one JSON line for each call.',
    'replay runs.jsonl --policy policy.yaml',
  )
    .option('--policy <file>', "the policy (default: the deployment's)")
    .option('--tools <file>', "a tools/list result, to check the policy's argument names")
    .option('--hide-words', 'ignore user and system messages, which a desktop gateway never sees')
    .option('--strict', 'hold every effect after untrusted input')
    .option('--no-best-effort', 'ignore "mandate" and "original" in contracts')
    .action(replay)
}

/** The deployment that the policy belongs to, which says who reports results and who types. */
async function deploymentFor(options: Options): Promise<Deployment | undefined> {
  if (options.policy === undefined) return deploymentOf(options)
  const deployment = await deploymentOf(options).catch(() => undefined)
  return deployment?.policyFile === resolve(options.policy) ? deployment : undefined
}

async function replay(file: string, options: Options): Promise<void> {
  const deployment = await deploymentFor(options)
  const policy = loadReplayPolicy(options.policy ?? (deployment as Deployment).policyFile, options)
  const replayer = new Replayer(policy, {
    time: policy.replayTime ?? Date.now(),
    hideWords: options.hideWords,
    areStrangers: deployment && servesOnlyStrangers(deployment),
    isSelfReported: deployment && ((tool) => isSelfReported(deployment, tool)),
  })
  const stats = statSync(file, { throwIfNoEntry: false })
  if (!stats) throw new InterlockError('invalid', `There is no file ${file}.`)
  if (stats.isDirectory()) throw new InterlockError('invalid', `${file} is a folder, not a file of runs.`)
  const progress = new Progress(stats.size)
  const summary = new Summary()
  const onRead = (bytes: number) => progress.update(bytes, `${summary.runs} runs`)
  try {
    for await (const { number, text } of runLinesIn(file, onRead)) {
      const run = summary.runs + summary.badLines
      try {
        if (text === undefined) throw new Error(`The line is longer than ${MAX_LINE_BYTES / 2 ** 20} MiB.`)
        const calls = replayer.replay(parseJson(text))
        summary.add(calls)
        if (process.stdout.isTTY) progress.clear()
        for (const { id, tool, decision } of calls) {
          const rule = decision.verdict === 'permit' ? null : decision.rule
          printJson({ run, call_id: id, tool, verdict: decision.verdict, rule })
        }
      } catch (error) {
        summary.badLines++
        progress.clear()
        warn(`${file}, line ${number}: ${messageOf(error)}`)
      }
      if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain')
    }
  } finally {
    progress.clear()
  }
  warn(summary.lines.join('\n'))
  if (summary.badLines > 0) process.exitCode = 2
}
