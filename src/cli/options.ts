import { type Command, InvalidArgumentError } from 'commander'
import { parseDuration } from '../base/duration.js'
import { messageOf } from '../base/errors.js'
import type { Json } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'

export interface CommonOptions {
  config: string
  data?: string
  json?: boolean
}

/** A command with the options that all of them take, and an example in its help. */
export function command(
  program: Command,
  usage: string,
  description: string,
  ...examples: string[]
): Command {
  return program
    .command(usage)
    .description(description)
    .option('--config <file>', 'the deployment file', 'interlock.yaml')
    .option('--data <folder>', 'the data folder (default: .interlock beside the deployment file)')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', `\nExample:\n${examples.map((example) => `  interlock ${example}`).join('\n')}`)
}

/** Checks a duration, and leaves it as text for the API. */
export function durationText(text: string): string {
  if (parseDuration(text) === undefined)
    throw new InvalidArgumentError('Write a duration such as 45s, 10m, 12h or 30d.')
  return text
}

export function commaList(text: string): string[] {
  return text.split(',').flatMap((item) => item.trim() || [])
}

export function jsonValue(text: string): Json {
  try {
    return parseJson(text)
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error))
  }
}

export function wholeNumber(max: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) > max)
      throw new InvalidArgumentError(`Write a whole number up to ${max}.`)
    return Number(text)
  }
}
