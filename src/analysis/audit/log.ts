import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { InterlockError } from '../../base/errors.js'
import { counted } from '../../base/wording.js'
import { approverKeysOf } from '../../deployment/approver-keys.js'
import { exportLog, LineWriter } from '../../records/export.js'
import { publicKeysOf } from '../../records/public-keys.js'
import { withReader } from '../../records/reader.js'
import { Fault } from '../../verify/fault.js'
import { Lines } from '../../verify/files.js'
import { Keys, type ListedKey } from '../../verify/keys.js'
import { FILES } from '../../verify/layout.js'
import type { Checkpoint } from '../../verify/notes.js'
import { checkEvidence, type Evidence, type Receipt } from '../../verify/receipt.js'
import { type Replayed, replayAlong } from '../../verify/replay/replay.js'
import { type Verified, type VerifyOptions, verifyExport } from '../../verify/verify.js'
import type { Subject } from './audit.js'
import { type Finding, met, needsPerson, notMet } from './finding.js'

export interface LogQuestions {
  /** How many receipts to replay. */
  sampleReceipts: number
  /** A witness's keys, and the checkpoints that it kept. */
  witnessKeys: readonly ListedKey[]
  saved: readonly Checkpoint[]
  onProgress?(part: number, step: string): void
}

interface LogFindings {
  replay: Finding[]
  tampering: Finding[]
  verified?: Verified
}

/** What to write in place of one receipt. */
type Edit = (line: string, index: number) => string[]

const FEWEST_RECEIPTS = 3
const faultText = ({ receipt, message }: Fault) => (receipt ? `Receipt ${receipt}: ${message}` : message)

/** P4 and P7, on copies in a temporary folder. */
export async function checkLog(subject: Subject): Promise<LogFindings> {
  const { data } = subject.deployment
  const both = (finding: Finding) => ({ replay: [finding], tampering: [finding] })
  if (!existsSync(data.keyFolder('decider')))
    return both(needsPerson('There is no log yet. Audit again once agents have made calls.'))
  const during = (step: string) => (part: number) => subject.onProgress?.(part, step)
  const scratch = mkdtempSync(join(tmpdir(), 'interlock-audit-'))
  try {
    const folder = join(scratch, 'whole')
    const { takesEvidence, isEvidenceChecked } = evidencePast(subject.sampleReceipts)
    const [activated] = await withReader(data, async (reader) => {
      await exportLog(data, reader, folder, { takesEvidence, onProgress: during('Exporting') })
      return reader.receipts({ kind: 'policy', newestFirst: true, limit: 1 })
    })
    const keys = new Keys([...publicKeysOf(data), ...approverKeysOf(data), ...subject.witnessKeys])
    const options = { folder, keys, saved: subject.saved }
    const { checked: verified, replay: replayed } = replayAlong(folder, subject.sampleReceipts, (onReceipt) =>
      verifyExport({
        ...options,
        isEvidenceChecked,
        onReceipt,
        onProgress: during('Verifying and replaying'),
      }),
    )
    const inForce = activated && JSON.parse(activated.text).policy
    const replay = [checkReplay(replayed, subject.sampleReceipts, verified), checkVersion(subject, inForce)]
    return {
      verified,
      replay,
      tampering: checkTampering({ ...options, onProgress: during('Tampering with a copy') }, verified),
    }
  } catch (error) {
    if (!(error instanceof Fault || error instanceof InterlockError)) throw error
    return both(
      notMet(`The log does not verify. ${error instanceof Fault ? faultText(error) : error.message}`),
    )
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}

/** The evidence that will not be replayed is checked as it is read, and never copied. */
function evidencePast(sampleReceipts: number) {
  let [receipts, lastCopiedSeq] = [0, 0]
  const absent = new Set<number>()
  return {
    takesEvidence(receipt: Pick<Receipt, 'seq' | 'evidence'>, evidence: Evidence | undefined): boolean {
      if (receipts++ < sampleReceipts) lastCopiedSeq = receipt.seq
      else if (evidence) checkEvidence(receipt, evidence)
      else absent.add(receipt.seq)
      return receipt.seq > lastCopiedSeq
    },
    isEvidenceChecked: (seq: number) => seq > lastCopiedSeq && !absent.has(seq),
  }
}

function checkVersion({ policy: { version } }: Subject, inForce: string | undefined): Finding {
  return version === inForce
    ? met(`The policy files are version ${version}, which is the one in force.`)
    : needsPerson(
        `The policy files, which this audit tests, are version ${version}, but ${inForce} is in force.`,
      )
}

/** A decision rests on all the history before it, so the sample is the start of the log. */
function checkReplay(result: Replayed | Fault, sampleReceipts: number, { receipts }: Verified): Finding {
  if (result instanceof Fault)
    return notMet(`A decision does not follow from its policy. ${faultText(result)}`)
  const { replayed, attested, notReplayable } = result
  const where = receipts > sampleReceipts ? `the first ${sampleReceipts} of ${receipts} receipts` : 'the log'
  if (replayed === 0) return needsPerson(`There is no decision to replay in ${where}.`)
  const rest =
    attested + notReplayable > 0
      ? ` ${attested} never reached a rule, and ${notReplayable} rest on erased evidence.`
      : ''
  return met(`Replayed ${counted(replayed, 'decision')} in ${where}, and none came out otherwise.${rest}`)
}

function checkTampering(options: VerifyOptions, { receipts, assurance }: Verified): Finding[] {
  const whole = met(`A copy of the log verifies: ${counted(receipts, 'receipt')}, ${assurance}.`)
  if (receipts < FEWEST_RECEIPTS)
    return [whole, needsPerson('The log is too short to tamper with. Audit again later.')]
  const middle = Math.floor(receipts / 2)
  let heldBack = ''
  const edits: Record<string, Edit> = {
    'one receipt altered': (line, index) => [
      index === middle ? line.replace(/"time":(\d+)/, (_, time) => `"time":${Number(time) + 1}`) : line,
    ],
    'one receipt removed': (line, index) => (index === middle ? [] : [line]),
    'two receipts swapped': (line, index) => {
      if (index !== middle - 1) return index === middle ? [line, heldBack] : [line]
      heldBack = line
      return []
    },
    'its end cut off': (line, index) => (index < receipts - 1 ? [line] : []),
  }
  const copies = Object.entries(edits).map(([damage, edit]) => {
    // The evidence has been checked, and the receipts must show their damage without its help.
    const result = onCopy(options.folder, edit, (folder) =>
      verifyExport({ ...options, folder, withoutEvidence: true }),
    )
    return result instanceof Fault
      ? met(`A copy with ${damage} fails. ${faultText(result)}`)
      : notMet(`A copy with ${damage} still verifies.`)
  })
  const uncounted = notMet(
    'No checkpoint counts the receipts, so whole commits could be cut from the end unseen.',
  )
  return [whole, ...copies, ...(assurance === 'signed' ? [uncounted] : [])]
}

/** Runs a check on a copy of an export whose receipts were edited. The copy has no evidence. */
function onCopy<Result>(folder: string, edit: Edit, check: (copy: string) => Result): Result | Fault {
  const copy = `${folder}-copy`
  const [receipts, evidence] = [join(folder, FILES.receipts), join(folder, FILES.evidence)]
  cpSync(folder, copy, { recursive: true, filter: (file) => file !== receipts && file !== evidence })
  const [lines, edited] = [new Lines(receipts), new LineWriter(join(copy, FILES.receipts))]
  try {
    for (let index = 0, line = lines.next(); line !== undefined; index++, line = lines.next())
      for (const written of edit(line, index)) edited.add(written)
    edited.close()
    return check(copy)
  } catch (error) {
    if (error instanceof Fault) return error
    throw error
  } finally {
    lines.close()
    rmSync(copy, { recursive: true })
  }
}
