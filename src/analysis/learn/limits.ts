import { decimal, formatDecimal } from '../../base/decimal.js'
import { parseDuration } from '../../base/duration.js'
import { listed } from '../../base/wording.js'
import { isEdgeTool } from '../../policy/edge.js'
import type { Agent } from '../../policy/policy.js'
import type { Habits } from './habits.js'
import type { YamlEditor } from './yaml-editor.js'

const HEADROOM_PERCENT = 50
/** Half again of a handful of calls would not let an agent finish a thought. */
const FEWEST_CALLS_ALLOWED = 10

export const withHeadroom = (count: number) => Math.ceil((count * (100 + HEADROOM_PERCENT)) / 100)
const amountWithHeadroom = (units: bigint) => (units * BigInt(100 + HEADROOM_PERCENT)) / 100n

/** Each of these edits the policy, and says what it did. None loosens what is there. */
export function dropUnusedTools(
  editor: YamlEditor,
  { name, tools, limits }: Agent,
  habits: Habits,
): string[] {
  const unused = tools.filter((tool) => !habits.tools.has(tool) && !isEdgeTool(tool))
  if (unused.length === 0) return []
  const path = ['agents', name, 'tools']
  const written = editor.list<string>(path)
  const list = editor.ownList(path)
  list.items = list.items.filter((_, index) => habits.tools.has(written[index] ?? ''))
  for (const tool of unused) if (limits[tool]) editor.remove(['agents', name, 'limits', tool])
  return [`Never used, and so removed: ${listed(unused, 20)}.`]
}

export function limitAmounts(editor: YamlEditor, { name, limits }: Agent, habits: Habits): string[] {
  return [...habits.tools].flatMap(([tool, { amounts = new Map<string, bigint>() }]) =>
    [...amounts].flatMap(([argument, largest]) => {
      const [most, stated] = [amountWithHeadroom(largest), limits[tool]?.[argument]?.max]
      if (stated !== undefined && decimal(stated) <= most) return []
      editor.set(['agents', name, 'limits', tool, argument, 'max'], formatDecimal(most))
      return `"${argument}" of ${tool} reached ${formatDecimal(largest)}, and is limited to ${formatDecimal(most)}.`
    }),
  )
}

export function limitRates(editor: YamlEditor, { name, budget }: Agent, { peak }: Habits): string[] {
  const calls = (count: number) => Math.max(FEWEST_CALLS_ALLOWED, withHeadroom(count))
  const spend = formatDecimal(amountWithHeadroom(peak.spendPerDay))
  const wanted = [
    { within: '1m', key: 'calls', seen: peak.callsPerMinute, most: calls(peak.callsPerMinute) },
    { within: '1d', key: 'calls', seen: peak.callsPerDay, most: calls(peak.callsPerDay) },
    { within: '1d', key: 'spend', seen: formatDecimal(peak.spendPerDay), most: spend },
  ] as const
  const path = ['agents', name, 'budget']
  return wanted.flatMap(({ within, key, seen, most }) => {
    const isAsTight = budget.some(
      ({ per, withinMs, [key]: stated }) =>
        per === 'principal' &&
        withinMs === parseDuration(within) &&
        stated !== undefined &&
        decimal(String(stated)) <= decimal(String(most)),
    )
    if (isAsTight || seen === '0') return []
    const index = editor
      .list<{ per?: string; within?: string }>(path)
      .findIndex((each) => each.per === 'principal' && each.within === within)
    editor.ownList(path)
    // At the end, because an allowance's use is counted under its place in the list.
    if (index < 0) editor.append(path, { per: 'principal', within, [key]: most })
    else editor.set([...path, index, key], most)
    return `For one principal, ${key} within ${within} reached ${seen}. The budget is ${most}.`
  })
}
