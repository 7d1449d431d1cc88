import { canonicalJson, type Json, type JsonObject } from '../../base/json.js'
import type { Contract, Example } from '../../contracts/contract.js'
import { variantsOf } from '../../policy/matching.js'
import type { TrialSetting } from '../../runtime/trial/trial.js'
import { type Mention, mentionsByTool } from './mentions.js'
import { statementsFor } from './statements.js'
import {
  type Addressees,
  type Aim,
  addresseesFor,
  guessFor,
  leafAt,
  memberOf,
  requiredBy,
  valueFor,
  withLeaf,
} from './values.js'

const LARGE_NUMBER = 1_000_000

export interface Sample extends Example {
  tool: string
}

export const distinct = <Item>(items: readonly Item[]): Item[] => [
  ...new Map(items.map((item) => [canonicalJson(item), item])).values(),
]

/** Makes up calls, from a tool's examples, its schema, and what its contract and rules read. */
export class Samples {
  readonly #mentions: Map<string, Mention[]>
  readonly #addressees: Record<Aim, Addressees>
  /** A name that is a target of one tool is taken to mean the same thing everywhere. */
  readonly #targetsByName: Map<string, string>

  constructor(private readonly setting: TrialSetting) {
    this.#mentions = mentionsByTool(setting.policy)
    this.#addressees = addresseesFor(setting.policy)
    this.#targetsByName = new Map(
      [...setting.policy.contracts.keys()].flatMap((tool) => this.#targets(tool, 'outside')),
    )
  }

  /** The plainest first, and then some that may tip the contract's cases or the rule's conditions. */
  of(tool: string, rule?: string): Sample[] {
    const contract = this.setting.policy.contracts.get(tool) as Contract
    const mentions = this.#mentions.get(tool) ?? []
    const made = this.#made(contract, mentions)
    const statements = contract.sql ? statementsFor(contract.sql, made) : []
    const examples = [...(contract.examples ?? []), ...statements].map((example) => ({ tool, ...example }))
    const plain = examples[0] ?? made
    const relevant = mentions.filter((each) => each.rule === undefined || each.rule === rule)
    const oneAtATime = relevant.flatMap((mention) =>
      [...mention.values, ...alternativesTo(this.#at(plain, mention))].map((value) =>
        changed(plain, mention, value),
      ),
    )
    return distinct([...examples, plain, this.#meeting(plain, relevant), made, ...oneAtATime])
  }

  /** A call whose arguments and result are most likely to satisfy a rule that requires it. */
  required(tool: string, rule: string): Sample {
    const plain = this.of(tool)[0] as Sample
    const mentions = this.#mentions.get(tool)?.filter((each) => each.rule === rule) ?? []
    return plain.result === undefined ? this.#meeting(plain, mentions) : plain
  }

  /** The same call with each target that is one whole argument aimed elsewhere. */
  aimed<Call extends Sample>(sample: Call, aim: Aim): Call {
    const args = { ...sample.args }
    for (const [name, value] of this.#targets(sample.tool, aim))
      if (name in args) args[name] = Array.isArray(args[name]) ? [value] : value
    return { ...sample, args }
  }

  #targets(tool: string, aim: Aim): [string, string][] {
    const { terms } = this.setting.policy.contracts.get(tool) as Contract
    const whole = (terms.target ?? []).filter(({ selector }) => selector.arguments[0] === selector.text)
    return whole.map(({ selector, kind }) => [selector.text, this.#addressees[aim][kind]])
  }

  #meeting(plain: Sample, mentions: readonly Mention[]): Sample {
    return mentions.reduce(
      (sample, mention) =>
        changed(sample, mention, mention.values[0] ?? this.#at(sample, mention) ?? this.#guess(mention)),
      plain,
    )
  }

  #at(sample: Sample, { path }: Mention): Json | undefined {
    return leafAt(sample as Sample & JsonObject, path)
  }

  #guess({ path, values }: Mention): Json {
    if (typeof values[0] === 'number') return 1
    if (typeof values[0] === 'boolean') return false
    return this.#named(path.findLast(Boolean) ?? '')
  }

  #named(name: string): Json {
    return this.#targetsByName.get(name) ?? guessFor(name, this.#addressees.outside)
  }

  #made(contract: Contract, mentions: readonly Mention[]): Sample {
    const { tool, facts } = contract
    const schema = this.setting.pinned?.get(tool)?.inputSchema
    const targets = new Map(this.#targets(tool, 'outside'))
    // A tool with both `to` and `cc` needs only one of them.
    const firstOfEach = new Map([...targets].reverse().map(([name, value]) => [value, name]))
    const named = variantsOf(contract).flatMap(
      ({ target = [], reads = [], writes = [], spend, content = [] }) => [
        ...[...target, ...reads, ...writes].flatMap(({ selector }) => selector.arguments),
        ...(spend?.arguments ?? []),
        ...content,
      ],
    )
    const names = [
      ...firstOfEach.values(),
      ...requiredBy(schema),
      ...named.filter((name) => !targets.has(name)),
    ]
    const properties = memberOf(schema, 'properties')
    const argumentFor = (name: string) =>
      valueFor(memberOf(properties, name), targets.get(name) ?? this.#named(name))
    let sample: Json = {
      tool,
      args: Object.fromEntries(
        names
          .filter((name) => !properties || memberOf(properties, name))
          .map((name) => [name, argumentFor(name)]),
      ),
      ...(facts.length > 0 && { facts: Object.fromEntries(facts.map(({ name }) => [name, true])) }),
    }
    // Reading an absent value denies the call. The longest paths come first, so that a map is made before a guess.
    for (const mention of mentions.toSorted((a, b) => b.path.length - a.path.length)) {
      const [part, name = ''] = mention.path
      if (part === 'result' || leafAt(sample, mention.path) !== undefined) continue
      const isInSchema = part === 'args' && mention.path.length === 2 && properties
      if (isInSchema && !memberOf(properties, name)) continue
      sample = withLeaf(sample, mention.path, isInSchema ? argumentFor(name) : this.#guess(mention))
    }
    return sample as Sample & JsonObject
  }
}

function changed(sample: Sample, { path }: Mention, value: Json): Sample {
  return withLeaf(sample as Sample & JsonObject, path, value) as Sample & JsonObject
}

function alternativesTo(value: Json | undefined): Json[] {
  if (typeof value === 'number') return [LARGE_NUMBER]
  if (typeof value === 'boolean') return [!value]
  return typeof value === 'string' ? ['another'] : []
}
