import type { ZodType } from 'zod'
import { isJsonObject, type JsonObject } from '../base/json.js'
import { suggest } from '../base/suggest.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { EDGE_PACK, EDGE_UPSTREAM } from './edge.js'
import { packFormat, policyFormat, type WrittenPolicy } from './format/policy.js'
import { type Problem, problemIn } from './problem.js'
import { Site } from './site.js'
import { readYamlFile, type YamlFile } from './yaml-file.js'

export interface PolicyInput {
  /** The name of the policy file. */
  main: string
  /** The folder that relative places start from. */
  folder: string
  /** The folder that `~` stands for. */
  home: string
  /** Gets `main`, `pack:NAME`, or the path of a pack or Datalog file as the policy writes it. */
  read(name: string): string | undefined
  /** The names of the packs that are available. */
  packs: readonly string[]
  /** By `upstream.tool`. Only these tools' arguments are checked. */
  tools?: ReadonlyMap<string, ToolDefinition>
  upstreams?: readonly string[]
  /** The evidence providers that the deployment declares. */
  providers?: readonly string[]
  /** No hold will be decided, so none needs an approver. */
  offline?: boolean
  /** Whether to apply the pack for a sandbox's edge, if `read` has it, although no upstream has the pack `coding`. */
  withEdge?: boolean
}

export interface Document {
  /** Without the entries that do not fit the format. */
  written: WrittenPolicy
  /** All that the file says. */
  data: JsonObject
  site: Site
  /** `used` is the labels and values of a pack that another document names under `uses`. */
  kind: 'policy' | 'pack' | 'used' | 'builtin'
  /** The upstream that a pack is applied to. */
  upstream?: string
}

const BUILT_IN = 'pack:builtin'

/** Reads the files of one policy, and gathers their problems. */
export class Reader {
  readonly problems: Problem[] = []
  readonly files = new Map<string, string>()
  /** Whether a part was left out, so that an absence proves nothing. */
  isPartial = false

  constructor(readonly input: PolicyInput) {}

  read(name: string): string | undefined {
    const text = this.files.get(name) ?? this.input.read(name)
    if (text === undefined) this.isPartial = true
    else this.files.set(name, text)
    return text
  }

  /** The policy, its packs, what they use and the built-in rules, in that order; none when there is nothing to go on. */
  documents(): Document[] {
    const [main, builtin] = [this.#needed(this.input.main, 'policy'), this.#needed(BUILT_IN, 'builtin')]
    if (!main || !builtin) return []
    const packs = Object.entries(main.written.packs ?? {}).flatMap(
      ([upstream, pack]) => this.#pack(upstream, pack, main.site.at('packs', upstream)) ?? [],
    )
    packs.push(...this.#edge(main))
    return [main, ...packs, ...this.#usedBy([main, ...packs]), builtin]
  }

  /** A policy that was recorded without this pack is compiled without it. */
  #edge({ written }: Document): Document[] {
    const isNeeded = this.input.withEdge || Object.values(written.packs ?? {}).includes('coding')
    const pack = isNeeded && this.input.read(EDGE_PACK) ? this.#needed(EDGE_PACK, 'pack') : undefined
    return pack ? [{ ...pack, upstream: EDGE_UPSTREAM }] : []
  }

  #usedBy(users: Document[]): Document[] {
    const used = new Map<string, Document | undefined>()
    // The list grows while it is walked, so that a used pack may use others. Each is read once.
    for (const { written, site } of users) {
      for (const [index, pack] of written.uses?.entries() ?? []) {
        if (used.has(pack)) continue
        const whole = this.#named(pack, site.at('uses', index))
        used.set(pack, whole && labelsAndValuesOf(whole))
        if (whole) users.push(whole)
      }
    }
    return [...used.values()].flatMap((document) => document ?? [])
  }

  #needed(name: string, kind: Document['kind']): Document | undefined {
    const text = this.read(name)
    if (text !== undefined) return this.#parse(name, text, kind)
    this.problems.push(problemIn(name, '', 0, 'The file cannot be read'))
    return undefined
  }

  #pack(upstream: string, pack: string, site: Site): Document | undefined {
    if (upstream.includes('.')) site.error("An upstream's name cannot hold a dot", undefined, { key: true })
    else if (this.input.upstreams)
      site.expect('upstream', upstream, new Set(this.input.upstreams), { key: true })
    const document = this.#named(pack, site)
    return document && { ...document, upstream }
  }

  #named(pack: string, site: Site): Document | undefined {
    const isPath = !/^[\w-]+$/.test(pack)
    const name = isPath ? pack : `pack:${pack}`
    const text = name === BUILT_IN || name === EDGE_PACK ? undefined : this.read(name)
    if (text !== undefined) return this.#parse(name, text, 'pack')
    const choices = this.input.packs.filter((each) => each !== 'builtin')
    if (isPath)
      site.error(`The pack file "${pack}" cannot be read`, "A path starts from the policy's folder.")
    else site.error(`Unknown pack "${pack}"`, suggest(pack, choices))
    return undefined
  }

  #parse(name: string, text: string, kind: Document['kind']): Document | undefined {
    const format: ZodType<WrittenPolicy> = kind === 'pack' ? packFormat : policyFormat
    const yaml = readYamlFile(name, text, format)
    for (const problem of yaml.problems) this.problems.push(problem)
    if (!yaml.value) this.isPartial = true
    if (!isJsonObject(yaml.data)) return undefined
    const written = yaml.value ?? salvage(yaml, format)
    return (
      written && { written, data: yaml.data, site: new Site({ name, yaml, problems: this.problems }), kind }
    )
  }
}

function labelsAndValuesOf({ written: { labels, values }, data, site }: Document): Document {
  const kept = { labels: data.labels ?? null, values: data.values ?? null }
  return { written: { labels, values }, data: kept, site, kind: 'used' }
}

/** The document without its unknown keys and faulty entries, so that the rest can be checked in the same run. */
function salvage<T>({ data, departures }: YamlFile<T>, format: ZodType<T>): T | undefined {
  const rest = structuredClone(data)
  for (const { path, isUnknown } of departures) {
    const faulty = isUnknown
      ? path
      : path.slice(0, typeof path[1] === 'string' && path[0] !== 'replay' ? 2 : 1)
    let parent = rest as Record<PropertyKey, unknown> | undefined
    for (const part of faulty.slice(0, -1)) parent = parent?.[part] as typeof parent
    delete parent?.[faulty.at(-1) as PropertyKey]
  }
  return format.safeParse(rest).data
}

type Section =
  'databases' | 'tools' | 'labels' | 'values' | 'rules' | 'templates' | 'agents' | 'approvers' | 'builtins'

export interface Entry<Written> {
  name: string
  written: Written
  site: Site
  document: Document
}

export function entriesOf<S extends Section>(document: Document, section: S) {
  return Object.entries(document.written[section] ?? {}).map(([name, written]) => {
    return { name, written, site: document.site.at(section, name), document }
  }) as Entry<NonNullable<WrittenPolicy[S]>[string]>[]
}

/** The names in a section, those of faulty entries included. */
export function namesIn({ data }: Document, section: Section | 'packs'): string[] {
  return isJsonObject(data[section]) ? Object.keys(data[section]) : []
}

/** The full name of a tool that a document names. */
export function qualify({ upstream }: Document, tool: string): string {
  return upstream === undefined ? tool : `${upstream}.${tool}`
}
