import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { parse } from 'yaml'
import { compilePolicy } from '../../src/policy/load.js'
import { abilitiesOf, variantsOf } from '../../src/policy/matching.js'
import { needsTestData } from '../support/needs.js'
import { needsServers, toolsOf } from './real-servers.js'

const packText = (pack) => readFileSync(new URL(`../../packs/${pack}.yaml`, import.meta.url), 'utf8')

function compile(written, tools) {
  const read = (name) => (name.startsWith('pack:') ? packText(name.slice(5)) : JSON.stringify(written))
  return compilePolicy({
    main: 'policy.yaml',
    folder: '/',
    home: '/home',
    packs: [],
    offline: true,
    read,
    tools,
  })
}

/** The arguments that a contract gives a part, in any of its cases. */
function classifiedBy(contract) {
  return variantsOf(contract)
    .flatMap(({ target = [], content = [], inert = [], steers = [] }) => [
      ...target.flatMap(({ selector }) => selector.arguments),
      ...(contract.sql ? [contract.sql.argument] : []),
      ...content,
      ...inert,
      ...steers,
    ])
    .map((name) => name.replace(/^\$\.([^.]+).*/, '$1'))
}

/** Supabase lists these only with the network, on its hosted server, or in older versions. */
const UNLISTED = { supabase: ['search_docs', 'create_edge_function_secret', 'get_logs'] }
const RECORDED = ['filesystem', 'github', 'memory', 'playwright']
/** Reads whose servers annotate nothing, and moves between pages. */
const UNANNOTATED_READS =
  /\.(slack_(get|list)_|fetch$|browser_navigate|(read|search|list)_email|(get|list)_filter|API-(post-search|query))/

describe.for([...RECORDED, 'dbhub', 'fetch', 'gmail', 'kubernetes', 'notion', 'slack', 'supabase'])(
  'the %s pack',
  (pack) => {
    let tools
    async function loaded(context) {
      tools ??= RECORDED.includes(pack)
        ? JSON.parse(readFileSync(needsTestData(context, `mcp-tools/${pack}.json`), 'utf8')).tools
        : (await Promise.all(needsServers(context)[pack].map(toolsOf))).flat()
      const definitions = new Map(tools.map((tool) => [`up.${tool.name}`, tool]))
      const compiled = compile({ packs: { up: pack } }, definitions)
      for (const tool of UNLISTED[pack] ?? []) compiled.policy.contracts.delete(`up.${tool}`)
      return { definitions, ...compiled }
    }

    it('has a contract for every tool of its server, and for no other', async (context) => {
      const { definitions, policy, problems } = await loaded(context)
      expect(problems).toEqual([])
      expect([...policy.contracts.keys()].sort()).toEqual([...definitions.keys()].sort())
    })

    it('classifies every argument of every effect and send', async (context) => {
      const { definitions, policy } = await loaded(context)
      const forgotten = [...policy.contracts.values()]
        .filter(
          (contract) => abilitiesOf(contract).does.has('effect') || abilitiesOf(contract).does.has('send'),
        )
        .flatMap((contract) =>
          Object.keys(definitions.get(contract.tool).inputSchema.properties ?? {})
            .filter((name) => !classifiedBy(contract).includes(name))
            .map((name) => `${contract.tool}: ${name}`),
        )
      expect(forgotten).toEqual([])
    })

    it('passes the checks against schemas that a pack is spared', async (context) => {
      const { definitions } = await loaded(context)
      const text = packText(pack).replace(/(?<=\b(?:tool|sources): (?:\[(?:\w+, )*)?)(?=\w)/g, 'up.')
      const { tools, ...rest } = parse(text, { merge: true, maxAliasCount: -1 })
      const named = Object.entries(tools).map(([name, contract]) => [`up.${name}`, contract])
      const { problems } = compile({ ...rest, shared: null, tools: Object.fromEntries(named) }, definitions)
      expect(problems.map(({ message }) => message)).toEqual([])
    })

    it('takes as plain reads only tools that say they are, or that are known to be', async (context) => {
      const { definitions, policy } = await loaded(context)
      const doubtful = [...policy.contracts.values()]
        .filter((contract) => !abilitiesOf(contract).does.has('effect'))
        .filter(({ tool }) => !definitions.get(tool).annotations?.readOnlyHint)
      expect(doubtful.map(({ tool }) => tool).filter((tool) => !UNANNOTATED_READS.test(tool))).toEqual([])
    })
  },
)

it('loads all packs together, and one of them twice', () => {
  const names = ['filesystem', 'github', 'memory', 'playwright', 'git', 'fetch', 'slack', 'dbhub', 'supabase']
  const packs = { ...Object.fromEntries(names.map((name) => [name, name])), again: 'playwright' }
  expect(compile({ packs }).problems).toEqual([])
})
