import { parse, stringify } from 'yaml'
import { EXAMPLE_POLICY, operationsProject } from '../support/project.js'

export const SECRET = 'a-launcher-secret-of-more-than-32-characters'
export const PARTNER = 'partner@outside.example'
export const FORBID = 'customer-data-to-new-identity'

const LOCAL_TOOLS = {
  'app.export': { does: 'read', returns: { labels: ['customer-data'] } },
  'app.directory': { does: 'read', returns: { trusted: 'all' } },
  'app.invite': { does: 'grant', target: { email: 'email' }, reversibility: 'reversible' },
  'app.post': { does: 'send', target: { to: 'email' }, content: ['body'], inert: ['ticket'] },
  'hasty.post': { does: 'send', target: { to: 'email' }, content: ['body'] },
}

/** The operations example, with a launcher and with tools that the agent runs itself. */
export function sdkProject() {
  const policy = parse(EXAMPLE_POLICY)
  Object.assign(policy.tools, LOCAL_TOOLS)
  policy.agents.ops.tools.push(...Object.keys(LOCAL_TOOLS))
  policy.agents.ops.budget.calls = 2000
  return operationsProject({
    policy: stringify(policy),
    upstreams: { app: { local: true }, hasty: { local: true, timeout: '50ms' } },
    launchers: { tests: { secret: SECRET } },
  })
}

let count = 0
/** A principal or a subject that no other test has used. */
export const fresh = () => `fresh-${++count}`

export const mailTo = (to, subject = fresh()) => ({ to: [to], subject, body: 'See below.' })
export const mailed = (project, { subject }) =>
  project.received('mail').filter(({ args }) => args.subject === subject)
export const decide = (project, hold, verdict = 'approve') => project.vote(hold, 'security-lead', verdict)
