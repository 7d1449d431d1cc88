// What approvers sign, as docs/reference/receipts.md states it. Keys and signatures are in base64.

/** The held call, as its receipt has it. */
export interface Shown {
  hold: string
  receipt: number
  /** The digest of that receipt's evidence, which holds the arguments. */
  action: string
  policy: string
}

export interface Signature {
  key: string
  signature: string
}

/** An approver's own key vouches for the key in a sign-in link, and that for the key of a browser. */
export interface Countersignature {
  own: Signature
  link: Signature
  /** When the link runs out. */
  until: number
}

export function voteStatement(approver: string, shown: Shown, verdict: string, shareMs?: number): string {
  const { hold, receipt, action, policy } = shown
  const share = shareMs ? `${shareMs}\n` : ''
  return `interlock vote v1\n${approver}\n${hold}\n${receipt}\n${action}\n${policy}\n${verdict}\n${share}`
}

export const linkStatement = (approver: string, linkKey: string, until: number) =>
  `interlock link v1\n${approver}\n${linkKey}\n${until}\n`

export const browserStatement = (browserKey: string) => `interlock browser v1\n${browserKey}\n`
