export const mcpUpstreamSettings = {}
