import { InterlockError, messageOf } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import { parseJson } from '../../base/parse-json.js'
import type { Contract, Terms, ToolDefinition } from '../../contracts/contract.js'
import { ProblemsError, readUserFile } from '../../deployment/user-files.js'
import { policyFormat } from '../../policy/format/policy.js'
import { compilePolicy } from '../../policy/load.js'
import type { Policy } from '../../policy/program/compile.js'
import { readYamlFile } from '../../policy/yaml-file.js'
import { loadPolicy } from '../../runtime/policy-files.js'
import { toolsByLoggedName } from './tool-names.js'

export interface PolicyVariant {
  /** A file with a `tools/list` result, against which the policy's argument names are checked. */
  tools?: string
  strict?: boolean
  /** False leaves out `mandate` and `original`. */
  bestEffort?: boolean
}

export function loadReplayPolicy(file: string, { tools, strict, bestEffort = true }: PolicyVariant): Policy {
  let policy = loadPolicy(file, { offline: true })
  if (tools !== undefined) policy = loadPolicy(file, { offline: true, tools: definitionsIn(tools, policy) })
  if (strict) policy = inStrictMode(policy)
  if (bestEffort) return policy
  const contracts = [...policy.contracts].map(
    ([tool, contract]) => [tool, withoutBestEffort(contract)] as const,
  )
  return { ...policy, contracts: new Map(contracts) }
}

/** The policy as it would be with `untrusted-steering: strict` under `builtins`. */
function inStrictMode({ sources }: Policy): Policy {
  const { main, files } = sources
  const data = readYamlFile(main, files[main] ?? '', policyFormat).data as JsonObject
  const text = writeJson({
    ...data,
    builtins: { ...(data.builtins as JsonObject), 'untrusted-steering': 'strict' },
  })
  const read = (name: string) => (name === main ? text : files[name])
  const { policy, problems } = compilePolicy({ ...sources, packs: [], offline: true, withEdge: true, read })
  if (!policy) throw new ProblemsError(problems)
  return policy
}

function withoutBestEffort(contract: Contract): Contract {
  const without = <Stated extends Terms>(terms: Stated) => ({
    ...terms,
    mandate: undefined,
    original: undefined,
  })
  const cases = contract.cases.map((each) => ({ ...each, terms: without(each.terms) }))
  return { ...contract, terms: without(contract.terms), cases }
}

function definitionsIn(file: string, policy: Policy): Map<string, ToolDefinition> {
  const listed = jsonIn(file)
  const tools = isJsonObject(listed) ? listed.tools : listed
  const isDefinition = (tool: Json) =>
    isJsonObject(tool) && typeof tool.name === 'string' && isJsonObject(tool.inputSchema)
  if (!Array.isArray(tools) || !tools.every(isDefinition)) {
    const form = '{ "tools": [{ "name": …, "inputSchema": … }] }'
    throw new InterlockError('invalid', `${file} is not a tools/list result: ${form}.`)
  }
  const names = toolsByLoggedName(policy.contracts.keys())
  return new Map(
    (tools as unknown as ToolDefinition[]).flatMap((definition) => {
      const [tool, other] = names.get(definition.name) ?? []
      return tool && !other ? [[tool, definition] as const] : []
    }),
  )
}

function jsonIn(file: string): Json {
  const text = readUserFile(file)
  if (text === undefined) throw new InterlockError('invalid', `There is no file ${file}.`)
  try {
    return parseJson(text)
  } catch (error) {
    throw new InterlockError('invalid', `${file} is not JSON. ${messageOf(error)}`)
  }
}
