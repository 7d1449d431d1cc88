import { homedir } from 'node:os'
import { join } from 'node:path'
import { Document, isPair, isScalar, type Node, visit } from 'yaml'
import { ProblemsError, readUserFile } from '../../deployment/user-files.js'
import type { Drafts } from '../../drafts/draft.js'
import { compilePolicy } from '../../policy/load.js'
import { PACKS_FOLDER, packNames } from '../../runtime/policy-files.js'
import { toolsOfPack } from './known-servers.js'
import { section, yamlText } from './yaml-text.js'

export const AGENT = 'desktop'
/** The upstream, and the pack, for the tools that a coding client runs itself. */
export const CODING = 'coding'

export interface PolicyChoices {
  approver: string
  own?: readonly string[]
  endorsed?: readonly string[]
  /** By upstream: its pack, and the pack's tools that it offers. By default that is all of them. */
  packs: Record<string, { pack: string; covered?: readonly string[] }>
  drafts?: Drafts
  /** The drafts that a person has read. */
  reviewed?: readonly string[]
  projectCommands?: readonly string[]
}

/** A user's name as an approver's, which also names a file. */
export function approverNameFor(user: string): string {
  const name = user.replace(/[^\w.@-]+/g, '-').replace(/^[^A-Za-z0-9]+/, '')
  return name.slice(0, 64) || 'owner'
}

/** The sections of a policy that hold drafted contracts. Those that a person has not reviewed are marked. */
export function draftsText(
  { sections: { tools, templates, ...shared }, guesses }: Drafts,
  reviewed: readonly string[] = [],
): string {
  const document = new Document({ tools }, { aliasDuplicateObjects: false })
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar)
    },
    Map(_, map, path) {
      const holder = path.at(-1)
      if (path.length > 5 && isPair(holder)) map.flow = true
    },
  })
  for (const { tool, doubt } of guesses.filter((each) => !reviewed.includes(each.tool))) {
    const contract = document.getIn(['tools', tool]) as Node
    contract.commentBefore = ` DRAFT: guessed by "interlock init", and not yet read by a person.${doubt ? ` Unsure: ${doubt}.` : ''}`
  }
  return [
    section(
      'What the drafted tools return is private: it goes to an outsider only when you ask for that send.',
      shared,
    ),
    ...(templates ? [section('Holds that are approved in advance.', { templates })] : []),
    section('Contracts for tools that no pack knows.', document),
  ].join('\n')
}

/** The families of the built-in rules and of these packs' rules. */
function familiesOf(packs: Record<string, string>, drafts?: Drafts): string[] {
  const text = JSON.stringify({ packs, ...drafts?.sections })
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
  const { approver, own = [], endorsed = [], drafts, projectCommands = [] } = choices
  const packed = Object.entries(choices.packs)
  const packs = Object.fromEntries(packed.map(([upstream, { pack }]) => [upstream, pack]))
  const tools = [
    ...packed.flatMap(([upstream, { pack, covered = toolsOfPack(pack) }]) =>
      covered.map((tool) => `${upstream}.${tool}`),
    ),
    ...Object.keys(drafts?.sections.tools ?? {}),
  ]
  return yamlText('policy', [
    section(
      'Folders, repositories, hosts and addresses. Your data may go to "own" places.\n' +
        'An agent may aim at "endorsed" places after untrusted input, but they stay outside.\n' +
        'After an edit, run "interlock check" and "interlock reload".',
      { organisation: { own, endorsed } },
    ),
    section('Who decides the calls that are held, and under which rules.', {
      approvers: { [approver]: { may: familiesOf(packs, drafts) } },
    }),
    section('Ready-made contracts, by upstream.', { packs }),
    CODING in packs &&
      section(
        'Commands that a coding agent may run without a hold, such as "npm test".\nThey run code that the agent wrote.',
        { values: { projectCommands } },
      ),
    drafts !== undefined && drafts.guesses.length > 0 && draftsText(drafts, choices.reviewed),
    section('What your clients may call. A tool that is not listed is withheld.', {
      agents: { [AGENT]: { tools } },
    }),
  ])
}
