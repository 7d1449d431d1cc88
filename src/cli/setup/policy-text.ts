import { homedir } from 'node:os'
import { join } from 'node:path'
import { Document, type Node, visit } from 'yaml'
import { ProblemsError, readUserFile } from '../../deployment/user-files.js'
import { compilePolicy } from '../../policy/load.js'
import { PACKS_FOLDER, packNames } from '../../runtime/policy-files.js'
import type { DraftContract } from './draft.js'
import { toolsOfPack } from './known-servers.js'
import { section, yamlText } from './yaml-text.js'

export const AGENT = 'desktop'
/** The upstream, and the pack, for the tools that a coding client runs itself. */
export const CODING = 'coding'

export interface Draft {
  /** `upstream.tool` */
  tool: string
  contract: DraftContract
  /** Whether a person read it before it was written. */
  isReviewed: boolean
}

export interface PolicyChoices {
  approver: string
  own?: readonly string[]
  endorsed?: readonly string[]
  /** By upstream: its pack, and the pack's tools that it offers. By default that is all of them. */
  packs: Record<string, { pack: string; covered?: readonly string[] }>
  drafts?: readonly Draft[]
  projectCommands?: readonly string[]
}

/** A user's name as an approver's, which also names a file. */
export function approverNameFor(user: string): string {
  const name = user.replace(/[^\w.@-]+/g, '-').replace(/^[^A-Za-z0-9]+/, '')
  return name.slice(0, 64) || 'owner'
}

function contractsOf(drafts: readonly Draft[]): Document {
  const document = new Document({
    tools: Object.fromEntries(drafts.map(({ tool, contract }) => [tool, contract])),
  })
  visit(document, {
    Seq(_, list) {
      list.flow = true
    },
  })
  for (const { tool, isReviewed } of drafts) {
    const contract = document.getIn(['tools', tool]) as Node
    if (!isReviewed)
      contract.commentBefore = ' DRAFT: guessed by "interlock init", and not yet read by a person.'
  }
  return document
}

/** The families of the built-in rules and of these packs' rules. */
function familiesOf(packs: Record<string, string>): string[] {
  const text = JSON.stringify({ packs })
  const { policy, problems } = compilePolicy({
    ...{ main: 'policy.yaml', folder: process.cwd(), home: homedir(), packs: packNames(), offline: true },
    read: (name) =>
      name.startsWith('pack:') ? readUserFile(join(PACKS_FOLDER, `${name.slice(5)}.yaml`)) : text,
  })
  if (!policy) throw new ProblemsError(problems)
  return [...new Set(policy.rules.filter(({ verdict }) => verdict === 'approve').map(({ family }) => family))]
}

/** The policy that `interlock init` writes. */
export function policyText(choices: PolicyChoices): string {
  const { approver, own = [], endorsed = [], drafts = [], projectCommands = [] } = choices
  const packed = Object.entries(choices.packs)
  const packs = Object.fromEntries(packed.map(([upstream, { pack }]) => [upstream, pack]))
  const tools = [
    ...packed.flatMap(([upstream, { pack, covered = toolsOfPack(pack) }]) =>
      covered.map((tool) => `${upstream}.${tool}`),
    ),
    ...drafts.map(({ tool }) => tool),
  ]
  return yamlText('policy', [
    section(
      'Folders, repositories, hosts and addresses. Your data may go to "own" places.\n' +
        'An agent may aim at "endorsed" places after untrusted input, but they stay outside.\n' +
        'After an edit, run "interlock check" and "interlock reload".',
      { organisation: { own, endorsed } },
    ),
    section('Who decides the calls that are held, and under which rules.', {
      approvers: { [approver]: { may: familiesOf(packs) } },
    }),
    section('Ready-made contracts, by upstream.', { packs }),
    CODING in packs &&
      section(
        'Commands that a coding agent may run without a hold, such as "npm test".\nThey run code that the agent wrote.',
        { values: { projectCommands } },
      ),
    drafts.length > 0 &&
      section(
        'Contracts for tools that no pack knows. Results are untrusted and effects irreversible until you say otherwise.',
        contractsOf(drafts),
      ),
    section('What your clients may call. A tool that is not listed is withheld.', {
      agents: { [AGENT]: { tools } },
    }),
  ])
}
