import { useState } from 'react'
import type { Cause } from '../../../src/analysis/explain/causes.js'
import { counted } from '../../../src/base/wording.js'
import { useAnswer } from '../data.js'
import { Link, withQuery } from '../router.js'
import { Answered } from './states.js'
import { Folded, Text } from './text.js'
import { Time } from './time.js'

/** The untrusted inputs that named what a call was aimed at. `isPartial`: some input could not be searched. */
export function Causes({ causes, isPartial }: { causes: readonly Cause[]; isPartial: boolean }) {
  return (
    <section className="card padded" aria-label="Cause">
      <h2>Cause</h2>
      {causes.length === 0 && (
        <p>
          <strong>Not found.</strong> No untrusted input {isPartial && 'that could be searched '}names this
          call's target or values. {isPartial && 'Something was erased, secret or too large. '}An instruction
          in other words would not be found.
        </p>
      )}
      {causes.map(({ seq, kind, request, document, passages, time }) => (
        <section key={seq}>
          <p>
            <Link to={withQuery(`requests/${request}`, { call: kind === 'call' ? seq : undefined })}>
              <strong>
                <Text>{document}</Text>
              </strong>
            </Link>{' '}
            <span className="quiet">
              #{seq} · <Time at={time} />
            </span>
          </p>
          {passages.map((passage) => (
            <Folded key={passage} className="quote untrusted">
              {passage}
            </Folded>
          ))}
          {kind === 'call' && <Readers call={seq} />}
        </section>
      ))}
    </section>
  )
}

export function Readers({ call }: { call: number }) {
  const [beforeSeq, setBeforeSeq] = useState<number>()
  return (
    <Answered by={useAnswer('receipts/readers', { call, beforeSeq })}>
      {({ readers, older, hasErasures }) => (
        <div className="readers">
          <p className="quiet">
            {readers.length === 0 && !older && !beforeSeq
              ? 'No other request read it.'
              : `Also read by ${counted(readers.length, beforeSeq ? 'earlier request' : 'other request')}${older ? `, back to #${older}` : ''}:`}
            {hasErasures && ' (Erased calls are left out.)'}
          </p>
          <ul>
            {readers.map(({ request, principal, agent, time }) => (
              <li key={request}>
                <Link to={`requests/${request}`}>
                  <Text>{`${agent} for ${principal}`}</Text>
                </Link>{' '}
                <span className="quiet">
                  <Time at={time} />
                </span>
              </li>
            ))}
          </ul>
          {older && (
            <button type="button" className="plain" onClick={() => setBeforeSeq(older)}>
              Earlier readers
            </button>
          )}
        </div>
      )}
    </Answered>
  )
}
