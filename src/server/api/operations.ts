import { consoleOperations } from './console.js'
import { controlOperations } from './control.js'
import { endorsementOperations } from './endorsements.js'
import { explainOperations } from './explain.js'
import { holdOperations } from './holds.js'
import { outcomeOperations } from './outcomes.js'
import { receiptOperations } from './receipts.js'
import { stopOperations } from './stops.js'
import { tokenOperations } from './tokens.js'

export const OPERATIONS = {
  ...controlOperations,
  ...consoleOperations,
  ...endorsementOperations,
  ...explainOperations,
  ...holdOperations,
  ...outcomeOperations,
  ...receiptOperations,
  ...stopOperations,
  ...tokenOperations,
}
