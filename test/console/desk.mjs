// The tools of the console's tests. A body or a note of "fail" gives an error, and one of "crash" ends the server.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { serveStandIn } from '../../examples/stand-in.mjs'

const tool = (run) => ({ description: 'A tool of the desk.', input: {}, run })
const effect = tool(({ body, note = body }) => {
  if (note === 'crash') process.exit()
  if (note === 'fail') throw new Error('The service is down.')
  return 'Done.'
})

serveStandIn({
  desk: {
    read: tool(({ id }) =>
      existsSync(`pages/${id}`) ? readFileSync(`pages/${id}`, 'utf8') : `Page ${id} is blank.`,
    ),
    fetch: tool(() => 'A page.'),
    save: tool(({ id, text }) => writeFileSync(`pages/${id}`, text) ?? 'Saved.'),
    customer: tool(({ id }) => ({ email: `${id}@customer.example`, iban: 'DE44500105175407324931' })),
    ...{ send: effect, pay: effect, grant: effect },
  },
})
