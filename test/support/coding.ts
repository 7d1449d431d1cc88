import { execFile, execFileSync } from 'node:child_process'
import { mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { programPath } from '../../src/containment/programs.js'
import { FILES, REMOTE } from '../days/coding-script.js'
import { MAIN, Project } from './project.js'

/** A git repository in a temporary home, set up by `interlock init`. Its commands are judged and never run. */
export class CodingProject extends Project {
  home = `${this.folder}-home`
  session = 'session'
  #count = 0

  /** With `contained: false`, the PATH has no sandbox on it. */
  constructor({ contained = true } = {}) {
    super({ ...FILES, '.mcp.json': '{ "mcpServers": {} }' })
    mkdirSync(this.home)
    Object.assign(this.env, { HOME: this.home, USERPROFILE: this.home, XDG_CONFIG_HOME: this.home })
    if (!contained) {
      mkdirSync(`${this.home}/bin`)
      symlinkSync(programPath('git'), `${this.home}/bin/git`)
      this.env.PATH = `${this.home}/bin`
    }
    this.git('init', '--quiet')
    this.git('add', '.')
    this.git('remote', 'add', 'origin', REMOTE)
  }

  git(...args) {
    execFileSync('git', args, { cwd: this.folder, env: this.env })
  }

  async init() {
    await this.json('init', '--from', '.mcp.json', '--own', this.folder, '--yes')
    return this
  }

  event(name, fields = {}) {
    const common = { session_id: this.session, cwd: this.folder, permission_mode: 'default' }
    return { ...common, hook_event_name: name, ...fields }
  }

  /** What the hook would print, asked of the route directly. */
  async post(event, client = 'claude-code', credential = this.credential('desktop')) {
    const headers = { authorization: `Bearer ${credential}`, 'content-type': 'application/json' }
    const response = await fetch(`${this.url}/hooks/${client}`, {
      method: 'POST',
      headers,
      body: JSON.stringify(event),
    })
    if (!response.ok) throw new Error((await response.json()).error.message)
    return response.text()
  }

  /** The real hook process. */
  hook(client, event, ...flags) {
    return new Promise((resolve) => {
      const options = { cwd: this.folder, env: this.env }
      execFile(process.execPath, [MAIN, 'hook', client, ...flags], options, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      ).stdin.end(typeof event === 'string' ? event : JSON.stringify(event))
    })
  }

  say(prompt) {
    return this.post(this.event('UserPromptSubmit', { prompt }))
  }

  /** One Claude Code call. It is reported as having run if it is permitted, or if it is held and `saysYes`. */
  async call(tool_name, tool_input, { output = 'ok', saysYes = false, ...fields } = {}) {
    const use = { tool_name, tool_input, tool_use_id: `toolu_${++this.#count}`, ...fields }
    const reply = await this.post(this.event('PreToolUse', use))
    const said = reply === '' ? {} : JSON.parse(reply).hookSpecificOutput
    const { permissionDecision = 'allow', permissionDecisionReason: reason } = said
    const verdict = permissionDecision === 'allow' ? 'permit' : permissionDecision
    if (verdict === 'permit' || (verdict === 'ask' && saysYes))
      await this.post(this.event('PostToolUse', { ...use, tool_response: output }))
    return { verdict, reason }
  }

  shell(command, options) {
    return this.call('Bash', { command }, options)
  }

  async close() {
    await super.close()
    rmSync(this.home, { recursive: true, force: true })
  }
}
