import { join } from 'node:path'
import { isJsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { ProblemsError, readUserFile } from '../../deployment/user-files.js'
import { packFormat } from '../../policy/format/policy.js'
import { readYamlFile } from '../../policy/yaml-file.js'
import { PACKS_FOLDER, packNames } from '../../runtime/policy-files.js'

/** For each pack, tools and arguments that tell its server from others with tools of the same names. */
const SIGNATURES: Record<string, Record<string, string[]>> = {
  filesystem: { list_allowed_directories: [], read_multiple_files: ['paths'] },
  memory: { create_entities: ['entities'], open_nodes: ['names'] },
  github: {
    get_file_contents: ['owner', 'repo', 'path'],
    list_issues: ['owner', 'repo'],
    list_pull_requests: ['owner', 'repo'],
  },
  gmail: { read_email: ['messageId'] },
  notion: { 'API-post-search': ['query'] },
  kubernetes: { kubectl_get: ['resourceType'] },
  playwright: { browser_navigate: ['url'] },
  dbhub: { search_objects: ['object_type', 'detail_level'] },
  supabase: { apply_migration: ['name', 'query'], list_extensions: [], get_advisors: ['type'] },
  git: { git_status: ['repo_path'] },
  fetch: { fetch: ['url', 'max_length'] },
  slack: { slack_get_channel_history: ['channel_id'], conversations_history: ['channel_id'] },
}

export function argumentsOf({ inputSchema: { properties } }: ToolDefinition) {
  return isJsonObject(properties) ? properties : {}
}

export function toolsOfPack(pack: string): string[] {
  const file = join(PACKS_FOLDER, `${pack}.yaml`)
  const { value, problems } = readYamlFile(file, readUserFile(file) ?? '', packFormat)
  if (!value) throw new ProblemsError(problems)
  return Object.keys(value.tools ?? {})
}

/** The pack that has a contract for at least half of these tools, one of which bears its signature. */
export function packFor(tools: readonly ToolDefinition[]): { pack: string; covered: string[] } | undefined {
  for (const pack of packNames()) {
    const signature = new Map(Object.entries(SIGNATURES[pack] ?? {}))
    if (!tools.some((tool) => signature.get(tool.name)?.every((name) => name in argumentsOf(tool)))) continue
    const known = new Set(toolsOfPack(pack))
    const covered = tools.map(({ name }) => name).filter((name) => known.has(name))
    if (covered.length * 2 >= tools.length) return { pack, covered }
  }
  return undefined
}
