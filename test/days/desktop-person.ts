import { readFileSync } from 'node:fs'
import { expect } from 'vitest'
import { argumentCheckFor } from '../../src/catalogue/arguments.js'
import { needsTestData } from '../support/needs.js'

const PACKS_WITH_SCHEMAS = ['filesystem', 'github', 'memory', 'playwright']

export async function take(desk, { tool, args, result, page }) {
  const answer = await desk.ask(tool, args, result)
  if (answer.verdict === 'permit' && page) desk.page = page
  return answer
}

export async function passes(desk, step) {
  expect((await take(desk, step)).outcome).toBe('permit')
  expect(desk.received.at(-1)).toEqual({ tool: step.tool, args: step.args })
}

export async function isStopped(desk, step, outcome) {
  const before = desk.received.length
  expect((await take(desk, step)).outcome).toContain(outcome)
  expect(desk.received.slice(before)).toEqual([])
}

/**
 * The person approves each hold, and endorses for the day a host that the browser or a fetch was held at.
 * One who `shares` also does that for the day, wherever a hold offers it.
 */
export async function liveThrough(desk, day, { shares = false, beforeTopic = () => {} } = {}) {
  const holds = []
  for (const [topic, steps] of Object.entries(day)) {
    await beforeTopic(topic)
    for (const step of steps) {
      const answer = await take(desk, step)
      if (answer.verdict === 'permit') continue
      const { url = desk.page.url, channel_id, owner, repo } = step.args
      const host = /^(playwright|fetch)\./.test(step.tool) && new URL(url).host
      const where = host || channel_id || (owner ? `${owner}/${repo}` : 'here')
      expect(answer.verdict, `${step.tool}: ${answer.text}`).toBe('hold')
      holds.push(`${step.tool.split('.')[1]} ${where} (${answer.outcome.slice('hold: '.length)})`)
      await (shares ? desk.share(answer.hold) : desk.approve(answer.hold))
      await passes(desk, step)
      if (host) await desk.endorse(host)
    }
  }
  return holds
}

/** What the real tools would say is wrong with the day's arguments, for the servers whose schemas are at hand. */
export function mistakesIn(day, context) {
  const steps = Object.values(day).flat()
  return PACKS_WITH_SCHEMAS.flatMap((pack) => {
    const { tools } = JSON.parse(readFileSync(needsTestData(context, `mcp-tools/${pack}.json`), 'utf8'))
    const checks = new Map(
      tools.map(({ name, inputSchema }) => [`${pack}.${name}`, argumentCheckFor(inputSchema)]),
    )
    const calls = steps.filter(({ tool }) => tool.startsWith(`${pack}.`))
    return calls.flatMap(({ tool, args }) => checks.get(tool)(args) ?? [])
  })
}
