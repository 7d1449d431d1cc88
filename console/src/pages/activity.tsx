import type { InputOf } from '../api.js'
import { useAnswer } from '../data.js'
import { Pager, Receipts, VERDICTS } from '../parts/receipts.js'
import { Answered, Empty, Heading } from '../parts/states.js'
import { Link, navigate, useAddress, withQuery } from '../router.js'

const FILTERS = { agent: 'Agent', principal: 'Principal', rule: 'Rule' }

export function ActivityPage() {
  const { query } = useAddress()
  const { before, ...filters } = Object.fromEntries(query)
  const input = { ...filters, beforeSeq: before } as InputOf<'activity/list'>
  const page = useAnswer('activity/list', input)
  const apply = (form: FormData) =>
    navigate(withQuery('activity', Object.fromEntries(form) as Record<string, string>))
  return (
    <>
      <Heading title="Activity">
        {before ? `Receipts before #${before}.` : 'Every receipt, as it is written.'}
      </Heading>
      <form className="filters" action={apply}>
        <label>
          Verdict
          <select key={filters.verdict} name="verdict" defaultValue={filters.verdict}>
            <option value="">Any</option>
            {Object.entries(VERDICTS).map(([verdict, { label }]) => (
              <option key={verdict} value={verdict}>
                {label}
              </option>
            ))}
          </select>
        </label>
        {Object.entries(FILTERS).map(([name, label]) => (
          <label key={name}>
            {label}
            <input name={name} defaultValue={filters[name] ?? ''} placeholder="Any" autoCapitalize="off" />
          </label>
        ))}
        <button type="submit">Filter</button>
      </form>
      <Answered by={page}>
        {({ rows, older }) => (
          <>
            {rows.length > 0 && <Receipts rows={rows} />}
            {rows.length === 0 && query.size === 0 && !older && (
              <Empty title="No agent has called yet">
                Give one a token with <code>interlock token</code>, or set up a client with{' '}
                <code>interlock init</code>.
              </Empty>
            )}
            {rows.length === 0 && (query.size > 0 || older) && (
              <Empty title={older ? `Nothing matches back to receipt #${older}` : 'Nothing matches'}>
                Names must match whole. <Link to="activity">Clear the filters</Link>.
              </Empty>
            )}
            <Pager path="activity" query={query} older={older} />
          </>
        )}
      </Answered>
    </>
  )
}
