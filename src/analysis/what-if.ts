import type { Scope } from '../authority/scope.js'
import { mayHaveRun } from '../history/events.js'
import type { Policy } from '../policy/program/compile.js'
import type { LogReader } from '../store/log-reader.js'
import type { Recorded, RecordedDecision, Verdict } from '../verify/replay/recorded.js'
import { type Case, World } from '../verify/replay/world.js'

interface Ruling {
  verdict: Verdict
  rule?: string
}

export interface Change extends Pick<RecordedDecision, 'time' | 'principal' | 'agent' | 'request' | 'tool'> {
  receipt: number
  was: Ruling
  wouldBe: Ruling & { reason?: string }
}

export interface Comparison {
  compared: number
  changed: number
  /** Answered before they were judged, or erased since. */
  skipped: number
}

export interface WhatIfOptions {
  sinceTime?: number
  onChange(change: Change): void
  onProgress?(seq: number): void
}

/**
 * Judges each recorded call under the candidate. History stays what it was: a call that ran is in it even if
 * the candidate would have denied it, because nobody can tell what the agent would have done next.
 */
export async function whatIf(
  reader: LogReader,
  candidate: Policy,
  { sinceTime = 0, onChange, onProgress }: WhatIfOptions,
): Promise<Comparison> {
  const counts = { compared: 0, changed: 0, skipped: 0 }
  if ((await reader.positions()).every(({ time }) => time < sinceTime)) return counts
  const { archive } = reader
  const world = new World(
    (seq) => archive?.evidence(Number(seq)),
    (seq) => archive?.event(seq),
  )
  const compare = (receipt: RecordedDecision, evidence: string | undefined) => {
    const { seq, time, principal, agent, request, tool } = receipt
    const recorded = world.caseOf(receipt, evidence)
    const decision =
      recorded?.evidence.standing && world.decide(regranted(recorded, candidate), candidate, false)
    const isKnown = decision && !world.scratch.get('erased', request)
    if (mayHaveRun(receipt)) {
      if (recorded && decision?.call) world.addPermitted(recorded, decision.call, candidate)
      else world.noteGap(receipt)
      if (!recorded) world.scratch.put(['erased', request], true)
    }
    if (time < sinceTime) return
    counts[isKnown ? 'compared' : 'skipped']++
    const was = rulingOf(receipt)
    if (!isKnown || was.verdict === decision.verdict) return
    counts.changed++
    const wouldBe = {
      verdict: decision.verdict,
      rule: decision.verdict === 'permit' ? undefined : decision.rule,
      reason: decision.verdict === 'deny' ? decision.reason : undefined,
    }
    onChange({ receipt: seq, time, principal, agent, request, tool, was, wouldBe })
  }

  try {
    for await (const { seq, text, evidence } of reader.entries(0, 'when-asked')) {
      const receipt = JSON.parse(text) as Recorded
      if (receipt.kind === 'decision') compare(receipt, evidence?.text)
      else
        world.take(
          receipt,
          evidence && archive ? Object.assign(evidence, { place: String(seq) }) : evidence,
          candidate,
        )
      onProgress?.(seq)
    }
    return counts
  } finally {
    world.scratch.close()
  }
}

/** What the policy said. An approver's rejection, or a full queue, denies a call that the policy held. */
function rulingOf({ verdict, rule, hold }: RecordedDecision): Ruling {
  const wasHeld = verdict === 'deny' && (hold !== undefined || rule === 'too-many-holds')
  return { verdict: wasHeld ? 'hold' : verdict, rule }
}

/** The token as it was issued, less the tools that the candidate no longer gives its agent. */
function regranted(recorded: Case, { agents }: Policy): Case {
  const granted = agents.get(recorded.scope.agent)?.tools
  const scope: Scope = {
    ...recorded.scope,
    tools: recorded.scope.tools.filter((tool) => granted?.includes(tool) ?? true),
  }
  return { ...recorded, scope }
}
