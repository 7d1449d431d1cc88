import { text } from '../../policy/format/common.js'

export const storeSettings = {
  store: text
    .optional()
    .describe(
      'A postgres:// address, for several nodes with one history. Default: SQLite, in the data folder.',
    ),
}
