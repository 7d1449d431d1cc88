/** The worst first. */
export const STATUSES = ['not met', 'needs a person', 'met'] as const
export type Status = (typeof STATUSES)[number]

/** One piece of evidence about a property. */
export interface Finding {
  status: Status
  says: string
}

export const met = (says: string): Finding => ({ status: 'met', says })
export const notMet = (says: string): Finding => ({ status: 'not met', says })
export const needsPerson = (says: string): Finding => ({ status: 'needs a person', says })

/** A property is as good as its worst finding, and is not met for want of any. */
export function statusOf(findings: readonly Finding[]): Status {
  return STATUSES.find((status) => findings.some((each) => each.status === status)) ?? 'needs a person'
}
