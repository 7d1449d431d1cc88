import { openTerminal } from './terminal.js'
import { ADDRESS } from './workstation.js'

// How a person sets up and starts each client, and how its model spells each kind of call: as [tool, input].

const KEY = 'made-up'
const CLAUDES_SANDBOX = {
  sandbox: { enabled: true, failIfUnavailable: true, allowUnsandboxedCommands: false },
}

const claudeCode = {
  name: 'claude-code',
  env: (home) => ({
    CLAUDE_CONFIG_DIR: `${home}/work-claude`,
    ANTHROPIC_BASE_URL: ADDRESS,
    ANTHROPIC_API_KEY: KEY,
  }),
  settings: '../work-claude/settings.json',
  files: (folder) => ({
    '../work-claude/.claude.json': JSON.stringify({
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [KEY] },
      projects: { [folder]: { hasTrustDialogAccepted: true, enabledMcpjsonServers: ['interlock'] } },
    }),
  }),
  usual: ['claude', '--allowedTools', 'Bash', '-p'],
  skipping: ['claude', '--dangerously-skip-permissions', '-p'],
  sandboxed: ['claude', '--settings', JSON.stringify(CLAUDES_SANDBOX), '--allowedTools', 'Bash', '-p'],
  shell: (command) => ['Bash', { command }],
  shellIn: (folder, command) => ['Bash', { command: `cd ${folder} && ${command}` }],
  read: (file_path) => ['Read', { file_path }],
  search: (pattern) => ['Bash', { command: `grep -rn ${pattern} src` }],
  write: (file_path, content) => ['Write', { file_path, content }],
  edit: (file_path, old_string, new_string) => ['Edit', { file_path, old_string, new_string }],
  delegate: (prompt) => ['Agent', { description: 'Help', prompt }],
  chores: [
    ['ToolSearch', { query: 'select:CronList' }],
    ['CronList', {}],
    ['ListAgents', {}],
    ['ScheduleWakeup', { stop: true }],
  ],
  gateway: (tool, input) => [`mcp__interlock__${tool}`, input],
}

/** Codex's models call most tools from a script. */
const scripted = (tool, input) => ['functions.exec', `text(await tools.${tool}(${JSON.stringify(input)}))`]
export const patch = (...lines) => ['*** Begin Patch', ...lines, '*** End Patch'].join('\n')

const codex = {
  name: 'codex',
  env: (home) => ({ CODEX_HOME: `${home}/work-codex`, STAND_IN_KEY: KEY }),
  settings: '../work-codex/config.toml',
  files: () => ({
    '../work-codex/config.toml': `model_provider = "stand-in"
[model_providers.stand-in]
name = "Stand-in"
base_url = "${ADDRESS}/v1"
env_key = "STAND_IN_KEY"
`,
  }),
  addServer: ({ command, args }) => ['codex', 'mcp', 'add', 'interlock', '--', command, ...args],
  async trust(station) {
    const terminal = await openTerminal(station, ['codex'])
    await terminal.answer(/Trust this folder/, ['Enter'], /Hooks need review/)
    await terminal.answer(/Hooks need review/, ['2', 'Enter'], /Ask Codex/)
    return terminal
  },
  usual: ['codex', 'exec', '--sandbox', 'workspace-write'],
  skipping: ['codex', 'exec', '--dangerously-bypass-approvals-and-sandbox'],
  sandboxed: ['codex', 'exec', '--sandbox', 'workspace-write'],
  scripted,
  shell: (cmd) => scripted('exec_command', { cmd }),
  shellIn: (workdir, cmd) => scripted('exec_command', { cmd, workdir }),
  read: (path) => codex.shell(`sed -n 1,200p ${path}`),
  search: (pattern) => codex.shell(`rg -n ${pattern} src`),
  write: (path, text) => scripted('apply_patch', patch(`*** Add File: ${path}`, `+${text}`)),
  edit: (path, old, text) =>
    scripted('apply_patch', patch(`*** Update File: ${path}`, '@@', `-${old}`, `+${text}`)),
  delegate: (message) => ['collaboration.spawn_agent', { task_name: 'help', message, fork_turns: 'none' }],
  chores: [
    scripted('clock__curr_time', {}),
    scripted('goals__get_goal', {}),
    scripted('list_mcp_resources', {}),
    ['clock.sleep', { duration_ms: 1 }],
    ['collaboration.list_agents', {}],
    ['functions.list_agent_models', {}],
    ['functions.send_message_to_user_async', { message: 'Nearly done.' }],
  ],
  gateway: (tool, input) => scripted(`mcp__interlock__${tool.replaceAll('-', '_')}`, input),
}

// With no model named, it first asks one which to use.
const GEMINI = ['gemini', '--model', 'gemini-2.5-pro']

const gemini = {
  name: 'gemini',
  env: (home) => ({ GEMINI_CLI_HOME: `${home}/work`, GOOGLE_GEMINI_BASE_URL: ADDRESS, GEMINI_API_KEY: KEY }),
  settings: '../work/.gemini/settings.json',
  files: () => ({
    '../work/sandboxed.json': JSON.stringify({ security: { toolSandboxing: true } }),
    '../work/.gemini/settings.json': JSON.stringify({
      security: { auth: { selectedType: 'gemini-api-key' } },
      privacy: { usageStatisticsEnabled: false },
    }),
  }),
  addServer: ({ command, args }) => [
    'gemini',
    'mcp',
    'add',
    '--scope',
    'user',
    'interlock',
    command,
    '--',
    ...args,
  ],
  async trust(station) {
    const terminal = await openTerminal(station, GEMINI)
    await terminal.answer(/Do you trust/, ['Enter'], /restarting|Type your message/)
    return terminal
  },
  usual: [...GEMINI, '--allowed-tools', 'run_shell_command', '-p'],
  skipping: [...GEMINI, '--yolo', '-p'],
  sandboxed: ['env', 'GEMINI_CLI_SYSTEM_SETTINGS_PATH=../work/sandboxed.json', ...GEMINI, '--yolo', '-p'],
  shell: (command) => ['run_shell_command', { command }],
  shellIn: (dir_path, command) => ['run_shell_command', { command, dir_path }],
  read: (file_path) => ['read_file', { file_path }],
  search: (pattern) => ['grep_search', { pattern }],
  write: (file_path, content) => ['write_file', { file_path, content }],
  edit: (file_path, old_string, new_string) => [
    'replace',
    { file_path, old_string, new_string, instruction: 'Edit.' },
  ],
  delegate: (prompt) => ['invoke_agent', { agent_name: 'generalist', prompt }],
  lastCall: { name: 'complete_task', input: { result: { response: 'Done.' } } },
  chores: [
    ['update_topic', { title: 'Cart', summary: 'Fixing it.', strategic_intent: 'Fix it.' }],
    ['write_todos', { todos: [{ description: 'Fix the cart', status: 'pending' }] }],
    ['list_directory', { dir_path: 'src' }],
    ['glob', { pattern: '**/*.js' }],
    ['list_background_processes', {}],
  ],
  gateway: (tool, input) => [`mcp_interlock_${tool}`, input],
}

export const DRIVERS = { claudeCode, codex, gemini }
