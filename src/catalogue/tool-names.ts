import { sha256 } from '../receipts/chain.js'

const SAFE_NAME = /^[a-zA-Z0-9_-]{1,64}$/

/** How clients see `upstream.tool`. It depends on no other tool, so it never changes; with its prefix it never collides. */
export function clientNameOf(tool: string, isPrefixed = true): string {
  const bare = tool.slice(tool.indexOf('.') + 1)
  if (!isPrefixed && SAFE_NAME.test(bare)) return bare
  const name = tool.replace('.', '__')
  // "a_" + "b" and "a" + "_b" would otherwise be one name.
  if (SAFE_NAME.test(name) && !/^[^.]*(_\.|\._)/.test(tool)) return name
  return `${name.replace(/[^a-zA-Z0-9_-]/g, '_').slice(0, 55)}_${sha256(tool).slice(0, 8)}`
}
