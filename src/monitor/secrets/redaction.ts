import type { Hold } from '../../authority/hold.js'
import { isJsonObject, type Json, type JsonObject, scalarsIn, writeJson } from '../../base/json.js'
import type { Contract } from '../../contracts/contract.js'
import { keysAbove, upstreamOf } from '../../contracts/resources.js'
import { DIGEST, SecretArguments } from '../../contracts/secrets.js'
import type { Redaction } from '../../decision/situate.js'
import type { CallEvidence, CallRecord } from '../../history/events.js'
import type { Ask } from '../ask.js'
import type { Parts } from '../parts.js'
import type { Mask } from './mask.js'

const BY_NAME_ALONE = new SecretArguments()
/** A tool's schema changes only with a reload, which compiles its contract again. */
const byContract = new WeakMap<Contract, SecretArguments>()

function secretArgumentsOf({ ledger, catalogue }: Parts, tool: string): SecretArguments {
  const contract = ledger.policy.contracts.get(tool)
  if (!contract) return BY_NAME_ALONE
  let known = byContract.get(contract)
  if (!known) {
    known = new SecretArguments(contract, catalogue.definitions.get(tool)?.inputSchema)
    byContract.set(contract, known)
  }
  return known
}

const isWorthHiding = (value: Json) => value !== null && value !== '' && typeof value !== 'boolean'

/** The values of the secret members of one argument, itself included. */
function valuesIn(
  name: string,
  value: Json,
  secret: SecretArguments,
  isTopLevel = false,
): string[] | undefined {
  if (secret.isSecret(name, isTopLevel)) return scalarsIn(value).filter(isWorthHiding).map(String)
  if (!Array.isArray(value) && !isJsonObject(value)) return undefined
  return Object.entries(value).flatMap(([key, each]) => valuesIn(key, each, secret) ?? [])
}

/** How a call is written down; undefined when it holds no secret, as most do not. */
export function redactionOf(
  parts: Parts,
  request: string,
  { tool, args }: Pick<Ask, 'tool' | 'args'>,
  facts?: JsonObject,
): Redaction | undefined {
  const secret = secretArgumentsOf(parts, tool)
  const names: string[] = []
  let values: string[] = []
  for (const name in args) {
    const found = valuesIn(name, args[name] as Json, secret, true)
    if (!found?.length) continue
    names.push(name)
    values = values.length < 1024 ? values.concat(found) : values
  }
  const { secrets } = parts
  const mask = names.length > 0 ? secrets.learn(request, values) : secrets.maskFor(request)
  if (names.length === 0 && mask.json(args) === args && mask.json(facts) === facts) return undefined

  const hidden = (value: Json, isSecret: boolean, isTopLevel = false): Json => {
    if (Array.isArray(value)) return value.map((item) => hidden(item, isSecret))
    if (!isJsonObject(value))
      return isSecret && isWorthHiding(value) ? mask.digestOf(String(value)) : mask.json(value)
    const members = Object.entries(value).map(([key, each]) => [
      mask.key(key),
      hidden(each, isSecret || secret.isSecret(key, isTopLevel)),
    ])
    return Object.fromEntries(members)
  }
  const keptArgs = hidden(args, false, true) as JsonObject
  return {
    text: (text) => mask.text(text),
    record: (record) => redactedRecord(record, mask, names),
    evidence: (evidence) => ({
      ...evidence,
      args: keptArgs,
      secret: names,
      facts: mask.json(evidence.facts),
      paths: mask.json(evidence.paths as JsonObject | undefined) as CallEvidence['paths'],
      key: mask.json(evidence.key),
    }),
  }
}

function redactedRecord(record: CallRecord, mask: Mask, secretArguments: readonly string[]): CallRecord {
  // A digest would meet no other call's key, so the key gives way to one that contains it.
  const widened = (key: string) =>
    [...keysAbove(key), key].findLast((each) => key.startsWith('@') || !mask.isInName(each)) ??
    `@${upstreamOf(record.tool)}`
  const named = {
    targets: record.targets.map((target) =>
      target.kind === 'url' || mask.isInName(target.value)
        ? { ...target, value: mask.text(target.value) }
        : target,
    ),
    reads: [...new Set(record.reads.map(widened))],
    writes: [...new Set(record.writes.map(widened))],
  }
  const aims = new Set(record.targets.map(({ value }) => value))
  const steering = record.steering.map(({ argument, value, origin }) => ({
    argument: mask.key(argument),
    value: secretArguments.includes(argument) && !aims.has(value) ? mask.digestOf(value) : mask.text(value),
    origin,
  }))
  const { targets, reads, writes } = record
  const isRedacted = writeJson(named) !== writeJson({ targets, reads, writes })
  // A statement can spell a secret as the name of a table or a function.
  const sql = record.sql && (mask.json(record.sql as unknown as JsonObject) as unknown as CallRecord['sql'])
  return { ...record, ...named, sql, steering, veiled: isRedacted || undefined }
}

/** All that is hidden in the request, this call's secrets included. */
export function maskAround(parts: Parts, request: string, ask: Pick<Ask, 'tool' | 'args'>): Mask {
  redactionOf(parts, request, ask)
  return parts.secrets.maskFor(request)
}

/** After a restart, only its digests tell which parts of a repeated call were secret when it was held. */
export function relearnSecrets(parts: Parts, { id, request, receipt }: Hold, args: JsonObject): void {
  const { secrets } = parts
  if (secrets.held.has(id)) return
  const kept = parts.ledger.history.evidence.callEvidence(receipt)
  if (kept?.secret) secrets.learn(request, hiddenStretches(args, kept.args))
}

function hiddenStretches(clear: Json | undefined, kept: Json | undefined): string[] {
  if (Array.isArray(kept) || isJsonObject(kept))
    return Object.entries(kept).flatMap(([key, each]) =>
      hiddenStretches((clear as JsonObject | undefined)?.[key], each),
    )
  if (typeof kept !== 'string' || clear === undefined || kept === clear) return []
  const [before = '', ...rest] = kept.split(DIGEST)
  const text = String(clear)
  return [text.slice(before.length, text.length - (rest.at(-1)?.length ?? 0))]
}
