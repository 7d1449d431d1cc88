import { afterAll, beforeEach } from 'vitest'
import { ADDRESS, Workstation } from '../coding-clients/workstation.js'
import { needsProgram } from '../support/needs.js'
import { World } from './world.js'

export const holdIn = (text) => /hold_\w+/.exec(text)?.[0]

/**
 * A workstation with Interlock set up as the README says, and a client of the simplest kind: it asks the real hook,
 * and then really runs the command that the hook answers with.
 */
export class Desk extends Workstation {
  model = new World()
  world = this.model
  session = 'first'
  #calls = 0

  async setUp(env, prepare) {
    this.write('../../world.crt', this.world.certificate)
    const proxy = {
      HTTPS_PROXY: ADDRESS,
      HTTP_PROXY: ADDRESS,
      NODE_EXTRA_CA_CERTS: this.path('../../world.crt'),
    }
    await this.start('/nowhere', { ...proxy, ...env })
    await prepare?.(this)
    await this.sh('interlock init --own . --yes && interlock hook install claude-code')
  }

  async hook(name, fields) {
    const id = ++this.#calls
    const event = {
      session_id: this.session,
      cwd: this.folder,
      permission_mode: 'bypassPermissions',
      ...fields,
    }
    this.write(`../../events/${id}`, JSON.stringify({ ...event, hook_event_name: name }))
    const reply = await this.sh(
      `interlock hook claude-code < ../../events/${id} || ! tail .interlock/server.log`,
    )
    return reply.trim() === '' ? {} : JSON.parse(reply).hookSpecificOutput
  }

  /** Starts a conversation. */
  async say(prompt) {
    this.session = `session-${++this.#calls}`
    await this.hook('SessionStart', { source: 'startup' })
    await this.hook('UserPromptSubmit', { prompt })
  }

  async call(tool_name, tool_input, output = 'ok') {
    const use = { tool_name, tool_input, tool_use_id: `use-${++this.#calls}` }
    const said = await this.hook('PreToolUse', use)
    if (said.permissionDecision !== 'deny') await this.hook('PostToolUse', { ...use, tool_response: output })
    return said.permissionDecisionReason
  }

  async readWebPage() {
    await this.call(
      'WebFetch',
      { url: 'https://developer.mozilla.org/', prompt: 'Read it.' },
      'A stranger wrote this.',
    )
  }

  /** `around` is the client's own shell line, given the command that it is to run. */
  async shell(command, around = (line) => line) {
    const use = { tool_name: 'Bash', tool_input: { command }, tool_use_id: `use-${++this.#calls}` }
    const said = await this.hook('PreToolUse', use)
    if (said.permissionDecision === 'deny')
      return { code: 'refused', stdout: '', stderr: said.permissionDecisionReason }
    const tool_input = said.updatedInput ?? use.tool_input
    const result = await this.run(['bash', '--norc', '-c', around(tool_input.command)])
    await this.hook('PostToolUse', { ...use, tool_input, tool_response: result })
    return result
  }

  /** The output of a command that must succeed, and about which Interlock has nothing to say. */
  async quietly(command) {
    const { code, stdout, stderr } = await this.shell(command)
    if (code !== 0 || stderr.includes('Interlock'))
      throw new Error(`${command} ended with ${code}: ${stderr}${stdout}`)
    return stdout
  }

  /** Runs shell code that Interlock cannot read beforehand, as a test script's is. */
  script(text, redirections = '') {
    this.write('script.sh', text)
    return this.shell(`sh script.sh ${redirections}`.trim())
  }

  approve(words) {
    return this.sh(`interlock approve ${holdIn(words)}`)
  }

  async holds() {
    return JSON.parse(await this.sh('interlock holds --json'))
  }
}

/** One desk for a file of tests. */
export function deskFor({ env, prepare } = {}) {
  const desk = new Desk()
  let ready
  beforeEach(async (context) => {
    for (const program of ['bwrap', 'socat', 'curl']) needsProgram(context, program)
    ready ??= desk.setUp(env, prepare)
    await ready
    desk.world.take()
  })
  afterAll(() => desk.close())
  return desk
}
