import { useEffect, useState } from 'react'
import { InterlockError } from '../../src/base/errors.js'
import { ask, type InputOf, type OperationName, type OutputOf } from './api.js'

export const LIVE_MS = 2000
/** An answer that is slow to make is asked for less often, so that an open page never weighs on calls. */
const REST_PER_MS_TAKEN = 10
const LONGEST_REST_MS = 10_000
const PATIENCE_MS = 15_000

/** `change`: everything should load again. `answer`: the server has just answered. */
const news = new EventTarget()

export const refresh = () => news.dispatchEvent(new Event('change'))

export interface Loaded<Value> {
  value?: Value
  error?: Error
}

const hasCode = (error: Error | undefined, code: InterlockError['code']) =>
  error instanceof InterlockError && error.code === code

export const isSignedOut = (error?: Error) => hasCode(error, 'unauthenticated')

/**
 * An operation's answer, kept true for as long as the page is in view. It is the only way in which a page gets
 * data, and it cannot be told to stop following. Only an outage leaves the last answer in view, beneath its error.
 */
export function useAnswer<Name extends OperationName>(
  name: Name,
  input: InputOf<Name>,
): Loaded<OutputOf<Name>> {
  const asked = JSON.stringify(input)
  const [state, setState] = useState<Loaded<OutputOf<Name>> & { asked?: string }>({})
  useEffect(() => {
    let timer: number | undefined
    let latest = 0
    const load = async () => {
      clearTimeout(timer)
      const turn = ++latest
      const startedAt = performance.now()
      const answer: Loaded<OutputOf<Name>> = await ask(name, JSON.parse(asked), PATIENCE_MS).then(
        (value) => ({ value }),
        (error: Error) => ({ error }),
      )
      if (turn !== latest) return
      const isOutage = hasCode(answer.error, 'unavailable')
      setState((last) => ({
        value: isOutage && last.asked === asked ? last.value : undefined,
        ...answer,
        asked,
      }))
      if (!answer.error) news.dispatchEvent(new Event('answer'))
      if (document.hidden || isSignedOut(answer.error)) return
      const restMs = isOutage
        ? 0
        : Math.min(LONGEST_REST_MS, REST_PER_MS_TAKEN * (performance.now() - startedAt))
      timer = window.setTimeout(load, Math.max(LIVE_MS, restMs))
    }
    const leaving = new AbortController()
    news.addEventListener('change', load, leaving)
    document.addEventListener('visibilitychange', load, leaving)
    void load()
    return () => {
      latest++
      clearTimeout(timer)
      leaving.abort()
    }
  }, [name, asked])
  return state.asked === asked ? state : {}
}

/** Two answers as one, for a page that needs both. */
export function both<First, Second>(first: Loaded<First>, second: Loaded<Second>): Loaded<[First, Second]> {
  return {
    value: first.value && second.value && [first.value, second.value],
    error: first.error ?? second.error,
  }
}

/** Runs one action at a time, and keeps its failure to show. An outage is forgotten once the server answers again. */
export function useAction() {
  const [state, setState] = useState<{ isBusy?: boolean; error?: Error }>({})
  useEffect(() => {
    if (!hasCode(state.error, 'unavailable')) return
    const leaving = new AbortController()
    // Long enough to be read, even if only that one request failed.
    const listen = () => news.addEventListener('answer', () => setState({}), leaving)
    const timer = setTimeout(listen, 2 * LIVE_MS)
    return () => {
      clearTimeout(timer)
      leaving.abort()
    }
  }, [state.error])
  const run = async (action: () => Promise<unknown>) => {
    if (state.isBusy) return
    setState({ isBusy: true })
    setState(
      await action().then(
        () => ({}),
        (error: Error) => ({ error }),
      ),
    )
    refresh()
  }
  return { ...state, run }
}
