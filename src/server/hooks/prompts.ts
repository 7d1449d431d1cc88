/** A prompt that the agent schedules comes back looking typed, so it has to carry this. */
export const SCHEDULED = '(scheduled by the agent)'

/** Claude Code passes on these as prompts. The first come from tasks of this request, and the second from anywhere. */
const FROM_OWN_TASK = /<(?:task-notification|teammate-message|agent-message)\b/
const FROM_OUTSIDE =
  /<(?:channel|(?!task-notification|(?:teammate|agent)-message)[a-z-]+-(?:message|notification|event))[\s>]/
/** Gemini CLI adds the text of `@file` references after this. */
const ATTACHMENTS = '--- Content from referenced files ---'

export interface Prompt {
  /** What the person typed. */
  words?: string
  /** What a stranger may have written. */
  heard?: string
}

export function readPrompt(text: string, isToSubagent: boolean): Prompt {
  const [words = ''] = text.split(ATTACHMENTS)
  if (FROM_OUTSIDE.test(words)) return { heard: words }
  return isToSubagent || FROM_OWN_TASK.test(words) || words.includes(SCHEDULED) ? {} : { words }
}
