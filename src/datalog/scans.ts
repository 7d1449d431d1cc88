import type { AtomCondition, Slot } from './rules.js'
import type { Query, TablePlan } from './run.js'
import { type Link, STOP, type Step } from './steps.js'
import type { Clock, ComputedRelation, Row, Value } from './syntax.js'
import { type Index, indexOn, NO_ROW, SeenRows } from './table.js'

type Match = (row: readonly (Value | undefined)[], values: Value[]) => boolean

/** Copies a row's columns into slots that have no value, and compares the rest. An undefined slot is passed over. */
export function matcher(slots: readonly (Slot | undefined)[], hasValue: (slot: Slot) => boolean): Match {
  const moves = slots.flatMap((slot, column) =>
    slot ? [{ column, place: slot.index, copies: !hasValue(slot) && slots.indexOf(slot) === column }] : [],
  )
  return (row, values) => {
    for (const { column, place, copies } of moves) {
      if (copies) values[place] = row[column] as Value
      else if (values[place] !== row[column]) return false
    }
    return true
  }
}

function freeMatcher(slots: readonly Slot[], known: Link['known']): Match {
  const free = slots.map((slot) => (known.has(slot) ? undefined : slot))
  return matcher(free, () => false)
}

function givenReader(slots: readonly Slot[], known: Link['known']): (values: Row) => (Value | undefined)[] {
  const places = slots.map((slot) => (known.has(slot) ? slot.index : undefined))
  return (values) => places.map((place) => (place === undefined ? undefined : values[place]))
}

/** Has the table keep an index on the slots that `isKey` takes. Returns its number, and where the key's values are. */
function indexFor(plan: TablePlan, slots: readonly Slot[], isKey: (slot: Slot, column: number) => boolean) {
  const columns = slots.flatMap((slot, column) => (isKey(slot, column) ? [column] : []))
  return { which: indexOn(plan, columns), places: slots.filter(isKey).map((slot) => slot.index) }
}

/** A row arrives no earlier than what it mentions, so one that is older than `windowMs` ends the scan. */
export function tableScan({ slots }: AtomCondition, plan: TablePlan, windowMs: number, link: Link): Step {
  const { known, bit, next } = link
  const { which, places } = indexFor(plan, slots, (slot) => known.has(slot))
  const match = freeMatcher(slots, known)
  const windowed = Number.isFinite(windowMs)
  plan.stamped ||= windowed
  return (frame) => {
    const { run, values } = frame
    const table = run.read(plan)
    let blame = link.blame
    if (!table) return blame
    const index = table.indexes[which] as Index
    const stamps = windowed ? table.stamps : undefined
    for (let at = index.newest(values, places); at !== NO_ROW; at = index.before(at)) {
      if (stamps && run.host.now - (stamps[at] as number) > windowMs) break
      run.step()
      if (!match(table.rows[at] as Row, values)) continue
      const outcome = next(frame)
      if (outcome === STOP || (outcome & bit) === 0) return outcome
      blame |= outcome
    }
    return blame
  }
}

export function latestStep({ slots }: AtomCondition, plan: TablePlan, { known, blame, next }: Link): Step {
  const { which, places } = indexFor(plan, slots, (slot, column) => column > 0 && known.has(slot))
  const match = matcher(slots, (slot) => known.has(slot))
  return (frame) => {
    const table = frame.run.read(plan)
    const at = table?.indexes[which]?.newest(frame.values, places) ?? NO_ROW
    return at !== NO_ROW && match(table?.rows[at] as Row, frame.values) ? next(frame) : blame
  }
}

export function computedScan({ slots }: AtomCondition, relation: ComputedRelation<Clock>, link: Link): Step {
  const { known, bit, next } = link
  const readGiven = givenReader(slots, known)
  const match = matcher(slots, (slot) => known.has(slot))
  return (frame) => {
    const { run, values } = frame
    let blame = link.blame
    for (const row of relation.rows(readGiven(values), run.host)) {
      run.step()
      if (!match(row, values)) continue
      const outcome = next(frame)
      if (outcome === STOP || (outcome & bit) === 0) return outcome
      blame |= outcome
    }
    return blame
  }
}

export function askedScan({ slots }: AtomCondition, query: Query, link: Link): Step {
  const { known, bit, next } = link
  const readGiven = givenReader(slots, known)
  const match = freeMatcher(slots, known)
  return (frame) => {
    const seen = new SeenRows()
    let blame = link.blame
    query(readGiven(frame.values), frame.run, (row) => {
      if (!seen.isNew(row) || !match(row, frame.values)) return false
      const outcome = next(frame)
      const ends = outcome === STOP || (outcome & bit) === 0
      blame = ends ? outcome : blame | outcome
      return ends
    })
    return blame
  }
}
