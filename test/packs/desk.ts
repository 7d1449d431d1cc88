import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { toolsOfPack } from '../../src/cli/setup/known-servers.js'
import { AGENT, policyText } from '../../src/cli/setup/policy-text.js'
import { parsePlace } from '../../src/contracts/places.js'
import { Stage } from '../support/stage.js'

const PERSON = { tenant: 'default', principal: 'person' }
const APPROVER = 'owner'
const DAY_MS = 86_400_000

/**
 * One person's desktop: the policy that `interlock init` writes, their rolling request, and stand-ins for the
 * packs' tools. Each upstream has its pack's name. `~` in a place is a temporary home.
 */
export class Desk {
  home = realpathSync(mkdtempSync(join(tmpdir(), 'interlock-home-')))
  /** What the stand-in browser shows. */
  page = { url: 'about:blank', title: '' }
  /** The calls that reached a tool, without Interlock's own look-ups. */
  received = []
  #current

  /** `repositories` maps each that GitHub's search finds to `public` or `private`, or to an error. */
  static async open({ packs, own = [], endorsed = [], repositories = {} }) {
    const desk = Object.assign(new Desk(), { repositories })
    onTestFinished(() => rmSync(desk.home, { recursive: true }))
    const atHome = (place) => place.replace(/^~/, desk.home)
    for (const place of own) if (place.startsWith('~')) mkdirSync(atHome(place), { recursive: true })
    const policy = policyText({
      approver: APPROVER,
      own: own.map(atHome),
      endorsed: endorsed.map(atHome),
      packs: Object.fromEntries(packs.map((pack) => [pack, { pack }])),
    })
    const names = packs.flatMap((pack) => toolsOfPack(pack).map((tool) => `${pack}.${tool}`))
    const tools = Object.fromEntries(names.map((tool) => [tool, (args) => desk.#answer(tool, args)]))
    desk.stage = await Stage.open({ policy, tools })
    await desk.startAfresh()
    return desk
  }

  /** As `interlock new` does. */
  async startAfresh(goal) {
    const scope = await this.stage.transact(({ rolling }) => {
      rolling.renew(PERSON, APPROVER, goal)
      return rolling.scopeFor(PERSON, AGENT)
    })
    this.agent = this.stage.actAs(scope)
  }

  /** Gives the monitor's answer, and `outcome`: `permit`, or the verdict and every rule that matched. */
  async ask(tool, args = {}, result = 'done') {
    this.#current = { args, result }
    const answer = await this.agent.call(tool, args)
    const rules = answer.verdict === 'hold' ? this.#rulesOf(answer.hold) : answer.rule
    return { ...answer, outcome: answer.verdict === 'permit' ? 'permit' : `${answer.verdict}: ${rules}` }
  }

  async call(tool, args, result) {
    return (await this.ask(tool, args, result)).outcome
  }

  approve(hold) {
    return this.stage.vote(hold, APPROVER)
  }

  /** Approves the hold, and shares for the day if it offers that. */
  share(hold) {
    return this.stage.transact(({ holds, shares, votes }) => {
      const isOffered = typeof shares.offeredBy(holds.get(hold)) !== 'string'
      return votes.cast(hold, APPROVER, 'approve', undefined, { shareMs: isOffered ? DAY_MS : undefined })
    })
  }

  endorse(text) {
    const place = parsePlace(text, { folder: this.home, home: this.home })
    return this.stage.transact(({ endorsements }) =>
      endorsements.endorsePlace(PERSON, place, DAY_MS, APPROVER),
    )
  }

  callsTo(tool) {
    return this.received.filter((call) => call.tool === tool).map(({ args }) => args)
  }

  #rulesOf(hold) {
    return [...new Set(this.stage.parts.holds.get(hold).matches.map(({ rule }) => rule))].join(', ')
  }

  #answer(tool, args) {
    if (args === this.#current.args) {
      this.received.push({ tool, args })
      return this.#current.result
    }
    if (tool === 'playwright.browser_tabs')
      return this.page.list ?? `### Result\n- 0: (current) [${this.page.title}](${this.page.url})`
    const name = /^repo:(\S+)/.exec(args.query)[1].toLowerCase()
    const visibility = this.repositories[name]
    if (visibility instanceof Error) throw visibility
    const items = visibility
      ? [{ full_name: name, private: visibility === 'private', default_branch: 'main' }]
      : []
    return { total_count: items.length, incomplete_results: false, items }
  }
}
