const MONTHS = 'january february march april may june july august september october november december'.split(
  ' ',
)
const MONTH = `(?:${MONTHS.map((name) => `${name.slice(0, 3)}(?:${name.slice(3)}|\\.)?`).join('|')}|sept\\.?)`
const DAY = '\\d{1,2}(?:st|nd|rd|th)?'
const DATE = `(?:\\d{4}-\\d\\d-\\d\\d|${MONTH} (?:the )?${DAY},? \\d{4}|${DAY} (?:of )?${MONTH},? \\d{4})`
const TIME = '(?:\\d{1,2}(?::\\d\\d)? ?[ap]m|\\d{1,2}:\\d\\d(?::\\d\\d)?)'
const BEFORE_TIME = '(?:t|,? (?:at )?)'
const WHOLE = new RegExp(`^(${DATE})(?:${BEFORE_TIME}(${TIME}))?$`, 'i')

/** Sources of patterns for prose. `03/04/2024` is in neither, since its order depends on the writer. */
export const DATE_PATTERNS = [DATE, DATE + BEFORE_TIME + TIME]

const twoDigits = (number: number): string => String(number).padStart(2, '0')

function isoDay(date: string): string {
  const month = /[a-z]{3}/.exec(date.replace(/\d(?:st|nd|rd|th)|the /, ''))?.[0]
  if (!month) return date
  const [day, year] = date.match(/\d+/g) ?? []
  return `${year}-${twoDigits(MONTHS.findIndex((name) => name.startsWith(month)) + 1)}-${twoDigits(Number(day))}`
}

function isoTime(time: string): string {
  const [hour = 0, minute = 0, second = 0] = time.match(/\d+/g)?.map(Number) ?? []
  const hourOfDay = time.endsWith('m') ? (hour % 12) + (time.endsWith('pm') ? 12 : 0) : hour
  return [hourOfDay, minute, second].map(twoDigits).join(':')
}

/** The ISO form of a text that is one date, with or without a time of day. */
export function isoDate(text: string): string | undefined {
  const [, date, time] = WHOLE.exec(text.toLowerCase()) ?? []
  return date && isoDay(date) + (time ? `t${isoTime(time)}` : '')
}
