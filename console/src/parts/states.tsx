import type { ReactNode } from 'react'
import type { Loaded } from '../data.js'
import { Text } from './text.js'

export type Tone = 'good' | 'wary' | 'bad' | 'plain'

export function Heading({ title, children }: { title: ReactNode; children?: ReactNode }) {
  return (
    <div className="heading">
      <h1>{title}</h1>
      {children && <p>{children}</p>}
    </div>
  )
}

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>
}

export function Empty({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  )
}

export function Failure({ error }: { error?: Error }) {
  return (
    error && (
      <p role="alert" className="notice bad">
        <Text isBlock>{error.message}</Text>
      </p>
    )
  )
}

/** The last answer stays in view beneath a failure to load a newer one. */
export function Answered<Value>({
  by,
  children,
}: {
  by: Loaded<Value>
  children: (value: Value) => ReactNode
}) {
  return (
    <>
      <Failure error={by.error} />
      {by.value === undefined ? !by.error && <p className="loading">Loading…</p> : children(by.value)}
    </>
  )
}
