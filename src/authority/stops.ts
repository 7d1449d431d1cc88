import type { Scope } from './scope.js'

export const STOP_KINDS = ['agent', 'token', 'request', 'tool', 'effect'] as const
export type StopKind = (typeof STOP_KINDS)[number]

export interface Stop {
  /** Undefined for every tenant. */
  tenant?: string
  kind: StopKind
  /** A token is named by its task, so that refreshing it does not undo the stop. */
  name: string
  reason: string
  by: string
  receipt: number
  expiresAt?: number
}

/** What a stop is matched against. A call's tool and verbs are not always known yet. */
export interface Stoppable {
  scope: Pick<Scope, 'tenant' | 'request' | 'task' | 'agent' | 'chain'>
  tool?: string
  does?: readonly string[]
}

export function stopCovers(stop: Stop, { scope, tool, does }: Stoppable, now: number): boolean {
  if ((stop.tenant ?? scope.tenant) !== scope.tenant || now >= (stop.expiresAt ?? Infinity)) return false
  // What an agent or token delegated stops with it.
  const lineage = [...scope.chain, scope]
  switch (stop.kind) {
    case 'agent':
      return lineage.some(({ agent }) => agent === stop.name)
    case 'token':
      return lineage.some(({ task }) => task === stop.name)
    case 'request':
      return scope.request === stop.name
    case 'tool':
      return tool === stop.name
    case 'effect':
      return does?.includes(stop.name) ?? false
  }
}

export function describeStop({ kind, name, reason }: Stop): string {
  return `The ${kind} "${name}" has been stopped: ${reason}`
}
