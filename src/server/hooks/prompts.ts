/** A prompt that the agent schedules comes back looking typed, so it has to carry this. */
export const SCHEDULED = '(scheduled by the agent)'

/** Claude Code passes on the reports of this request's own tasks as prompts, and messages from anywhere else too. */
const OWN_TASK = 'task-notification|teammate-message|agent-message'
const OUTSIDE_TAG = `<(?:channel|(?!${OWN_TASK})[a-z-]+-(?:message|notification|event))`
/** People write such tags too, but within a line, and without a sender. */
const FROM_OUTSIDE = new RegExp(`^${OUTSIDE_TAG}[\\s>]|${OUTSIDE_TAG} (?:from|source)=`, 'm')
/** Codex wraps an answer together with the agent's question, and Gemini CLI a hint together with commands' output. */
const WRAPPED = /^\s*<[a-z]+[-_]|^User steering update:/
/** How clients hand a plan or a summary that the agent wrote to a conversation with a fresh context. */
const HANDED_OVER =
  /^\s*(?:Implement the following plan:|PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan|This session is being continued from a previous conversation)/
const FROM_AGENT = new RegExp(`<(?:${OWN_TASK})\\b`)
/** Gemini CLI adds the text of `@file` references after this. */
export const ATTACHMENTS = '--- Content from referenced files ---'

export interface Prompt {
  /** What the person typed. */
  words?: string
  /** What a stranger may have written. */
  heard?: string
  /** Whether an agent wrote it. A conversation that begins so has a history. */
  isAgents?: true
}

export function readPrompt(text: string, isToSubagent: boolean): Prompt {
  const [words = ''] = text.split(ATTACHMENTS)
  if (FROM_OUTSIDE.test(words)) return { heard: words, isAgents: true }
  // The agent's own prompt can imitate the start of attachments, ahead of its mark.
  if (isToSubagent || FROM_AGENT.test(words) || HANDED_OVER.test(words) || text.includes(SCHEDULED))
    return { isAgents: true }
  return WRAPPED.test(words) ? {} : { words }
}
