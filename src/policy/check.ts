import { checkApprovals, withSnapshotRule } from './approvals.js'
import { compileWording } from './asking.js'
import { readClauses } from './clauses.js'
import { compileContracts } from './contracts.js'
import { compileAgents, compileApprovers, compileLabels, compileOrganisation } from './declarations.js'
import { type PolicyInput, Reader } from './documents.js'
import { withEdgeTools } from './edge.js'
import type { CheckedPolicy } from './policy.js'
import { type Problem, sortProblems } from './problem.js'
import { checkResponses } from './responses.js'
import { compileRules } from './rules.js'
import { versionOf } from './version.js'
import { merged, Vocabulary } from './vocabulary.js'

export { compileDatalogExpression } from './cel/datalog.js'
export { problemOfMistake } from './problem.js'
export type { PolicyInput }

/** Finds every mistake in a policy. `policy` is present when no problem is an error. */
export function checkPolicy(input: PolicyInput): { policy?: CheckedPolicy; problems: Problem[] } {
  const reader = new Reader(input)
  const documents = reader.documents()
  const [main] = documents
  if (!main) return { problems: sortProblems(reader.problems) }
  const { isPartial } = reader

  const wording = compileWording(documents)
  const vocabulary = new Vocabulary(documents, input, wording)
  const contracts = compileContracts(documents, vocabulary, input)
  const context = { vocabulary, contracts, isPartial }
  const rules = compileRules(documents, context)
  const clauses = readClauses(main, reader, context)
  const replayTime = main.written.replay?.time
  const policy = {
    sources: {
      main: input.main,
      folder: input.folder,
      home: input.home,
      files: Object.fromEntries(reader.files),
    },
    organisation: compileOrganisation(main, input),
    labels: compileLabels(documents, input),
    wording,
    agents: withEdgeTools(compileAgents(main, vocabulary, input), contracts),
    values: new Map(merged(documents, 'values').map(({ name, written }) => [name, written])),
    approvers: withSnapshotRule(compileApprovers(main, rules.names), rules.names),
    contracts,
    rules: rules.entries.map(({ rule }) => rule),
    clauses,
    onFault: main.written.onFault,
    ...(replayTime && { replayTime: Date.parse(replayTime) }),
  }
  checkResponses(policy, rules.entries, main.site, vocabulary)
  if (!input.offline && !isPartial) checkApprovals(policy, rules.entries, main.site.at('approvers'))

  const problems = sortProblems(reader.problems)
  if (problems.some(({ severity }) => severity === 'error')) return { problems }
  return { policy: { version: versionOf(documents, policy), ...policy }, problems }
}
