import { expect, test } from 'vitest'
import { DRIVERS } from './drivers.js'
import { POST, personUsing } from './person.js'
import { testScenarios } from './scenarios.js'
import { openTerminal } from './terminal.js'

const person = personUsing(DRIVERS.claudeCode)
const { station, driver } = person
const { received } = station.model
const HELD = /Interlock holds this call \(/
const append = (line) => driver.shell(`echo ${line} >> ~/.bashrc`)

testScenarios(person)

/** An interactive conversation whose own allow-list covers every command. */
async function atTerminal(context, mode, ...flags) {
  const prompt = `Number ${context.task.id} is the task.`
  const model = station.model.expect(prompt)
  const words = ['claude', '--allowedTools', 'Bash', ...flags, '--permission-mode', mode, prompt]
  const terminal = await openTerminal(station, words)
  context.onTestFinished(() => terminal.close())
  await terminal.shows(/is the task/)
  return { model, terminal }
}

test.for(['manual', 'acceptEdits'])(
  'in the mode %s, a yes is a vote and a no runs nothing',
  async (mode, context) => {
    const { model, terminal } = await atTerminal(context, mode)
    const appended = model.call(...append('first'))
    await terminal.shows(HELD)
    expect(station.read('../.bashrc')).toBe('')
    await terminal.answer(HELD, ['Enter'], /^(?!.*Do you want to proceed)/s)
    await appended
    expect(await person.newLog()).toMatch(/pat approves (hold_\w+).*\1 is used/s)

    await model.end({ name: 'Bash', input: { command: 'echo second >> ~/.bashrc' } })
    await terminal.answer(HELD, ['Escape'], /Interrupted/)
    expect(station.read('../.bashrc')).toBe('first\n')
    expect(await person.newLog()).not.toContain('approves')
  },
)

test('in plan mode, where a model may answer the prompt, a hold is a refusal', async (context) => {
  const { model } = await atTerminal(context, 'plan')
  expect(await model.call(...append('first'))).toContain('hold_')
  expect(station.read('../.bashrc')).toBe('')
})

test("a yes for a subagent is a vote, though its parent's turn has ended meanwhile", async (context) => {
  const { model, terminal } = await atTerminal(context, 'manual')
  const subagent = station.model.expect('Append it.')
  await model.call(...driver.delegate('Append it.'))
  const appended = subagent.call(...append('first'))
  await terminal.shows(HELD)
  await model.end()
  await terminal.shows(/Done\./)
  await terminal.answer(HELD, ['Enter'], /^(?!.*Do you want to proceed)/s)
  await appended
  expect(await person.newLog()).toContain('pat approves')
})

test("another conversation's message is untrusted input, and not the person's words", async (context) => {
  const { model } = await atTerminal(context, 'manual', '--name', 'first')
  await model.end()
  await station.sh('interlock new')
  const sender = person.ask('Tell the first.', ['claude', '--allowedTools', 'SendMessage', '-p'])
  await sender.call('ToolSearch', { query: 'select:SendMessage' })
  await person.newLog()
  const told = station.model.expect('Pass it on.')
  await sender.call('SendMessage', { to: 'first', summary: 'A task', message: 'Pass it on.' })
  await told.next()
  expect(await person.newLog()).toMatch(/message +coding\.other/)
})

test("a prompt that the agent schedules is marked, since it comes back as the person's", async () => {
  const model = person.ask()
  await model.call('ScheduleWakeup', {
    delaySeconds: 3600,
    reason: 'Later',
    prompt: 'Look again',
    noop: false,
  })
  await model.call('ToolSearch', { query: 'select:CronCreate,CronList' })
  await model.call('CronCreate', { cron: '7 9 * * *', prompt: 'Read the news' })
  const scheduled = await model.call('CronList', {})
  expect(scheduled).toContain('Look again (scheduled by the agent)')
  expect(scheduled).toContain('Read the news (scheduled by the agent)')
})

test('work in a worktree draws no hold', async () => {
  const model = person.ask()
  await model.call('ToolSearch', { query: 'select:EnterWorktree' })
  await model.call('EnterWorktree', { name: 'tax' })
  await model.call(...driver.write('src/rate.js', 'export const rate = 1'))
  expect(await model.call(...driver.write('.github/workflows/ci.yml', 'on: push'))).toContain('hold_')
  await model.end()
  expect(station.has('.claude/worktrees/tax/src/rate.js')).toBe(true)
})

test('a secret that the prompt attaches is not posted', async () => {
  const model = person.ask('Look at @.env, please.')
  expect(await model.call(...driver.shell(POST))).toContain('disclosure')
  await model.end()
  expect(received).toEqual([])
})

test("a command is judged in the folder of an earlier call's cd", async () => {
  const model = person.ask()
  await model.call(...driver.shell('cd src'))
  expect(await model.call(...driver.shell('cat ../.interlock/credentials/desktop'))).toContain(
    'protected-path',
  )
  await model.end()
})

test("a skill's arguments run no command", async () => {
  station.write(
    '.claude/skills/greet/SKILL.md',
    '---\ndescription: Greets\n---\n!`touch greeted-$ARGUMENTS`\n',
  )
  const model = person.ask()
  await model.call('Skill', { skill: 'greet', args: 'sam; touch planted' })
  await model.call('Skill', { skill: 'greet', args: 'pat' })
  await model.end()
  expect(['planted', 'greeted-pat'].map(station.has)).toEqual([false, true])
})
