import { isJsonObject } from '../base/json.js'
import { suggest } from '../base/suggest.js'
import type { Contract, Fact, Invocation, Selector, Terms } from '../contracts/contract.js'
import { stepsOfNested } from '../contracts/nested-arguments.js'
import { pathLabel } from '../contracts/rows.js'
import { namingArguments } from '../contracts/secrets.js'
import type { Database } from '../contracts/sql/database.js'
import { checkFieldPath } from '../history/values/fields.js'
import { FIELD_KINDS } from '../history/values/recorded.js'
import type { Variables } from './cel/compiler.js'
import { compileCondition, compileFormula, type Scope } from './cel/formulas.js'
import { compileDatabases, compileSql } from './databases.js'
import { type Document, type Entry, type PolicyInput, qualify } from './documents.js'
import type { WrittenContract, WrittenInvocation, WrittenTerms } from './format/contract.js'
import { Inspector } from './inspect.js'
import { checkOnlyReads } from './look-ups.js'
import { argumentSelector, formulaSelector, isArgumentName, nestedSelector } from './selectors.js'
import type { Site } from './site.js'
import { merged, upstreamOf, type Vocabulary } from './vocabulary.js'

const CALL = { call: 'Proposed' }
const CALL_AND_FACTS = { ...CALL, facts: 'map<string, dyn>' }
const CALL_AND_RESULT = { ...CALL, result: 'dyn' }
const CALL_AND_KEY = { ...CALL, key: 'string' }
const DEFAULT_FACT_CACHE_MS = 600_000
const ARGUMENT_LISTS = ['content', 'inert', 'steers', 'original'] as const

export function compileContracts(
  documents: readonly Document[],
  vocabulary: Vocabulary,
  input: PolicyInput,
): Map<string, Contract> {
  const entries = merged(documents, 'tools')
  const databases = compileDatabases(documents, vocabulary)
  const contracts = new Map(
    entries.map((entry) => [entry.name, new ContractCompiler(entry, vocabulary).compile(databases)]),
  )
  for (const { name, site, document } of entries) {
    if (document.kind === 'policy') checkToolExists(name, site, vocabulary, input.upstreams)
    const { facts = [], reconcile } = contracts.get(name) ?? {}
    for (const fact of facts) {
      if (!fact.fromProvider) checkOnlyReads(fact, contracts, site.at('facts', fact.name, 'tool'))
      else if (input.providers)
        site.at('facts', fact.name, 'provider').expect('provider', fact.tool, new Set(input.providers))
    }
    if (reconcile) checkOnlyReads(reconcile, contracts, site.at('reconcile', 'tool'))
  }
  return contracts
}

function checkToolExists(
  tool: string,
  site: Site,
  vocabulary: Vocabulary,
  upstreams?: readonly string[],
): void {
  const upstream = upstreamOf(tool)
  const key = { key: true }
  if (upstream === '' || tool === `${upstream}.` || tool.includes('*')) {
    site.error(`"${tool}" does not name one tool of one upstream`, 'Write it as upstream.tool.', key)
  } else if (
    upstreams &&
    site.expect('upstream', upstream, new Set(upstreams), key) &&
    vocabulary.isAbsent(tool)
  ) {
    const listed = [...vocabulary.definitions.keys()].filter((each) => upstreamOf(each) === upstream)
    site.error(
      `The upstream "${upstream}" has no tool "${tool.slice(upstream.length + 1)}"`,
      suggest(tool, listed),
      key,
    )
  }
}

class ContractCompiler {
  readonly #inspector: Inspector

  constructor(
    private readonly entry: Entry<WrittenContract>,
    private readonly vocabulary: Vocabulary,
  ) {
    this.#inspector = new Inspector(vocabulary, entry.document)
  }

  compile(databases: ReadonlyMap<string, Database>): Contract {
    const { name: tool, written, site } = this.entry
    const { idempotency, reconcile } = written
    if (idempotency) this.#expectArgument(tool, idempotency.argument, site.at('idempotency', 'argument'))
    this.#checkExamples()
    this.#checkSql()
    const contract: Contract = {
      tool,
      secret: written.secret,
      ...(written.sql && { sql: compileSql(this.entry, databases) }),
      terms: { ...this.#terms(written, site), does: written.does },
      cases: written.cases.map((each, index) => ({
        when: compileCondition(each.when, site.at('cases', index, 'when'), this.#scope(CALL_AND_FACTS)),
        terms: this.#terms(each, site.at('cases', index)),
      })),
      facts: Object.keys(written.facts).map((name) => this.#fact(name, site.at('facts', name))),
      ...(written.examples && { examples: written.examples }),
      ...(written.undo && { undo: this.#invocation(written.undo, site.at('undo'), CALL_AND_RESULT) }),
      ...(idempotency && { idempotency }),
      ...(reconcile && {
        reconcile: {
          ...this.#invocation(reconcile, site.at('reconcile'), CALL_AND_KEY),
          happened: compileCondition(
            reconcile.happened,
            site.at('reconcile', 'happened'),
            this.#scope({ ...CALL_AND_KEY, ...CALL_AND_RESULT }),
          ),
          settlesMs: reconcile.settles,
        },
      }),
    }
    for (const [index, name] of (written.secret ?? []).entries()) {
      this.#expectArgument(tool, name, site.at('secret', index))
      if (namingArguments(contract).includes(name))
        site.at('secret', index).error(`"${name}" names a target or a resource, so it cannot be secret`)
    }
    return contract
  }

  #checkSql(): void {
    const { name: tool, written, site, document } = this.entry
    const { argument, parameters, labels } = written.sql ?? {}
    site.at('sql', 'labels').expectAll('label', labels, this.vocabulary.labels)
    for (const name of [argument, parameters]) if (name) this.#expectArgument(tool, name, site.at('sql'))
    const { properties } = this.vocabulary.definitions.get(tool)?.inputSchema ?? {}
    const trusts = (written.returns?.trusted ?? 'none') !== 'none'
    if (!argument && trusts && document.kind === 'policy' && isJsonObject(properties) && properties.sql)
      site
        .at('returns', 'trusted')
        .warn(
          `A statement can make ${tool} return any value in a trusted field`,
          'Add "sql: sql", so that only stored columns vouch.',
        )
  }

  #checkExamples(): void {
    const { name: tool, written, site } = this.entry
    for (const [index, { args, facts = {} }] of written.examples?.entries() ?? []) {
      const example = site.at('examples', index)
      for (const name of Object.keys(args)) this.#expectArgument(tool, name, example.at('args', name), true)
      for (const name of Object.keys(facts))
        example.at('facts', name).expect('fact', name, new Set(Object.keys(written.facts)), { key: true })
    }
  }

  #fact(name: string, site: Site): Fact {
    const { tool, provider, when, args, value, otherwise, cache } = this.entry.written.facts[
      name
    ] as WrittenContract['facts'][string]
    if ((tool === undefined) === (provider === undefined))
      site.error('A fact needs either "tool" or "provider"')
    const lookUp =
      tool === undefined
        ? { tool: provider ?? '', args: this.#arguments(args, site, CALL) }
        : this.#invocation({ tool, args }, site, CALL)
    return {
      name,
      ...lookUp,
      fromProvider: tool === undefined,
      ...(when && { when: compileCondition(when, site.at('when'), this.#scope(CALL)) }),
      value: compileFormula(value, site.at('value'), this.#scope(CALL_AND_RESULT)),
      otherwise,
      cacheMs: cache ?? (tool === undefined ? 0 : DEFAULT_FACT_CACHE_MS),
    }
  }

  #terms(written: WrittenTerms, site: Site): Terms {
    const scope = this.#scope(CALL_AND_FACTS)
    site.at('does').expectAll('verb', written.does, this.vocabulary.verbs)
    for (const list of ARGUMENT_LISTS) {
      for (const [index, name] of written[list]?.entries() ?? [])
        this.#expectArgument(
          this.entry.name,
          (list !== 'original' && stepsOfNested(name)?.[0]) || name,
          site.at(list, index),
        )
    }
    site.at('about').expectAll('thing', written.about, this.vocabulary.things)
    const resources = (key: 'reads' | 'writes') =>
      written[key] &&
      Object.entries(written[key]).map(([text, space]) => ({
        selector: this.#selector(text, site.at(key, text)),
        space,
      }))
    const { does, external, sends, content, inert, steers, original, mandate, repeatable } = written
    const terms: Terms = {
      ...{ does, external, sends, content, inert, steers, original, mandate, repeatable },
      asked: written.asked,
      about: written.about,
      spend: written.spend === undefined ? undefined : this.#selector(written.spend, site.at('spend')),
      reversibility: written.reversibility?.map(({ when, is }, index) =>
        when === undefined
          ? { is }
          : { when: compileCondition(when, site.at('reversibility', index, 'when'), scope), is },
      ),
      target:
        written.target &&
        Object.entries(written.target).map(([text, kind]) => ({
          selector: this.#selector(text, site.at('target', text)),
          kind,
        })),
      follows: written.follows,
      verbatim: written.verbatim,
      leave:
        written.leave &&
        Object.entries(written.leave).map(([text, period]) => ({
          selector: this.#selector(text, site.at('leave', text)),
          forMs: period === 'request' ? undefined : period,
        })),
      reads: resources('reads'),
      writes: resources('writes'),
      sources: written.sources?.map((tool, index) => this.#tool(tool, site.at('sources', index))),
      ...this.#returns(written.returns ?? {}, site.at('returns')),
    }
    // A term that is not stated must not hide the one that it would be spread over.
    return Object.fromEntries(Object.entries(terms).filter(([, term]) => term !== undefined))
  }

  #returns({ trusted, mentions, labels }: NonNullable<WrittenTerms['returns']>, site: Site): Terms {
    for (const [key, paths] of Object.entries({ trusted, mentions })) {
      for (const [index, path] of Array.isArray(paths) ? paths.entries() : []) {
        const fault = !(key === 'trusted' && FIELD_KINDS.includes(path)) && checkFieldPath(path)
        if (fault)
          site
            .at(key, index)
            .error(fault, key === 'trusted' ? 'Write all, none, or JSONPaths such as "$.id".' : undefined)
      }
    }
    return {
      trusted: trusted === 'none' ? [] : trusted,
      mentions,
      labels: labels?.map(({ name, audience }, index) => {
        const label = site.at('labels', index)
        label.at('name').expect('label', name, this.vocabulary.labels)
        if (audience === undefined) return { name }
        if (audience.startsWith('$')) {
          const { list = '$', path } = pathLabel(name, audience)
          const fault = this.entry.written.sql
            ? 'A statement can return any address. Give the table an "audience" under "databases".'
            : (checkFieldPath(list) ?? checkFieldPath(path))
          if (fault) label.at('audience').error(fault)
          return { name, owners: audience }
        }
        return { name, audience: compileFormula(audience, label.at('audience'), this.#scope(CALL_AND_FACTS)) }
      }),
    }
  }

  #selector(text: string, site: Site): Selector {
    const steps = stepsOfNested(text)
    if (steps) {
      this.#expectArgument(this.entry.name, steps[0] as string, site, true)
      return nestedSelector(text, steps)
    }
    if (!isArgumentName(text))
      return formulaSelector(compileFormula(text, site, this.#scope(CALL_AND_FACTS), true))
    this.#expectArgument(this.entry.name, text, site, true)
    return argumentSelector(text)
  }

  #invocation(written: WrittenInvocation, site: Site, variables: Variables): Invocation {
    const tool = this.#tool(written.tool, site.at('tool'))
    for (const name of Object.keys(written.args))
      this.#expectArgument(tool, name, site.at('args', name), true)
    return { tool, args: this.#arguments(written.args, site, variables) }
  }

  #arguments(written: WrittenInvocation['args'], site: Site, variables: Variables): Invocation['args'] {
    const compile = (name: string, text: string) =>
      compileFormula(text, site.at('args', name), this.#scope(variables))
    return Object.fromEntries(Object.entries(written).map(([name, text]) => [name, compile(name, text)]))
  }

  #tool(written: string, site: Site): string {
    const tool = qualify(this.entry.document, written)
    this.vocabulary.expectTool(site, tool)
    return tool
  }

  #expectArgument(tool: string, name: string, site: Site, key = false): void {
    this.#inspector.argument([tool], { path: [{ name, offset: 0 }] }, (_, message, help) =>
      site.error(message, help, { key }),
    )
  }

  #scope(variables: Variables): Scope {
    const subject = { tools: [this.entry.name], facts: () => new Set(Object.keys(this.entry.written.facts)) }
    return {
      compiler: this.vocabulary.compiler,
      variables,
      inspect: (reference, report) => {
        if (reference.variable === 'call') this.#inspector.call(reference, subject, report)
        if (reference.variable === 'facts') this.#inspector.fact(reference.path[0], subject, report)
      },
    }
  }
}
