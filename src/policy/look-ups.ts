import { describeAction, type Surroundings } from '../contracts/action.js'
import { fromCel } from '../contracts/cel-values.js'
import type { Contract, Invocation } from '../contracts/contract.js'
import { Places } from '../contracts/places.js'
import { abilitiesOf } from './matching.js'
import type { Site } from './site.js'

const NOWHERE: Surroundings = {
  organisation: { own: new Places([]), endorsed: new Places([]) },
  facts: {},
  resolvePath() {
    throw new Error('Where a path leads is not known yet.')
  },
}

export function checkOnlyReads(
  lookUp: Invocation,
  contracts: ReadonlyMap<string, Contract>,
  site: Site,
): void {
  const contract = contracts.get(lookUp.tool)
  if (!contract || onlyRead(abilitiesOf(contract).does) || readsWithConstants(lookUp, contract)) return
  const help = 'A look-up runs before any decision: its contract must only read, and have no url target.'
  site.error(`"${contract.tool}" cannot be used to look up a fact`, help)
}

const onlyRead = (verbs: Iterable<string>) => [...verbs].every((verb) => verb === 'read')

/** Whether the arguments are the same for every call, and select a case that only reads. */
function readsWithConstants({ args }: Invocation, contract: Contract): boolean {
  if (contract.facts.length > 0) return false
  try {
    const constants = Object.entries(args).map(([name, formula]) => [name, fromCel(formula.evaluate({}))])
    const { does, targets } = describeAction(contract, Object.fromEntries(constants), NOWHERE)
    return targets.length === 0 && onlyRead(does)
  } catch {
    // An argument depends on the call, or the contract on what is not known yet.
    return false
  }
}
