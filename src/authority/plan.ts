import type { JsonObject } from '../base/json.js'
import type { Limits } from '../policy/policy.js'
import { brokenLimit } from './limits.js'

export interface PlanStep {
  tool: string
  limits?: Limits[string]
  /** How often the step may run in a row. */
  times: number
  optional: boolean
}

/** A launcher's signed plan, as the tokens of its task carry it. */
export interface BoundPlan {
  /** The task that was bound. Its children share its progress. */
  task: string
  digest: string
  steps: readonly PlanStep[]
}

export interface PlanProgress {
  step: number
  /** How often that step has run. */
  runs: number
}

export const PLAN_START: PlanProgress = { step: 0, runs: 0 }

/** Where the plan would stand after this call; undefined if the call is not a step that may come next. */
export function followPlan(
  { steps }: BoundPlan,
  progress: PlanProgress,
  call: { tool: string; args: JsonObject },
  realPath: (text: string) => string,
): PlanProgress | undefined {
  for (const [step, { tool, limits, times, optional }] of steps.entries()) {
    if (step < progress.step) continue
    const runs = step === progress.step ? progress.runs : 0
    if (runs < times && tool === call.tool && !brokenLimit(limits, call.args, realPath))
      return { step, runs: runs + 1 }
    if (runs === 0 && !optional) return undefined
  }
  return undefined
}
