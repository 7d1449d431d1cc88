import { fileURLToPath, pathToFileURL } from 'node:url'
import { stringify } from 'yaml'

const SCHEMAS_FOLDER = fileURLToPath(new URL('../../../schemas', import.meta.url))

/** One top-level key, under its comment. */
export function section(comment: string, value: object): string {
  const text = stringify(value, { lineWidth: 0, aliasDuplicateObjects: false, flowCollectionPadding: false })
  return `${comment.replace(/^/gm, '# ')}\n${text}`
}

/** A file that editors can complete and check. */
export function yamlText(schema: 'interlock' | 'policy', sections: readonly (string | false)[]): string {
  const address = pathToFileURL(`${SCHEMAS_FOLDER}/${schema}.schema.json`)
  return `# yaml-language-server: $schema=${address}\n\n${sections.filter(Boolean).join('\n')}`
}
