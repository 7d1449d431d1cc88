import { type Shape, shapeOf } from './archive.js'
import type { Call } from './call.js'

const KEPT_PER_SHAPE = 16

export interface RecentOfShape extends Shape {
  calls: number[]
  /** The outcome of the last call that has made way for a newer one. */
  droppedUpTo?: number
  /** The outcomes of `calls`. */
  outcomes: number[]
}

/** A request's last finished calls of each shape. A rare shape, such as a grant, thus stays whole for good. */
export class RecentCalls {
  readonly #byShape = new Map<string, RecentOfShape>()

  constructor(saved: readonly RecentOfShape[] = []) {
    for (const each of saved.length > 0 ? structuredClone(saved) : saved) this.#byShape.set(keyOf(each), each)
  }

  get shapes(): RecentOfShape[] {
    return [...this.#byShape.values()]
  }

  add(call: Call): void {
    const shape = shapeOf(call)
    const key = keyOf(shape)
    const recent = this.#byShape.get(key) ?? { calls: [], outcomes: [], ...shape }
    this.#byShape.set(key, recent)
    recent.outcomes.push(call.outcome?.seq ?? call.id)
    if (recent.calls.push(call.id) <= KEPT_PER_SHAPE) return
    recent.calls.shift()
    recent.droppedUpTo = recent.outcomes.shift()
  }
}

const keyOf = ({ tool, does, labels }: Shape) => JSON.stringify([tool, does, labels])
