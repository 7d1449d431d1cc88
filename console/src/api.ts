import { type ErrorCode, InterlockError } from '../../src/base/errors.js'
import { parseJson } from '../../src/base/parse-json.js'
import type { InputOf, OperationName, OutputOf } from '../../src/server/api/api.js'
import { forgetKey, newKey } from './signing.js'

export type { InputOf, OperationName, OutputOf }

const PROOF = 'interlock-proof'
/** An answer wraps arguments, which may themselves be nested as deeply as a request allows. */
const MAX_ANSWER_DEPTH = 96

const unanswered = (how = '') =>
  new InterlockError('unavailable', `Interlock does not answer${how}. What you see may be out of date.`)

async function post(path: string, input: unknown, patienceMs?: number): Promise<unknown> {
  let response: Response | undefined
  let body: { error?: { code?: ErrorCode; message: string } } | null
  try {
    response = await fetch(`/console/${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', [PROOF]: localStorage.getItem(PROOF) ?? '' },
      body: JSON.stringify(input),
      signal: patienceMs ? AbortSignal.timeout(patienceMs) : undefined,
    })
    // JSON.parse would round a long number, and show an amount other than the one that runs.
    body = parseJson(await response.text(), MAX_ANSWER_DEPTH) as typeof body
  } catch {
    if (!response || response.ok) throw unanswered()
    body = null
  }
  if (response.ok) return body
  if (typeof body?.error?.code === 'string') throw new InterlockError(body.error.code, body.error.message)
  throw unanswered(`: a proxy before it says ${response.status}`)
}

export const ask = <Name extends OperationName>(name: Name, input: InputOf<Name>, patienceMs?: number) =>
  post(`api/${name}`, input, patienceMs) as Promise<OutputOf<Name>>

export interface About {
  mode: 'enforce' | 'observe'
  openId: boolean
  /** For a browser on the server's own machine: commands that sign in, as they can be typed. */
  commands?: Record<string, string>
}

export const about = () => post('about', {}) as Promise<About>

/** Takes what a sign-in left in the address's fragment, and keeps it out of the browser's history. */
export async function finishSignIn(): Promise<void> {
  const fragment = new URLSearchParams(location.hash.slice(1))
  const [link, isStranger] = [fragment.get('link'), fragment.has('not-an-approver')]
  if (!link && !isStranger) return
  history.replaceState(null, '', location.pathname)
  if (isStranger) throw new InterlockError('refused', 'No approver in the policy has your verified address.')
  const { proof } = (await post('sign-in', { link })) as { proof: string }
  localStorage.setItem(PROOF, proof)
  await ask('keys/enrol', await newKey(fragment.get('vouch')))
}

export async function signOut(): Promise<void> {
  await post('sign-out', {})
  localStorage.removeItem(PROOF)
  await forgetKey()
}
