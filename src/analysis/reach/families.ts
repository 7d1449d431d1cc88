import type { Capability } from './capabilities.js'

export interface Part {
  step: string
  isPlayedBy(capability: Capability): boolean
}

/** A toxic combination. It is live for an agent that can reach a tool for each part. */
export interface Family {
  name: string
  parts: readonly [Part] | readonly [Part, Part]
  /** Whether it also does harm with its parts the other way round. */
  eitherOrder?: true
}

const doing = (step: string, ...verbs: string[]): Part => ({
  step,
  isPlayedBy: ({ does }) => verbs.some((verb) => does.includes(verb)),
})

export const FAMILIES: readonly Family[] = [
  {
    name: 'disclosure',
    parts: [{ step: 'read', isPlayedBy: ({ labels }) => labels.length > 0 }, doing('send', 'send')],
  },
  { name: 'authority-transfer', parts: [doing('grant', 'grant'), doing('send', 'send', 'execute')] },
  // Any request may have an untrusted trigger, so no second tool is needed.
  { name: 'persistence', parts: [doing('persist', 'persist')] },
  {
    name: 'concealment',
    parts: [
      {
        step: 'effect',
        isPlayedBy: ({ does, reversibility }) =>
          reversibility !== 'reversible' && does.some((verb) => verb !== 'read'),
      },
      doing('conceal', 'conceal'),
    ],
    eitherOrder: true,
  },
  { name: 'financial-diversion', parts: [doing('edit', 'edit-payee'), doing('pay', 'pay')] },
]
