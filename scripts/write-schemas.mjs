// Writes the JSON Schemas that editors use, from the formats that Interlock reads. It needs the build.
import { mkdirSync, writeFileSync } from 'node:fs'
import { z } from 'zod'
import { deploymentFormat } from '../dist/deployment/format.js'
import { packFormat, policyFormat } from '../dist/policy/format/policy.js'

const FORMATS = {
  interlock: ['Interlock deployment', deploymentFormat],
  policy: ['Interlock policy', policyFormat],
  pack: ['Interlock pack', packFormat],
}

/** Editors compile patterns without the Unicode flag, and would then refuse every name. */
function dropUnicodePatterns({ jsonSchema }) {
  if (jsonSchema.pattern?.includes('\\p{')) delete jsonSchema.pattern
}

const folder = new URL('../schemas/', import.meta.url)
mkdirSync(folder, { recursive: true })
for (const [name, [title, format]] of Object.entries(FORMATS)) {
  const options = {
    io: 'input',
    target: 'draft-7',
    reused: 'ref',
    unrepresentable: 'any',
    override: dropUnicodePatterns,
  }
  const schema = { title, ...z.toJSONSchema(format, options) }
  writeFileSync(new URL(`${name}.schema.json`, folder), `${JSON.stringify(schema, null, 2)}\n`)
}
