import { useEffect, useState } from 'react'
import { type About, about, finishSignIn } from './api.js'
import { isSignedOut, refresh, useAnswer } from './data.js'
import { SignInPage } from './pages/sign-in.js'
import { Failure } from './parts/states.js'
import { Shell } from './shell.js'

interface Start {
  deployment?: About
  error?: Error
}

export function App() {
  const [start, setStart] = useState<Start>()
  useEffect(() => {
    const begin = async () => {
      const [signedIn, deployment] = await Promise.allSettled([finishSignIn(), about()])
      setStart({
        deployment: deployment.status === 'fulfilled' ? deployment.value : undefined,
        error: signedIn.status === 'rejected' ? signedIn.reason : undefined,
      })
      refresh()
    }
    // Signing in from another tab signs this one in too.
    for (const event of ['hashchange', 'storage']) addEventListener(event, begin)
    void begin()
  }, [])
  return start && <Session {...start} />
}

function Session({ deployment, error }: Start) {
  const status = useAnswer('console/status', {})
  const isOut = isSignedOut(status.error)
  return (
    <>
      {(status.value ?? deployment)?.mode === 'observe' && (
        <aside className="observing" aria-label="Mode">
          <strong>Observe mode.</strong> Rules are recorded and not enforced. Tokens and stops still are.
        </aside>
      )}
      {isOut && <SignInPage deployment={deployment} error={error} />}
      {!isOut && (status.value ? <Shell status={status.value} /> : <Failure error={status.error} />)}
    </>
  )
}
