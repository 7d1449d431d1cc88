import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import type { IncomingMessage } from 'node:http'
import { BlockList, isIPv4 } from 'node:net'
import { readBody } from '../http.js'

const TIMEOUT_MS = 5000
const MAX_DOCUMENT_BYTES = 16 * 1024

function blockOf(subnets: string): BlockList {
  const list = new BlockList()
  for (const [address = '', bits] of subnets.split(' ').map((subnet) => subnet.split('/')))
    list.addSubnet(address, Number(bits), isIPv4(address) ? 'ipv4' : 'ipv6')
  return list
}

const SPECIAL_V4 = blockOf(
  '0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 ' +
    '192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3',
)
/** Outside this lie the local ranges, and the mapped and translated forms of IPv4 addresses. */
const GLOBAL_V6 = blockOf('2000::/3')
const SPECIAL_V6 = blockOf('2001::/23 2001:db8::/32 2002::/16 3fff::/20')

function isPublic(address: string): boolean {
  if (isIPv4(address)) return !SPECIAL_V4.check(address, 'ipv4')
  return GLOBAL_V6.check(address, 'ipv6') && !SPECIAL_V6.check(address, 'ipv6')
}

/** A small document from an https address that a stranger chose. No redirect is followed. */
export async function fetchPublic(url: URL): Promise<string> {
  const addresses = await lookup(url.hostname.replace(/^\[|\]$/g, ''), { all: true })
  if (!addresses.every(({ address }) => isPublic(address))) throw new Error('Its address is not public.')
  const { get } = await import('node:https')
  const options = {
    agent: false,
    headers: { accept: 'application/json' },
    signal: AbortSignal.timeout(TIMEOUT_MS),
    autoSelectFamily: true,
  }
  // The connection goes to the addresses that were checked, whatever the name resolves to by now.
  const request = get(url, { ...options, lookup: (_name, _options, found) => found(null, addresses) })
  // A failure in the body is reported by its reader, and again here.
  request.on('error', () => {})
  try {
    const [response] = (await once(request, 'response')) as [IncomingMessage]
    if (response.statusCode !== 200) throw new Error(`It answered with status ${response.statusCode}.`)
    return (await readBody(response, MAX_DOCUMENT_BYTES)).toString()
  } finally {
    request.destroy()
  }
}
