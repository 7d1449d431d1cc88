/**
 * Resource keys nest by `/`. Each upstream has a key of its own, `@name`, which stands for a read or write
 * that names no key. Keyed calls touch one of two keys beneath it, so that they meet the unkeyed ones and
 * not each other.
 */

export function upstreamOf(tool: string): string {
  return tool.slice(0, tool.indexOf('.'))
}

/** The keys that a call reads or writes, given those that its contract names, if it names any. */
export function keysTouched(tool: string, access: 'read' | 'write', named: string[] | undefined): string[] {
  const whole = `@${upstreamOf(tool)}`
  if (named === undefined) return [whole]
  return named.length === 0 ? [] : [...named, `${whole}/${access}`]
}

export function isNamedKey(key: string): boolean {
  return !key.startsWith('@')
}

/** The keys that contain this one. */
export function keysAbove(key: string): string[] {
  const above: string[] = []
  for (let slash = key.indexOf('/'); slash >= 0; slash = key.indexOf('/', slash + 1)) {
    above.push(key.slice(0, slash))
  }
  return above
}

/** Whether a write to one key can be seen by a read of the other. */
export function keysOverlap(first: string, second: string): boolean {
  return first === second || first.startsWith(`${second}/`) || second.startsWith(`${first}/`)
}
