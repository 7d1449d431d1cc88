import type { About } from '../api.js'
import { Failure } from '../parts/states.js'
import { useAddress, withQuery } from '../router.js'

export function SignInPage({ deployment, error }: { deployment?: About; error?: Error }) {
  const { openId: hasOpenId, commands } = deployment ?? {}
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
      {Object.entries(commands ?? { '': 'interlock console --as NAME' }).map(([approver, command]) => (
        <div key={approver}>
          {approver && <p className="quiet">As {approver}:</p>}
          <div className="code">{hold ? `${command} ${hold}` : command}</div>
        </div>
      ))}
      <p className="quiet">
        {!commands && "Run it beside interlock.yaml. NAME is one of the policy's approvers. "}The link works
        once.
      </p>
    </main>
  )
}
