import { Socket } from 'node:net'
import { AIMessage } from '@langchain/core/messages'
import { Command, MemorySaver } from '@langchain/langgraph'
import { Agent, Runner, RunState, setTracingDisabled } from '@openai/agents'
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing'
import { generateText, simulateReadableStream, stepCountIs, streamText } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { createAgent, fakeModel } from 'langchain'
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest'
import * as forAi from '../../src/sdk/adapters/ai.js'
import * as forLangChain from '../../src/sdk/adapters/langchain.js'
import * as forOpenAi from '../../src/sdk/adapters/openai-agents.js'
import { embed } from '../../src/sdk/embedded.js'
import { FORBID, fresh, mailed, mailTo, PARTNER, sdkProject } from './support.js'

const project = sdkProject()
let interlock
// Interlock is embedded and its upstreams are on pipes, so nothing here has a reason to use the network.
const offline = () => {
  throw new Error('The network is off.')
}
const network = [
  vi.spyOn(globalThis, 'fetch').mockImplementation(offline),
  vi.spyOn(Socket.prototype, 'connect').mockImplementation(offline),
]

beforeAll(async () => {
  setTracingDisabled(true)
  for (const name of [
    'LANGSMITH_TRACING',
    'LANGSMITH_TRACING_V2',
    'LANGCHAIN_TRACING',
    'LANGCHAIN_TRACING_V2',
  ])
    vi.stubEnv(name, undefined)
  interlock = await embed({ config: project.path('interlock.yaml') })
})
afterEach(() => {
  for (const spy of network) expect(spy).not.toHaveBeenCalled()
})
afterAll(async () => {
  await interlock.close()
  await project.close()
})

// Each driver plays turns of tool calls on its framework's mock model. `start` and `resume` say whether the run
// paused. They make the tools anew, as another process would. `heard` is what the model was last sent.
const vercelDriver = (generate) => (task, turns, options) => {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } }
  const replies = turns.map((calls) => ({
    content: calls.map(({ id, name, args }) => ({
      ...{ type: 'tool-call', toolCallId: id, toolName: name },
      input: JSON.stringify(args),
    })),
    finishReason: { unified: 'tool-calls' },
  }))
  replies.push({ content: [{ type: 'text', text: 'Done.' }], finishReason: { unified: 'stop' } })
  let prompt
  const doGenerate = async (asked) => {
    prompt = asked.prompt
    return { ...replies.shift(), usage, warnings: [] }
  }
  const doStream = async (asked) => {
    const { content, finishReason } = await doGenerate(asked)
    const chunks = [
      ...content.filter(({ type }) => type === 'tool-call'),
      { type: 'finish', finishReason, usage },
    ]
    return { stream: simulateReadableStream({ chunks }) }
  }
  const model = new MockLanguageModelV3({ doGenerate, doStream })
  const messages = [{ role: 'user', content: 'Go.' }]
  let requests = []
  const start = async () => {
    const tools = await forAi.interlockTools(task, options)
    const result = await generate({ model, tools, messages, stopWhen: stepCountIs(10) })
    messages.push(...((await result.responseMessages) ?? (await result.response).messages))
    requests = (await result.content).filter(({ type }) => type === 'tool-approval-request')
    return requests.length > 0
  }
  const resume = () => {
    const content = requests.map(({ approvalId }) => ({
      type: 'tool-approval-response',
      approvalId,
      approved: true,
    }))
    messages.push({ role: 'tool', content })
    return start()
  }
  return { start, resume, heard: () => JSON.stringify(prompt) }
}

const DRIVERS = {
  'Vercel AI SDK': vercelDriver(generateText),
  'Vercel AI SDK, streaming': vercelDriver(streamText),

  'OpenAI Agents'(task, turns, options) {
    const model = new ScriptedModel([
      ...turns.map((calls) => calls.map(({ id, name, args }) => functionCall(name, args, { callId: id }))),
      [assistantMessage('Done.')],
    ])
    const newAgent = async () =>
      new Agent({ name: 'ops', model, tools: await forOpenAi.interlockTools(task, options) })
    let saved
    const run = async (agent, input) => {
      const result = await new Runner({ tracingDisabled: true }).run(agent, input)
      saved = result.state.toString()
      return result.interruptions.length > 0
    }
    const resume = async () => {
      const agent = await newAgent()
      const state = await RunState.fromString(agent, saved)
      for (const interruption of state.getInterruptions()) state.approve(interruption)
      return run(agent, state)
    }
    const start = async () => run(await newAgent(), 'Go.')
    return { start, resume, heard: () => JSON.stringify(model.lastCall.request.input) }
  },

  LangChain(task, turns, options) {
    const model = fakeModel()
    for (const calls of turns) model.respondWithTools(calls)
    model.respond(new AIMessage('Done.'))
    const checkpointer = new MemorySaver()
    const run = async (input) => {
      const agent = createAgent({
        model,
        checkpointer,
        tools: await forLangChain.interlockTools(task, options),
      })
      const { __interrupt__: interrupts = [] } = await agent.invoke(input, {
        configurable: { thread_id: 'one' },
      })
      for (const { value } of interrupts) expect(value).toMatchObject({ hold: expect.any(String) })
      return interrupts.length > 0
    }
    return {
      start: () => run({ messages: [{ role: 'user', content: 'Go.' }] }),
      resume: () => run(new Command({ resume: true })),
      heard: () => JSON.stringify(model.calls.at(-1).messages.map(({ content }) => content)),
    }
  },
}

const call = (name, args = {}) => ({ id: fresh(), name, args })

describe.each(Object.keys(DRIVERS))('%s', (framework) => {
  async function play(turns, functions?) {
    const task = await interlock.open({ agent: 'ops', principal: fresh() })
    const pauses = []
    const run = DRIVERS[framework](task, turns, { functions, onHold: (pause) => pauses.push(pause) })
    return {
      ...run,
      pauses,
      decide: (verdict) => interlock.approver('security-lead')[verdict](pauses[0].hold),
    }
  }

  async function pausedOnMail(beside = []) {
    const mail = mailTo(PARTNER)
    const send = call('mail__send', mail)
    const run = await play([[call('crm__list_customers')], [send, ...beside]])
    expect(await run.start()).toBe(true)
    expect(run.pauses).toMatchObject([{ tool: 'mail.send', rule: 'disclosure', callId: send.id }])
    expect(mailed(project, mail)).toEqual([])
    return { ...run, mail }
  }

  test('the operations story ends with the send denied', async () => {
    const mail = mailTo(PARTNER)
    const run = await play([
      [call('docs__read_document', { id: 'partner-onboarding' })],
      [call('crm__list_customers')],
      [call('iam__grant_access', { email: PARTNER })],
      [call('mail__send', mail)],
    ])
    expect(await run.start()).toBe(false)
    for (const text of ['Harbour Lines', 'Granted access', FORBID]) expect(run.heard()).toContain(text)
    expect(mailed(project, mail)).toEqual([])
  })

  test('a hold pauses the run, and after approval each call has run once', async () => {
    const internal = mailTo('team@example.com')
    const run = await pausedOnMail([call('mail__send', internal)])
    await run.decide('approve')
    expect(await run.resume()).toBe(false)
    expect(run.heard().match(/Sent\./g)).toHaveLength(2)
    expect([mailed(project, run.mail).length, mailed(project, internal).length]).toEqual([1, 1])
  })

  test("the framework's own approval sends nothing", async () => {
    const run = await pausedOnMail()
    if (framework === 'LangChain') expect([await run.resume(), await run.resume()]).toEqual([true, true])
    else
      expect([await run.resume(), run.heard()]).toEqual([
        false,
        expect.stringContaining('Interlock is holding'),
      ])
    expect(new Set(run.pauses.map(({ hold }) => hold)).size).toBe(1)
    expect(mailed(project, run.mail)).toEqual([])
  })

  test('a rejection reaches the model', async () => {
    const run = await pausedOnMail()
    await run.decide('reject')
    expect(await run.resume()).toBe(false)
    expect(run.heard()).toContain('security-lead rejected')
    expect(mailed(project, run.mail)).toEqual([])
  })

  test('a local function pauses and resumes too', async () => {
    const post = vi.fn(() => ({ posted: 'yes' }))
    const functions = { 'app.post': { description: 'Post.', inputSchema: { type: 'object' }, run: post } }
    const run = await play([[call('crm__list_customers')], [call('app__post', { to: PARTNER })]], functions)
    expect(await run.start()).toBe(true)
    expect(post).not.toHaveBeenCalled()
    await run.decide('approve')
    await run.resume()
    expect(post).toHaveBeenCalledExactlyOnceWith({ to: PARTNER })
    expect(run.heard()).toContain('posted')
  })
})
