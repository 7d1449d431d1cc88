import type { Scope } from '../authority/scope.js'

/** A service that may open tasks. A list that is absent sets no limit. */
export interface Launcher {
  name: string
  tenant: string
  agents?: readonly string[]
  principals?: readonly string[]
}

export interface Work {
  principal: string
  agent?: string
}

/** A derived task belongs to whoever may launch the first of its chain. */
export const workOf = ({ principal, agent, chain }: Scope): Work => ({
  principal,
  agent: chain[0]?.agent ?? agent,
})

/** Why the launcher may not start this work in its tenant; undefined if it may. */
export function beyondLauncher({ name, agents, principals }: Launcher, { agent, principal }: Work) {
  if (agent !== undefined && agents?.includes(agent) === false)
    return `Launcher "${name}" may launch only: ${agents.join(', ')}.`
  if (principals?.includes(principal) === false) return `Launcher "${name}" may not act for this principal.`
  return undefined
}
