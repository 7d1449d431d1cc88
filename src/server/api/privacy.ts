import { z } from 'zod'
import { Erasure } from '../../monitor/privacy/erasure.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import { plainName } from './fields.js'
import { nameOf, operation } from './operation.js'

export const privacyOperations = {
  'evidence/erase': operation({
    summary: "Erase the evidence of all of one principal's requests. Receipts, labels and step facts stay.",
    roles: ['operator'],
    input: z.strictObject({ principal: plainName, tenant: plainName.default(DEFAULT_TENANT) }),
    async run(person, { identity, parts }) {
      const erasure = new Erasure(parts, { ...person, by: nameOf(identity) })
      await erasure.ofPerson(person)
      await erasure.finish()
      const { erased, closedHolds, unsettled } = erasure
      return { ...person, erased, closedHolds, unsettled }
    },
  }),
}
