import type { Scalar } from '../../base/json.js'
import type { Target } from '../../contracts/contract.js'
import { isFileOrCodeName } from '../../contracts/links.js'
import { parseOneTarget } from '../../contracts/targets.js'
import { isoDate } from './dates.js'

/** Longer values are compared as written: Unicode normalisation is quadratic at worst. */
const MAX_NORMALISED_CHARS = 4096
const MAX_SHORT_CHARS = 48
/** Marks that keep kinds of key apart. A value that has control characters of its own gets `RAW`. */
const RAW = '\x01'
const URL_MARK = '\x02'
const ACCOUNT_MARK = '\x03'
const NAME_MARK = '\x04'
const CURRENCIES = ['$', '€', '£', '¥', '₹']

const PLAIN_WORD = /^[A-Za-z][a-z]*$/
const INVISIBLE = /(?![\t\n\r])[\p{C}\p{Default_Ignorable_Code_Point}]/u
const NUMBER = /^(-?)([$€£¥₹]?)(0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.(\d+))?([$€£¥₹]?)$/
const CANONICAL_NUMBER = /^(-?[\d.]+)([$€£¥₹]?)$/
const IBAN = /^[a-z]{2}\d{2}(?:[ -]?[a-z0-9]){11,30}$/i
const GROUPED_DIGITS = /^\+?\d{2,6}(?:[ -]\d{2,10})+$/
const DOT_SEGMENT = /[\\/]\.\.?(?:[\\/]|$)/

const compact = (text: string): string => text.replace(/[ -]/g, '')
const digitCount = (text: string): number => text.replace(/\D/g, '').length

/** Lower case, except in paths and opaque ids, where case tells two things apart. */
export function foldWord(word: string): string {
  const lower = word.toLowerCase()
  if (lower === word || /[\\/]/.test(word)) return word
  const isMixed = /[a-z]/.test(word) && /[a-z\d][A-Z]|[A-Z]{2}[a-z]/.test(word)
  const isOpaque = isMixed && !word.includes('@') && (/\d/.test(word) || word.length >= 16)
  return isOpaque ? word : lower
}

function numberKey(text: string): string | undefined {
  const [, sign, before, whole, fraction = '', after] = NUMBER.exec(text) ?? []
  if (whole === undefined || (before && after)) return undefined
  const digits = fraction.replace(/(?<!0)0+$/, '')
  return `${sign}${whole.replaceAll(',', '')}${digits && `.${digits}`}${before}${after}`
}

function accountKey(text: string): string | undefined {
  const isAccount = (IBAN.test(text) || GROUPED_DIGITS.test(text)) && digitCount(text) >= 9
  return isAccount ? compact(text).toLowerCase() : undefined
}

function addressKey(text: string): string | undefined {
  // A parser would drop these parts, and then a value could carry more than was vouched for.
  if (DOT_SEGMENT.test(text)) return undefined
  if (/^(?:\/|[a-z]:[\\/])/i.test(text)) return parseOneTarget('path', text) ?? RAW + text
  if (!/[.:]/.test(text) || /[.,;?#]$/.test(text)) return undefined
  const address = text.includes('@') && parseOneTarget('email', text)
  if (address) return address
  const url = !isFileOrCodeName(text) && parseOneTarget('url', text)
  return url ? URL_MARK + url : undefined
}

/** The one spelling under which a whole value is compared. Empty for a blank value. */
export function keyOf(written: string): string {
  if (PLAIN_WORD.test(written)) return written.toLowerCase()
  if (written.length > MAX_NORMALISED_CHARS || INVISIBLE.test(written)) return RAW + written
  const text = written.normalize('NFC').trim()
  const mayBeNumeric = text.length <= MAX_SHORT_CHARS && /\d/.test(text)
  const key = (mayBeNumeric && (numberKey(text) ?? isoDate(text) ?? accountKey(text))) || addressKey(text)
  return key ?? text.split(/\s+/).map(foldWord).join(' ')
}

/** The keys to file a value under. Account and name targets have lost spaces or case, so each gets its own. */
export function storedKeys(text: string): string[] {
  const key = keyOf(text)
  if (!key) return []
  const keys = [key]
  if (key.startsWith(RAW)) return keys
  const lower = key.toLowerCase()
  if (lower !== key) keys.push(NAME_MARK + lower)
  if (key.length <= MAX_SHORT_CHARS && /^[^-].*[ -]/.test(key)) keys.push(ACCOUNT_MARK + compact(lower))
  return keys
}

/** A bare number is any amount of that size, but dollars are not euros. */
function withCurrencies(key: string): string[] {
  const [, amount, currency] = CANONICAL_NUMBER.exec(key) ?? []
  if (!amount) return key ? [key] : []
  return currency ? [key, amount] : [key, ...CURRENCIES.map((symbol) => key + symbol)]
}

export const isTarget = (value: Scalar | Target): value is Target =>
  typeof value === 'object' && 'kind' in value

/** The keys under which an equal value would have been filed. */
export function soughtKeys(value: Scalar | Target): string[] {
  if (!isTarget(value)) return withCurrencies(keyOf(String(value)))
  if (value.unparsed) return []
  const lower = value.value.toLowerCase()
  switch (value.kind) {
    case 'email':
    case 'path':
      return [value.value]
    case 'url':
      return [URL_MARK + value.value]
    case 'account':
      return [keyOf(lower), ACCOUNT_MARK + lower, NAME_MARK + lower]
    case 'name':
      return [keyOf(lower), NAME_MARK + lower, NAME_MARK + URL_MARK + lower]
  }
}

/** A key with every distinction removed that any way of looking it up could overlook. */
export function looseKey(key: string): string {
  return key.toLowerCase().replace(/[\p{C}\s$€£¥₹-]/gu, '')
}
