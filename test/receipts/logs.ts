import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { approverKeysOf } from '../../src/deployment/approver-keys.js'
import { link, salted, seal } from '../../src/receipts/chain.js'
import { exportLog } from '../../src/records/export.js'
import { keyringIn, publicKeysOf } from '../../src/records/public-keys.js'
import { withReader } from '../../src/records/reader.js'
import { Fault } from '../../src/verify/fault.js'
import { Keys } from '../../src/verify/keys.js'
import { replayExport } from '../../src/verify/replay/replay.js'
import { verifyExport } from '../../src/verify/verify.js'

export const linesIn = (file) => readFileSync(file, 'utf8').trimEnd().split('\n')

export function editLines(file, edit) {
  const lines = linesIn(file)
  writeFileSync(file, (edit(lines) ?? lines).map((line) => `${line}\n`).join(''))
}

/** An export of a stage's log, and the ways in which a dishonest operator could make another. */
export class Exported {
  static async of(stage, name = 'export', options = {}) {
    const exported = new Exported()
    exported.data = stage.parts.deployment.data
    exported.folder = stage.project.path(name)
    await withReader(exported.data, (reader) => exportLog(exported.data, reader, exported.folder, options))
    exported.keys = [...publicKeysOf(exported.data), ...approverKeysOf(exported.data)]
    return exported
  }

  path(name) {
    return join(this.folder, name)
  }

  get receipts() {
    return linesIn(this.path('receipts.jsonl')).map((line) => JSON.parse(line))
  }

  /** The result, or the fault as `{ receipt, reason }`. */
  verify({ keys = this.keys, replay = false, ...options } = {}) {
    try {
      const asked = { folder: this.folder, keys: new Keys(keys), ...options }
      return replay ? replayExport(asked).replay : verifyExport(asked)
    } catch (error) {
      if (error instanceof Fault) return { receipt: error.receipt, reason: error.message }
      throw error
    }
  }

  replay() {
    return this.verify({ replay: true })
  }

  /** Edits `{ receipt, evidence, isErased }` entries, then links, seals and checkpoints them with the real keys. */
  async forge(edit, options = {}) {
    const kept = new Map(
      linesIn(this.path('evidence.jsonl'))
        .map((line) => JSON.parse(line))
        .map((row) => [row.seq, row]),
    )
    const entries = this.receipts.map((receipt) => ({ receipt, evidence: kept.get(receipt.seq)?.text }))
    const key = keyringIn(this.data, 'decider').current
    const ends = new Map()
    const rows = (edit(entries) ?? entries).map(({ receipt, evidence: text, isErased }) => {
      const { log, seq, time } = receipt
      const evidence =
        text === undefined
          ? undefined
          : text === kept.get(seq)?.text
            ? { ...kept.get(seq), digest: receipt.evidence }
            : salted(text)
      const start = ends.get(log)?.head ?? { log, size: 0, hash: '' }
      const linked = link({ ...receipt, evidence: evidence?.digest }, start)
      ends.set(log, { head: linked.head, seq, time })
      const stored = isErased ? undefined : evidence && { salt: evidence.salt, text }
      return { log, seq, text: linked.text, seal: seal(linked.head, key), evidence: stored }
    })
    const reader = {
      positions: async () => [...ends.values()],
      chain: async (log, afterSeq, limit) =>
        rows.filter((row) => row.log === log && row.seq > afterSeq).slice(0, limit),
      entries: (afterSeq) => rows.filter(({ seq }) => seq > afterSeq),
      snapshot: (work) => work(),
    }
    rmSync(join(this.data.path, 'checkpoints.json'), { force: true })
    await exportLog(this.data, reader, this.folder, options)
    return this
  }
}

/** Takes the evidence of the chosen entries, and adds the receipt that says so. */
export function erase(entries, isChosen) {
  const chosen = entries.filter((entry) => entry.evidence !== undefined && isChosen(entry.receipt))
  for (const entry of chosen) entry.isErased = true
  const { log, seq, time } = entries.at(-1).receipt
  const erased = chosen.map(({ receipt }) => [receipt.seq, receipt.seq])
  entries.push({ receipt: { kind: 'erasure', log, seq: seq + 1, time, by: 'operator', erased } })
}
