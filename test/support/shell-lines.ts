import { parse } from 'unbash'

/** Each `interlock` command in a shell script, those in `$(...)` first: its arguments, and the file that takes its output. */
export function interlockCommandsIn(script) {
  const found = []
  const visit = (node) => {
    if (typeof node !== 'object' || node === null) return
    for (const child of Object.values(node)) visit(child)
    if (node.type !== 'Command' || node.name?.value !== 'interlock') return
    const { suffix = [] } = node
    const output = suffix.find(({ operator }) => operator === '>')?.target.value
    found.push({ args: suffix.filter(({ type }) => type === 'Word').map(({ value }) => value), output })
  }
  // The parser fills in parts of words only when they are asked for, as writing them out does.
  visit(JSON.parse(JSON.stringify(parse(script))))
  return found
}
