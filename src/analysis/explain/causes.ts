import { writeJson } from '../../base/json.js'
import { textsIn } from '../../contracts/action.js'
import { isNamedKey } from '../../contracts/resources.js'
import type { CallRecord, SteeringRecord } from '../../history/events.js'
import type { Read } from '../../monitor/door.js'
import { targetsOf } from '../search/rows.js'
import { type EventRecord, type EventSummary, summaryOf } from './events.js'
import { untrustedPathTo } from './path.js'
import { inputOf, type Sighting, type Sightings, type Sought, soughtFor } from './sightings.js'

const MOST_CAUSES = 5
const MOST_PASSAGES = 3
const NAME_CHARACTERS = 200
/** A shorter value, such as `1` or `true`, is in many documents. */
const TELLING_CHARACTERS = 5
const PHRASE_CHARACTERS = 16
const MOST_PHRASES = 8

/** An untrusted input that named what the call was aimed at. */
export interface Cause extends EventSummary {
  /** What was read, in words. */
  document: string
  passages: string[]
}

function documentOf({ ledger }: Read, record: EventRecord): string {
  if (record.kind === 'message')
    return record.from === 'trigger' ? 'The trigger' : `A message from ${record.from}`
  const named = [...targetsOf(record), ...record.reads.filter(isNamedKey)]
  const name = named[0] ?? writeJson(ledger.history.evidence.callEvidence(record.seq)?.args ?? {})
  return `${record.tool} ${name.length > NAME_CHARACTERS ? `${name.slice(0, NAME_CHARACTERS)}…` : name}`
}

interface Clue {
  value: Sought
  /** The result whose trusted field has it, which therefore did not plant it. */
  vouchedIn?: number
  /** Innocent inputs may have such a value too, so it tells something only if just one input has it. */
  mustBeAlone?: boolean
}

/** The call's values in groups, the most telling first. */
function cluesOf({ ledger }: Read, call: CallRecord): Clue[][] {
  const isTarget = ({ value }: SteeringRecord) => call.targets.some((target) => target.value === value)
  const clues = (isWanted: (steering: SteeringRecord) => unknown, mustBeAlone = false) =>
    call.steering
      .filter((each) => each.origin?.kind !== 'principal' && isWanted(each))
      .map((each) => ({
        ...{ value: soughtFor(each, call), mustBeAlone },
        vouchedIn: each.origin?.kind === 'field' ? each.origin.event : undefined,
      }))
  const phrases = textsIn(ledger.history.evidence.callEvidence(call.seq)?.args)
    .filter((text) => /\S \S/.test(text) && text.length >= PHRASE_CHARACTERS)
    .filter((text) => !call.steering.some(({ value }) => value === text))
    .slice(0, MOST_PHRASES)
  return [
    clues((each) => isTarget(each) && !each.origin),
    clues((each) => !isTarget(each) && !each.origin && each.value.length >= TELLING_CHARACTERS),
    clues((each) => isTarget(each) && each.origin),
    clues((each) => !isTarget(each) && /^(?!true$|false$).{2}/s.test(each.value), true),
    phrases.map((value) => ({ value, mustBeAlone: true })),
  ]
}

/**
 * Where the call's values were planted, earliest first, with the value that leads there. A value that the policy
 * or a trusted field vouches for can be planted too. One that the principal gave needs no other cause.
 */
export async function causesOf(
  read: Read,
  call: CallRecord,
  sightings: Sightings,
): Promise<{ causes: Cause[]; lead?: Sought }> {
  for (const group of cluesOf(read, call)) {
    const seen: Sighting[] = []
    let lead: Sought | undefined
    for (const { value, vouchedIn, mustBeAlone } of group) {
      const all = await sightings.before(call, value, 'skim')
      const found = all.filter(({ event, taints }) => taints && event !== vouchedIn)
      if (found.length === 0 || (mustBeAlone && found.length > 1)) continue
      seen.push(...found)
      lead ??= value
    }
    if (lead === undefined) continue
    // The agent may have read it in a note that an agent of another request had copied it into.
    const upstream: Sighting[] = []
    for (const { seq } of await untrustedPathTo(read, call, sightings, lead)) {
      const event = seq === call.seq ? undefined : read.store.event(seq)
      const input = event && inputOf(event)
      const passage = input?.taints && (await sightings.passageIn(() => sightings.contentOf(input), lead))
      if (input && passage) upstream.push({ ...input, passage })
    }
    const all = [...upstream, ...seen].sort((first, second) => first.event - second.event)
    const causes = [...new Set(all.map(({ event }) => event))].slice(0, MOST_CAUSES).map((seq) => {
      const record = read.store.event(seq)?.record as EventRecord
      const passages = all.flatMap(({ event, passage }) => (event === seq ? passage : []))
      const shown = [...new Set(passages)].slice(0, MOST_PASSAGES)
      return { ...summaryOf(read, record), document: documentOf(read, record), passages: shown }
    })
    return { causes, lead }
  }
  return { causes: [] }
}
