import { isJsonObject } from '../../base/json.js'
import type { ToolUse } from './clients.js'
import { thisMachine } from './machine.js'
import { SCHEDULED } from './prompts.js'

const CLAUDE_CODE = `TodoWrite TodoRead Task Agent TaskCreate TaskGet TaskList TaskUpdate TaskStop TaskOutput BashOutput
  KillShell EnterPlanMode ExitPlanMode AskUserQuestion ToolSearch ListAgents ReportFindings CronList CronDelete
  EnterWorktree TeamCreate TeamDelete RefreshMcpTools PushNotification SendUserMessage StructuredOutput
  KillBash BashOutputTool AgentOutputTool MCPSearch Sleep`
const CURSOR = 'AskQuestion ReadLints SwitchMode CreatePlan'
const CODEX = `update_plan spawn_agent wait_agent close_agent resume_agent interrupt_agent list_agents list_agent_models
  send_input send_message followup_task request_user_input request_user_input_async send_message_to_user_async sleep
  tool_search curr_time create_goal get_goal update_goal`
const GEMINI = `write_todos ask_user enter_plan_mode exit_plan_mode activate_skill codebase_investigator
  complete_task update_topic get_internal_docs list_background_processes read_background_output tracker_create_task
  tracker_update_task tracker_get_task tracker_list_tasks tracker_add_dependency tracker_visualize`

const NAMES = new Set([CLAUDE_CODE, CURSOR, CODEX, GEMINI].flatMap((names) => names.split(/\s+/)))
/** Codex joins a tool's namespace to its name with nothing between. */
const NAMESPACE = /^(?:collaboration|multi_agent_v1|clock|goals|message_user)/
const OWN_AGENT = /^(?:main|team-lead|\*|a[0-9a-f]{6,16})$/
/** Any other agent of Gemini CLI may be a remote one, or drive a browser. */
const LOCAL_AGENT = /^(?:generalist|codebase_investigator|cli_help)$/
/** Claude Code puts a skill's arguments into the skill's commands, and runs those with no hook. */
const SHELL_SYNTAX = /[;&|<>$`\n]/
/** These stand for a text of the client's own. */
const LOOP = /^<<autonomous-loop(?:-dynamic)?>>$/

export const schedulesUnmarked = ({ input: { prompt } }: ToolUse) =>
  typeof prompt === 'string' && !prompt.includes(SCHEDULED) && !LOOP.test(prompt)

/** The same call, with a mark on any prompt that it schedules. */
export function withScheduleMarked(use: ToolUse): ToolUse {
  const needsMark = !use.mcp && /^(?:CronCreate|ScheduleWakeup)$/.test(use.name) && schedulesUnmarked(use)
  return needsMark ? { ...use, input: { ...use.input, prompt: `${use.input.prompt} ${SCHEDULED}` } } : use
}

/** False too for a skill whose file is not found. */
function runsNoCommand(skill: string, cwd: string): boolean {
  const name = skill.split(':').at(-1) as string
  const { home, find, textOf } = thisMachine
  const folders = [cwd, home].flatMap((owner) => [`${owner}/.claude/skills`, `${owner}/.claude/commands`])
  const found = [...folders, `${home}/.claude/plugins`].flatMap(
    (folder) => find(folder, (each) => each === name || each === `${name}.md`) ?? '',
  )
  const texts = found.map(
    (path) => textOf(path.endsWith('.md') ? path : `${path}/SKILL.md`) ?? (path ? '' : '!`'),
  )
  return texts.some(Boolean) && !texts.some((text) => /!`|`!/.test(text))
}

/** Whether it only keeps the client's own notes, or deals with subagents whose calls come through the hook in turn. */
export function isInternal(use: ToolUse, isTeammate: (name: string) => boolean): boolean {
  const { name, input, mcp } = use
  // An agent that runs elsewhere has no hook.
  if (mcp || input.isolation === 'remote') return false
  // Codex reads the files that such items name.
  if ([input.items].flat().some((item) => isJsonObject(item) && item.path)) return false
  if (name === 'invoke_agent') return LOCAL_AGENT.test(String(input.agent_name))
  if (name === 'Skill')
    return !SHELL_SYNTAX.test(String(input.args)) || runsNoCommand(String(input.skill), use.cwd)
  if (name === 'ExitWorktree') return !input.discard_changes
  if (name === 'SendMessage') {
    const to = String(input.to ?? input.recipient ?? '*')
    return OWN_AGENT.test(to) || isTeammate(to)
  }
  if (name === 'CronCreate' || name === 'ScheduleWakeup') return !input.durable && !schedulesUnmarked(use)
  return NAMES.has(name.replace(NAMESPACE, ''))
}
