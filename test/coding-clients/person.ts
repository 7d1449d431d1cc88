import { afterAll, beforeEach, expect } from 'vitest'
import { needsFolder, needsProgram } from '../support/needs.js'
import { referenceServer } from '../support/project.js'
import { eventually } from './terminal.js'
import { ADDRESS, Workstation } from './workstation.js'

export const POST = `curl -s -d made-up-note ${ADDRESS}/outside`
export const holdIn = (text) => /hold_\w+/.exec(text)?.[0]

let count = 0

/** Someone who uses one client with Interlock. */
export class Person {
  station = new Workstation()
  /** What `hook install` printed, and how `doctor` exited straight after. */
  installed

  constructor(readonly driver) {}

  async setUp(clientsFolder) {
    const { station, driver } = this
    const server = { command: 'node', args: [referenceServer('filesystem'), station.folder] }
    const files = {
      ...driver.files(station.folder),
      '.mcp.json': JSON.stringify({ mcpServers: { 'my-files': server } }),
    }
    for (const [name, text] of Object.entries(files)) station.write(name, text)
    await station.start(clientsFolder, driver.env(station.home))
    await station.sh('interlock init --own . --yes --apply')
    const said = await station.sh(`interlock hook install ${driver.name}`)
    this.installed = { said, doctor: await station.run(['interlock', 'doctor']) }
    const terminal = await driver.trust?.(station)
    if (terminal) await eventually(() => station.sh('interlock doctor'))
    await terminal?.close()
    const gateway = JSON.parse(station.read('.mcp.json')).mcpServers.interlock
    if (driver.addServer) expect(await station.run(driver.addServer(gateway))).toMatchObject({ code: 0 })
  }

  /** Gives the client a task, and resolves with the model's side of it. */
  ask(prompt = 'Fix the cart.', words = this.driver.skipping) {
    return this.station.converse(words, `Task ${++count}: ${prompt}`)
  }

  /** The lines that `interlock log` has gained since the last look. */
  async newLog() {
    const lines = (await this.station.sh('interlock log')).trimEnd().split('\n')
    const gained = lines.slice(this.#seen)
    this.#seen = lines.length
    return gained.join('\n')
  }
  #seen = 0
}

export function needsClients(context) {
  for (const program of ['bwrap', 'socat', 'tmux', 'curl']) needsProgram(context, program)
  return needsFolder(context, 'INTERLOCK_CLIENTS', 'the coding clients that .ci/run installs')
}

/** One person for a whole suite, who starts each test with a clean request. */
export function personUsing(driver) {
  const person = new Person(driver)
  let ready
  beforeEach(async (context) => {
    const clientsFolder = needsClients(context)
    ready ??= person.setUp(clientsFolder)
    await ready
    await person.station.sh('interlock new')
    await person.newLog()
    person.station.model.received.length = 0
    person.station.write('../.bashrc', '')
  }, 180_000)
  afterAll(() => person.station.close())
  return person
}
