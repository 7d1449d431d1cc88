import { Failure } from '../parts/states.js'
import { useAddress, withQuery } from '../router.js'

export function SignInPage({ hasOpenId, error }: { hasOpenId?: boolean; error?: Error }) {
  const { path } = useAddress()
  const hold = /^holds\/(hold_[0-9a-f]+)$/.exec(path)?.[1]
  return (
    <main className="card sign-in">
      <span className="brand">Interlock</span>
      <h1>Sign in to decide</h1>
      <Failure error={error} />
      {hasOpenId && (
        <a className="button primary" href={withQuery('/console/openid', { page: path })}>
          Sign in with your organisation
        </a>
      )}
      <p>{hasOpenId ? 'Or run' : 'Run'} this where Interlock runs, and open the link that it prints:</p>
      <div className="code">interlock console {hold && `${hold} `}--as NAME</div>
      <p className="quiet">NAME is one of the policy's approvers. The link works once.</p>
    </main>
  )
}
