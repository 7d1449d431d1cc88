import { canonicalJson } from '../base/json.js'
import type { Catalogue, ToolChange } from '../catalogue/catalogue.js'
import type { Ledger } from '../monitor/ledger.js'
import { rulesTouching } from '../policy/matching.js'
import type { Policy } from '../policy/program/compile.js'
import { sha256 } from '../receipts/chain.js'

/** Names the definition that a person is shown, so that no other can be accepted in its place. */
export const digestOfChange = ({ offered }: ToolChange) => sha256(canonicalJson(offered ?? null))

export function describeChange({ tool, pinned, offered }: ToolChange, policy: Policy | undefined): string {
  const rules = policy ? [...new Set(rulesTouching(policy, tool))] : []
  const what = pinned ? (offered ? 'has changed' : 'is no longer offered') : 'is new'
  const touching = rules.length > 0 ? ` Rules that touch it: ${rules.join(', ')}.` : ''
  return `${JSON.stringify(tool)} ${what}, and is withheld until "interlock accept".${touching}`
}

/** Tells the operator of each change once. */
export function reportChanges(catalogue: Catalogue, ledger: Ledger, log: (line: string) => void): void {
  let reported = new Set<string>()
  const report = () => {
    const lines = catalogue.changes.map((change) => describeChange(change, ledger.policy))
    for (const line of lines) if (!reported.has(line)) log(line)
    reported = new Set(lines)
  }
  catalogue.on('change', report)
  report()
}
