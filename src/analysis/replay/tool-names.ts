const bareName = (tool: string) => tool.slice(tool.indexOf('.') + 1)

/**
 * For each name that a log may use, the policy's tools that it could mean: `crm.find` itself, `crm__find` as MCP
 * clients see it, `mcp__crm__find` as coding clients log it, and the bare `find`.
 */
export function toolsByLoggedName(tools: Iterable<string>): Map<string, string[]> {
  const all = [...tools]
  const names = new Map<string, string[]>()
  for (const tool of all) names.set(bareName(tool), [...(names.get(bareName(tool)) ?? []), tool])
  for (const tool of all) {
    const listed = tool.replace('.', '__')
    for (const name of [tool, listed, `mcp__${listed}`]) names.set(name, [tool])
  }
  return names
}
