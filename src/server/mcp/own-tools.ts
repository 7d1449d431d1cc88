import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { Inputs, Read } from '../../monitor/door.js'

export const RESUME_TOOL: ToolDefinition = {
  name: 'interlock__resume',
  description:
    'Runs a call that Interlock held, once a person has approved it. Give the id from the hold notice.',
  inputSchema: {
    type: 'object',
    properties: { hold: { type: 'string', description: "The hold's id." } },
    required: ['hold'],
  },
}

export const ANSWER_TOOL_NAME = 'interlock__answer'

/** Offered to an isolated task only. */
export function answerToolFor({ tasks }: Read, scope: VerifiedScope): ToolDefinition | undefined {
  const { isolation } = tasks.get(scope.task)
  if (!isolation) return undefined
  return {
    name: ANSWER_TOOL_NAME,
    description: "Gives this task's one and final answer.",
    inputSchema: { type: 'object', properties: { answer: isolation.answer ?? {} }, required: ['answer'] },
  }
}

export async function giveAnswer(
  inputs: Inputs,
  scope: VerifiedScope,
  { answer }: JsonObject,
): Promise<string> {
  if (answer === undefined) throw new InterlockError('invalid', '"answer" is missing.')
  await inputs.answer(scope, answer)
  return 'The answer is recorded.'
}
