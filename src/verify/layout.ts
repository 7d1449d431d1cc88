import { join } from 'node:path'
import { z } from 'zod'

export const EXPORT_FORMAT = 1

export const FILES = {
  manifest: 'export.json',
  receipts: 'receipts.jsonl',
  seals: 'seals.jsonl',
  evidence: 'evidence.jsonl',
  checkpoints: 'checkpoints',
} as const

export const noteFileOf = (folder: string, log: string) => join(folder, FILES.checkpoints, `${log}.note`)

const hashes = z.array(z.base64()).max(64)

const proofs = z.object({
  receipt: z
    .object({
      text: z.string(),
      evidence: z.object({ salt: z.string(), text: z.string() }).optional(),
      hashes,
    })
    .optional(),
  consistency: z.array(z.object({ log: z.string(), from: z.int(), hashes })),
})

/** An export has either proofs or the whole log. */
export const manifestFormat = z.object({ proofs: proofs.optional() })

export type Proofs = z.output<typeof proofs>
