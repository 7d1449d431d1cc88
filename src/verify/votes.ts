import { verify } from 'node:crypto'
import { z } from 'zod'
import { Fault } from './fault.js'
import { keyObjectOf, type ListedKey, publicKeyText } from './keys.js'
import type { Receipt } from './receipt.js'

export const signatureFormat = z.strictObject({ key: publicKeyText, signature: z.base64().length(88) })
export const countersignatureFormat = z.strictObject({
  own: signatureFormat,
  link: signatureFormat,
  until: z.int(),
})

const voteFormat = z.object({
  approver: z.string(),
  hold: z.string(),
  verdict: z.string(),
  shareMs: z.int().positive().optional(),
  signed: signatureFormat.extend({ receipt: z.int(), action: z.string(), policy: z.string() }).optional(),
})

const enrolmentFormat = z.object({
  approver: z.string(),
  key: publicKeyText,
  time: z.int(),
  expiresAt: z.int(),
  countersigned: countersignatureFormat.optional(),
})

type Vote = z.output<typeof voteFormat>
type Enrolment = z.output<typeof enrolmentFormat>

function signs({ key, signature }: z.output<typeof signatureFormat>, lines: (string | number)[]): boolean {
  return verify(
    null,
    Buffer.from(`${lines.join('\n')}\n`),
    keyObjectOf(key),
    Buffer.from(signature, 'base64'),
  )
}

export function isSigned({ approver, hold, verdict, shareMs, signed }: Vote): boolean {
  if (!signed) return false
  const { receipt, action, policy } = signed
  const share = shareMs ? [shareMs] : []
  return signs(signed, ['interlock vote v1', approver, hold, receipt, action, policy, verdict, ...share])
}

export function isCountersigned(enrolment: Enrolment, ownKeys: readonly string[]): boolean {
  if (!enrolment.countersigned) return false
  const { own, link, until } = enrolment.countersigned
  return (
    ownKeys.includes(own.key) &&
    enrolment.time <= until &&
    signs(own, ['interlock link v1', enrolment.approver, link.key, until]) &&
    signs(link, ['interlock browser v1', enrolment.key])
  )
}

export interface VoteCounts {
  /** By the approver's own key, or by a browser's key that it vouches for. */
  signed: number
  /** By a browser's key, which is the approver's on the server's word alone. */
  enrolled: number
  unsigned: number
}

/** Checks each signed vote against the approvers' keys, and against the decision that made its hold. */
export class VoteChecker {
  readonly counts: VoteCounts = { signed: 0, enrolled: 0, unsigned: 0 }
  /** What each hold that can still be decided shows. */
  readonly #shown = new Map<unknown, string>()
  readonly #enrolments = new Map<string, Enrolment>()

  constructor(private readonly approvers: readonly ListedKey[]) {}

  take(receipt: Receipt & { hold?: unknown; verdict?: unknown; policy?: unknown; state?: unknown }): void {
    const { kind, hold, verdict, seq } = receipt
    if (kind === 'enrolment') this.#enrol(parsed(enrolmentFormat, receipt), seq)
    if (kind === 'vote') this.counts[this.#check(parsed(voteFormat, receipt), receipt)]++
    if (hold === undefined) return
    if (verdict === 'hold' && !this.#shown.has(hold))
      this.#shown.set(hold, [seq, receipt.evidence, receipt.policy].join())
    const isClosed = kind === 'hold' && receipt.state !== 'escalated' && receipt.state !== 'carried'
    if (verdict === 'permit' || verdict === 'reject' || isClosed) this.#shown.delete(hold)
  }

  #keysOf(approver: string): string[] {
    return this.approvers.filter(({ name }) => name === approver).map(({ publicKey }) => publicKey)
  }

  #enrol(enrolment: Enrolment, seq: number): void {
    const { approver, key, countersigned } = enrolment
    if (countersigned && !isCountersigned(enrolment, this.#keysOf(approver)))
      throw new Fault(`It is not countersigned by a key that is listed for "${approver}".`, seq)
    this.#enrolments.set(`${approver}\n${key}`, enrolment)
  }

  #check(vote: Vote, { seq, time }: Receipt): keyof VoteCounts {
    const { approver, hold, signed } = vote
    if (!signed) return 'unsigned'
    if (!isSigned(vote)) throw new Fault(`It is not what "${approver}" signed.`, seq)
    if (!this.#shown.has(hold))
      throw new Fault(`No call waits in hold ${hold}: it has ended, or its receipt is missing.`, seq)
    if (this.#shown.get(hold) !== [signed.receipt, signed.action, signed.policy].join())
      throw new Fault(`"${approver}" signed for another call than the one that waits in hold ${hold}.`, seq)
    if (this.#keysOf(approver).includes(signed.key)) return 'signed'
    const enrolment = this.#enrolments.get(`${approver}\n${signed.key}`)
    if (!enrolment || time > enrolment.expiresAt)
      throw new Fault(`Its key is neither listed nor enrolled for "${approver}".`, seq)
    return enrolment.countersigned ? 'signed' : 'enrolled'
  }
}

function parsed<Format extends z.ZodType>(format: Format, receipt: Receipt): z.output<Format> {
  const { data } = format.safeParse(receipt)
  if (!data) throw new Fault(`It is not a well-formed ${receipt.kind}.`, receipt.seq)
  return data
}
