import { useEffect, useState } from 'react'
import { InterlockError } from '../../src/base/errors.js'
import { ask, type InputOf, type OperationName, type OutputOf } from './api.js'

export const LIVE_MS = 2000

const changes = new EventTarget()

/** Has everything on the page load again. */
export const refresh = () => changes.dispatchEvent(new Event('change'))

export interface Loaded<Value> {
  value?: Value
  error?: Error
}

export const isSignedOut = (error?: Error) =>
  error instanceof InterlockError && error.code === 'unauthenticated'

/** An operation's answer: loaded again after each action, and with `everyMs`, for as long as the page is in view. */
export function useAnswer<Name extends OperationName>(
  name: Name,
  input: InputOf<Name>,
  everyMs?: number,
): Loaded<OutputOf<Name>> {
  const asked = JSON.stringify(input)
  const [state, setState] = useState<Loaded<OutputOf<Name>> & { asked?: string }>({})
  useEffect(() => {
    let timer: number | undefined
    let latest = 0
    const load = async () => {
      clearTimeout(timer)
      const turn = ++latest
      const answer = await ask(name, JSON.parse(asked)).then(
        (value) => ({ value, error: undefined }),
        (error: Error) => ({ error }),
      )
      if (turn !== latest) return
      setState((last) => ({ ...(last.asked === asked && last), ...answer, asked }))
      if (everyMs && !document.hidden && !isSignedOut(answer.error)) timer = window.setTimeout(load, everyMs)
    }
    const leaving = new AbortController()
    changes.addEventListener('change', load, leaving)
    document.addEventListener('visibilitychange', load, leaving)
    void load()
    return () => {
      latest++
      clearTimeout(timer)
      leaving.abort()
    }
  }, [name, asked, everyMs])
  return state.asked === asked ? state : {}
}

/** Runs one action at a time, and keeps its failure to show. */
export function useAction() {
  const [state, setState] = useState<{ isBusy?: boolean; error?: Error }>({})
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
