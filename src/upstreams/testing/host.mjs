// Holds one upstream, prints the ids of its processes, and exits without closing it when its input ends.
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

const [compiled, spec, tool] = process.argv.slice(2)
const { connectUpstream } = await import(pathToFileURL(join(compiled, 'upstreams/mcp/connect.js')))
const { Cancellation } = await import(pathToFileURL(join(compiled, 'base/cancellation.js')))

const upstream = connectUpstream(JSON.parse(spec), { onTools() {}, offers: () => true, log() {} })
const { result } = await upstream.call(tool, {}, { cancellation: new Cancellation() })
process.stdin.on('end', () => process.exit()).resume()
console.log(JSON.stringify(result.pids ?? [result.pid]))
