import { parseDomain } from './hosts.js'

const MAX_ADDRESS_CHARS = 320
/** No `%`, `!`, `|`, `/` or quotes: servers route on them. No `?`: it makes encoded words. */
const LOCAL_PART = /^[\w#$&'*+=^{}~-]+(?:\.[\w#$&'*+=^{}~-]+)*$/
const UNSAFE = /[\p{C}\u2028\u2029\\]|=\?/u
const PIECE = /"[^"]*"|\([^()"]*\)|<[^<>]*>|[,;:]|[^"()<>,;:]+/y
const VISIBLE_ADDRESS =
  /(?<![\p{L}\p{M}\p{N}_.+'=&#$~-])[\p{L}\p{M}\p{N}_.+'=&#$~-]{1,320}@(?=([\p{L}\p{M}\p{N}_.-]{1,320}))/gu

/** One bare address, normalised. */
export function parseAddress(text: string): string | undefined {
  const at = text.indexOf('@')
  if (at < 0 || text.length > MAX_ADDRESS_CHARS) return undefined
  const local = text.slice(0, at)
  const domain = LOCAL_PART.test(local) && parseDomain(text.slice(at + 1))
  return domain ? `${local.toLowerCase()}@${domain}` : undefined
}

const showsAddress = (text: string): boolean => text.normalize('NFKC').includes('@')

function parseMailbox(pieces: readonly string[]): string | undefined {
  const [first, ...rest] = pieces.filter((piece) => !piece.startsWith('('))
  const last = rest.at(-1) ?? first ?? ''
  const isBracketed = last.startsWith('<')
  if (!isBracketed && rest.length > 0) return undefined
  const address = parseAddress(isBracketed ? last.slice(1, -1).trim() : last)
  const isHarmless = (name: string): boolean =>
    name.length <= MAX_ADDRESS_CHARS &&
    !/[<>]/.test(name) &&
    (!showsAddress(name) || parseAddress(name.replace(/^["'(]{1,2}|["')]{1,2}$/g, '')) === address)
  return pieces.toSpliced(pieces.lastIndexOf(last), 1).every(isHarmless) ? address : undefined
}

/** Every address of a list, or nothing when mail servers might read any part of it differently. */
export function parseAddressList(text: string): string[] | undefined {
  const plain = parseAddress(text)
  if (plain) return [plain]
  if (UNSAFE.test(text)) return undefined
  const list = `${text},`
  const addresses = new Set<string>()
  let pieces: string[] = []
  // A group must be closed, or `mailto:` and `smtp:` would pass for one.
  let isGroupOpen = false
  for (PIECE.lastIndex = 0; PIECE.lastIndex < list.length; ) {
    const piece = PIECE.exec(list)?.[0].trim()
    if (piece === undefined) return undefined
    if (piece === ';') isGroupOpen = false
    if (piece === ':') {
      isGroupOpen = true
      const group = pieces.join('')
      if (!group || group.length > MAX_ADDRESS_CHARS || showsAddress(group) || group.includes('<')) {
        return undefined
      }
      pieces = []
    } else if (piece !== ',' && piece !== ';') {
      if (piece) pieces.push(piece)
    } else if (pieces.length > 0) {
      const address = parseMailbox(pieces)
      if (!address) return undefined
      addresses.add(address)
      pieces = []
    }
  }
  return addresses.size > 0 && !isGroupOpen ? [...addresses] : undefined
}

/** The addresses that can be seen anywhere in a text, each once. */
export function visibleAddresses(text: string): string[] {
  if (!text.includes('@')) return []
  const addresses = new Set<string>()
  for (const [local, domain = ''] of text.matchAll(VISIBLE_ADDRESS)) {
    const address = parseAddress(local.replace(/^['.]+/, '') + domain.replace(/(?<![._-])[._-]+$/, ''))
    if (address) addresses.add(address)
  }
  return [...addresses]
}
