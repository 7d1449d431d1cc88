import type { Fate } from '../../../src/analysis/approval-counts.js'
import { counted } from '../../../src/base/wording.js'
import { useAnswer } from '../data.js'
import { Answered, Empty, Heading } from '../parts/states.js'
import { Folded } from '../parts/text.js'
import { Link, withQuery } from '../router.js'

const FATES: readonly Fate[] = ['approved', 'rejected', 'expired', 'waiting', 'overtaken']

export function CountsPage() {
  const counts = useAnswer('approvals/counts', {})
  return (
    <>
      <Heading title="Approval counts">
        {counts.value?.holds ? `How the last ${counted(counts.value.holds, 'hold')} ended. ` : ''}A question
        that always gets a yes is better answered once, in the policy.
      </Heading>
      <Answered by={counts}>
        {({ rules }) =>
          rules.length === 0 ? (
            <Empty title="No call has been held">
              Approve the same outcome three times, and a template for it is drafted here.
            </Empty>
          ) : (
            rules.map((count) => (
              <section key={count.rule} className="card padded">
                <h2>
                  <Link to={withQuery('activity', { rule: count.rule })}>{count.rule}</Link>
                </h2>
                <dl className="tally">
                  {FATES.map((fate) => (
                    <div key={fate} className={count[fate] > 0 ? undefined : 'quiet'}>
                      <dt>{fate}</dt>
                      <dd>{count[fate].toLocaleString('en')}</dd>
                    </div>
                  ))}
                </dl>
                {count.drafts.map(({ approvals, yaml }) => (
                  <div key={yaml}>
                    <p>
                      <strong>Approved {approvals} times, and never rejected.</strong> This draft would let it
                      through with nobody asked, whatever its content. Review it, and add it to the policy.
                    </p>
                    <Folded className="code">{yaml.trimEnd()}</Folded>
                  </div>
                ))}
              </section>
            ))
          )
        }
      </Answered>
    </>
  )
}
