// `interlock accept`, for the tools that applications have declared to their models.
import { stringify } from 'yaml'
import { YamlEditor } from '../../analysis/learn/yaml-editor.js'
import { toolsByLoggedName } from '../../analysis/replay/tool-names.js'
import { InterlockError } from '../../base/errors.js'
import type { Catalogue } from '../../catalogue/catalogue.js'
import { type Declared, DeclaredTools } from '../../catalogue/declared-tools.js'
import { writeDurably } from '../../deployment/data-folder.js'
import type { Deployment } from '../../deployment/deployment.js'
import { functionUpstreams } from '../../deployment/local-upstreams.js'
import { readUserFile } from '../../deployment/user-files.js'
import { draftPolicy } from '../../drafts/draft.js'
import { compileSources, loadPolicy, policySettingOf } from '../../runtime/policy-files.js'
import type { Line } from '../output.js'
import { guessTable } from './guess-table.js'

/** Hosted tools that reach nothing beyond the provider. */
const STAYS_WITH_PROVIDER = /^(?:file_search|image_generation|tool_search_tool_\w+|advisor|wait)$/
const BROWSES = /^web_(?:search|fetch)$/

/** A hosted tool's contract is for all that it may do in one reply, since its single calls cannot be judged. */
function hostedSections(tool: string, name: string) {
  if (STAYS_WITH_PROVIDER.test(name)) return { tools: { [tool]: { does: 'read' } } }
  const browsing = {
    says: 'The provider may go on browsing after untrusted input, while nothing labelled has been read.',
    lifts: 'untrusted-steering',
    where: `call.tool == ${JSON.stringify(tool)}`,
  }
  return {
    tools: { [tool]: { does: BROWSES.test(name) ? 'send' : ['send', 'execute'], external: true } },
    templates: BROWSES.test(name) ? { [`go-on-${name.replace('_', '-')}`]: browsing } : undefined,
  }
}

/** The declared tools that their agents may not use yet, each with the policy's name for it. */
export class DeclaredReview {
  readonly waiting: (Declared & { tool: string; isNew: boolean })[] = []
  readonly #declared: DeclaredTools

  constructor(
    private readonly deployment: Deployment,
    private readonly catalogue: Catalogue,
  ) {
    this.#declared = new DeclaredTools(deployment.data)
    const declared = this.#declared.list()
    if (declared.length === 0) return
    const { contracts, agents } = this.#policy()
    const names = toolsByLoggedName([...contracts.keys()].filter((tool) => catalogue.isLocal(tool)))
    for (const each of declared) {
      const known = names.get(each.definition.name) ?? []
      const granted = agents.get(each.agent)?.tools
      if (!granted || known.some((tool) => granted.includes(tool))) continue
      this.waiting.push({ ...each, tool: known[0] ?? this.#toolFor(each), isNew: known.length === 0 })
    }
  }

  #policy() {
    return loadPolicy(this.deployment.policyFile, policySettingOf(this.deployment, this.catalogue))
  }

  #toolFor({ agent, definition }: Declared): string {
    const upstreams = functionUpstreams(this.deployment)
    const upstream = upstreams.includes(agent) ? agent : upstreams[0]
    if (upstream) return `${upstream}.${definition.name}`
    throw new InterlockError(
      'invalid',
      'An application has declared tools. Add "app: { local: true }" under "upstreams" in interlock.yaml, and restart.',
    )
  }

  /** What accepting these would add to the policy, and the way to do it. */
  draft(chosen: DeclaredReview['waiting']): { lines: Line[]; accept(): void } {
    const functions = this.waiting.filter(({ isNew, isHosted }) => isNew && !isHosted)
    const { sections, guesses } = draftPolicy(
      new Map(functions.map(({ tool, definition }) => [tool, definition])),
      (tool) => chosen.some((each) => each.tool === tool),
      true,
    )
    const hosted = chosen.filter(({ isNew, isHosted }) => isNew && isHosted)
    const added = [
      guesses.length > 0 ? sections : {},
      ...hosted.map(({ tool, definition }) => hostedSections(tool, definition.name)),
    ]
    const { policyFile } = this.deployment
    const editor = new YamlEditor(readUserFile(policyFile) ?? '')
    const append = (path: string[], item: string) =>
      editor.list(path).includes(item) || editor.append(path, item)
    for (const [key, entries] of added.flatMap((each) => Object.entries(each))) {
      if (Array.isArray(entries)) for (const item of entries) append([key], item)
      else
        for (const [name, value] of Object.entries(entries ?? {}))
          if (editor.get([key, name]) === undefined) editor.set([key, name], value)
    }
    for (const { agent, tool } of chosen) append(['agents', agent, 'tools'], tool)
    const text = editor.text()
    const { sources } = this.#policy()
    const setting = policySettingOf(this.deployment, this.catalogue)
    compileSources({ ...sources, files: { ...sources.files, [sources.main]: text } }, setting)
    return {
      lines: [
        ...added.flatMap((each) =>
          stringify(each, { lineWidth: 0, aliasDuplicateObjects: false }).split('\n'),
        ),
        ...(guesses.length > 0 ? [...guessTable(guesses), ''] : []),
        ...chosen.map(({ agent, tool }) => `Agent ${agent} may then use ${tool}.`),
      ],
      accept: () => {
        writeDurably(policyFile, text, 0o644)
        this.#declared.remove(chosen)
      },
    }
  }
}
