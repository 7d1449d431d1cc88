import { ask, type InputOf } from '../api.js'
import { useAnswer } from '../data.js'
import { Actions } from '../parts/actions.js'
import { VERDICTS } from '../parts/describe.js'
import { Pager, Receipts } from '../parts/receipts.js'
import { Answered, Empty, Heading } from '../parts/states.js'
import { Link, navigate, useAddress, withQuery } from '../router.js'

const NAMES = { tool: 'Tool', resource: 'Resource', agent: 'Agent', principal: 'Principal', rule: 'Rule' }
const TIMES = { since: 'From', until: 'Before' }
/** A file is made in the browser's memory. */
const MAX_FILE_CHARACTERS = 100_000_000
/** Without a byte-order mark, Excel does not read CSV as UTF-8. */
const FILES = {
  csv: { name: 'interlock-log.csv', start: '\ufeff' },
  ocsf: { name: 'interlock-log.ocsf.jsonl', start: '' },
}

type Query = Omit<InputOf<'activity/export'>, 'format'>

const timeOf = (text: string | undefined) => (text ? Date.parse(text) : undefined)
/** The address holds a time with its zone, so that a link means the same to a colleague. A field holds local time. */
function localText(text: string | undefined): string {
  const time = timeOf(text)
  return time ? new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : ''
}

async function download(format: keyof typeof FILES, query: Query): Promise<void> {
  const { name, start } = FILES[format]
  let all = start
  let beforeSeq: number | undefined
  do {
    const { text, older } = await ask('activity/export', { ...query, format, beforeSeq })
    all += text
    beforeSeq = older
    if (all.length > MAX_FILE_CHARACTERS)
      throw new Error(
        `That is too much for a browser. Narrow the search, or use "interlock log --format ${format}".`,
      )
  } while (beforeSeq)
  const href = URL.createObjectURL(new Blob([all]))
  Object.assign(document.createElement('a'), { href, download: name }).click()
  URL.revokeObjectURL(href)
}

export function ActivityPage() {
  const { query } = useAddress()
  const { before, ...filters } = Object.fromEntries(query)
  const { since, until, ...named } = filters
  const sought: Query = { ...named, sinceTime: timeOf(since), untilTime: timeOf(until) }
  const page = useAnswer('activity/list', { ...sought, beforeSeq: before })
  return (
    <>
      <Heading title="Activity">
        {before
          ? `Receipts before #${before}.`
          : "Every receipt, as it is written. A call's row says how it ended."}
      </Heading>
      <Filters key={JSON.stringify(filters)} filters={filters} />
      <Answered by={page}>
        {({ rows, older, hasErasures }) => (
          <>
            {hasErasures && (
              <p className="notice wary">
                Some calls have been erased. They are not found by target or resource.
              </p>
            )}
            {rows.length > 0 && (
              <>
                <Actions
                  about="all that matches"
                  choices={[
                    { label: 'Download CSV', run: () => download('csv', sought) },
                    { label: 'Download OCSF', run: () => download('ocsf', sought) },
                  ]}
                />
                <Receipts rows={rows} />
              </>
            )}
            {rows.length === 0 && query.size === 0 && !older && (
              <Empty title="No agent has called yet">
                Give one a token with <code>interlock token</code>, or set up a client with{' '}
                <code>interlock init</code>.
              </Empty>
            )}
            {rows.length === 0 && (query.size > 0 || older) && (
              <Empty title={older ? `Nothing matches back to receipt #${older}` : 'Nothing matches'}>
                Give a whole name, address, domain or folder. <Link to="activity">Clear the search</Link>.
              </Empty>
            )}
            <Pager path="activity" query={query} older={older} />
          </>
        )}
      </Answered>
    </>
  )
}

function Filters({ filters }: { filters: Record<string, string | undefined> }) {
  const apply = (form: FormData) => {
    const given = [...form].map(([name, value]) => {
      const text = String(value).trim()
      return [name, name in TIMES && text ? new Date(text).toISOString() : text]
    })
    navigate(withQuery('activity', Object.fromEntries(given)))
  }
  return (
    <form className="filters" action={apply}>
      <label className="wide">
        Target
        <input
          name="target"
          type="search"
          defaultValue={filters.target}
          placeholder="An address, account, domain, URL or folder"
          autoCapitalize="off"
        />
      </label>
      {Object.entries(NAMES).map(([name, label]) => (
        <label key={name}>
          {label}
          <input name={name} defaultValue={filters[name]} placeholder="Any" autoCapitalize="off" />
        </label>
      ))}
      <label>
        Verdict
        <select name="verdict" defaultValue={filters.verdict}>
          <option value="">Any</option>
          {Object.entries(VERDICTS).map(([verdict, { label }]) => (
            <option key={verdict} value={verdict}>
              {label}
            </option>
          ))}
        </select>
      </label>
      {Object.entries(TIMES).map(([name, label]) => (
        <label key={name} className="time">
          {label}
          <input
            name={name}
            type="datetime-local"
            max="9999-12-31T23:59"
            defaultValue={localText(filters[name])}
          />
        </label>
      ))}
      <button type="submit" className="primary">
        Search
      </button>
    </form>
  )
}
