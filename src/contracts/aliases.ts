import { parseDomain } from './hosts.js'

/** Longer values are no party's name, and Unicode normalisation is quadratic at worst. */
const MAX_FOLDED_CHARS = 4096
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu
const ADDRESS = /^(?:mailto:)?([^\s@]+)@([^\s@/:]+)$/
const NUMBER = /^(?:\+|(-))?(\d+)(?:\.(\d+))?$/
const ACCOUNT = /^[+a-z0-9][a-z0-9 -]*$/
const SITE = /^(?:https?:\/\/)?([^\s/:]+(?::\d+)?)(\/\S*)?$/

function foldAddress(local: string, written: string): string {
  const domain = parseDomain(written) ?? written
  const name = local.replaceAll('"', '').replace(/(?<=.)\+.*/, '')
  const isGmail = domain === 'gmail.com' || domain === 'googlemail.com'
  return isGmail ? `${name.replaceAll('.', '')}@gmail.com` : `${name}@${domain}`
}

function foldNumber(text: string): string {
  const [, sign = '', whole, fraction = ''] = NUMBER.exec(text) ?? []
  if (whole === undefined) return text
  const digits = fraction.replace(/(?<!0)0+$/, '')
  return sign + whole + (digits && `.${digits}`)
}

/**
 * One spelling for all that may name the same party. It is generous, so it suits only comparisons
 * in which a match makes a rule fire, and never one that grants trust.
 */
export function foldAliases(value: string): string {
  if (value !== last.value) last = { value, folded: fold(value) }
  return last.folded
}

/** Rule after rule asks about the same value of one call. */
let last = { value: '', folded: '' }

function fold(value: string): string {
  if (value.length > MAX_FOLDED_CHARS) return value.trim().toLowerCase()
  const plain = value.replace(INVISIBLE, '').normalize('NFKC').toLowerCase().normalize('NFKC')
  const text = plain.replace(/\s+/g, ' ').trim()
  if (text.includes('@')) {
    const bare = /<([^<>]*)>$/.exec(text)?.[1] ?? text.replace(/\([^()]*\)$/, '')
    const [, local, domain] = ADDRESS.exec(bare.trim()) ?? []
    if (local && domain) return foldAddress(local, domain)
  }
  if (ACCOUNT.test(text) && /\d/.test(text)) return foldNumber(text.replace(/[ -]/g, ''))
  if (NUMBER.test(text)) return foldNumber(text)
  const [, host, path = ''] = SITE.exec(text) ?? []
  if (!host?.includes('.')) return text
  return (parseDomain(host) ?? host).replace(/^(?:www\.)+(?=.+\.)/, '') + path.replace(/(?<!\/)\/+$/, '')
}
