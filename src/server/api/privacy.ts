import { z } from 'zod'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import { publicKeyText } from '../../verify/keys.js'
import { countersignatureFormat } from '../../verify/votes.js'
import { SESSION_LIFETIME_MS } from '../console/sessions.js'
import { plainName } from './fields.js'
import { nameOf, operation } from './operation.js'

export const privacyOperations = {
  'evidence/erase': operation({
    summary: "Erase the evidence of all of one principal's requests. Receipts, labels and step facts stay.",
    roles: ['operator'],
    input: z.strictObject({ principal: plainName, tenant: plainName.default(DEFAULT_TENANT) }),
    run: async (person, { identity, upkeep }) => ({
      ...person,
      ...(await upkeep.erase(person, nameOf(identity))),
    }),
  }),

  'holds/statement': operation({
    summary: 'Say what the approver must sign to approve or reject a hold.',
    roles: ['approver'],
    input: z.strictObject({ hold: z.string() }),
    run: async ({ hold }, { identity: { name }, control }) => ({
      approver: name,
      shown: await control.statement(hold, name),
    }),
  }),

  'keys/enrol': operation({
    summary: "Record a browser's key as one that signs for the approver, for as long as a session lasts.",
    roles: ['approver'],
    input: z.strictObject({ key: publicKeyText, countersigned: countersignatureFormat.optional() }),
    async run(browser, { identity, control }) {
      await control.enrol(identity.name, browser, SESSION_LIFETIME_MS)
      return {}
    },
  }),
}
