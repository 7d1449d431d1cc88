// A row is `{ measure, unit, value }`, with any of `against: { name, value }` and `target: { atLeast | atMost }`.
// The target bounds the ratio if there is one, and else the value. Or it is `{ measure, skipped | failed }`.

export const figure = (number) =>
  number.toLocaleString('en', number >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 })

export function judged(row, isQuick) {
  const ratio = row.against && row.value / row.against.value
  if (!row.target || isQuick) return { ...row, ratio }
  const { atLeast = -Infinity, atMost = Infinity } = row.target
  const bounded = ratio ?? row.value
  return { ...row, ratio, met: bounded >= atLeast && bounded <= atMost }
}

export function lineOf({ measure, unit, value, against, ratio, target, met, skipped, failed }) {
  if (skipped) return `  ${measure}: skipped, because ${skipped}.`
  if (failed) return `  ${measure}: FAILED, ${failed}.`
  const amount = (number) => `${figure(number)} ${unit}`.padStart(16)
  const bound = target && (target.atLeast ? `≥ ${target.atLeast}` : `≤ ${target.atMost}`)
  const cells = [
    measure.padEnd(60),
    amount(value),
    against && `${amount(against.value)} ${against.name.padEnd(22)} ${`${figure(ratio)}×`.padStart(8)}`,
    target && ` target ${bound}${against ? '×' : ` ${unit}`}`,
    met !== undefined && (met ? ' met' : ' NOT MET'),
  ]
  return `  ${cells.filter(Boolean).join(' ')}`
}

/** A row from the figures of several sides: the first name is the one measured, the second what it is held against. */
export function compared(measure, unit, figures, [measured, name], target) {
  return { measure, unit, value: figures[measured], against: { name, value: figures[name] }, target }
}
