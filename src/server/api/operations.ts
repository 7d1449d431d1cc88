import { appKeyOperations } from './app-keys.js'
import { callOperations } from './calls.js'
import { consoleOperations } from './console.js'
import { controlOperations } from './control.js'
import { endorsementOperations } from './endorsements.js'
import { explainOperations } from './explain.js'
import { fleetOperations } from './fleet.js'
import { holdOperations } from './holds.js'
import { statusOperations } from './in-force.js'
import { outcomeOperations } from './outcomes.js'
import { privacyOperations } from './privacy.js'
import { reachOperations } from './reach.js'
import { receiptOperations } from './receipts.js'
import { snapshotOperations } from './snapshots.js'
import { stopOperations } from './stops.js'
import { tokenOperations } from './tokens.js'

export const OPERATIONS = {
  ...controlOperations,
  ...callOperations,
  ...fleetOperations,
  ...privacyOperations,
  ...reachOperations,
  ...consoleOperations,
  ...endorsementOperations,
  ...explainOperations,
  ...holdOperations,
  ...outcomeOperations,
  ...receiptOperations,
  ...snapshotOperations,
  ...statusOperations,
  ...stopOperations,
  ...tokenOperations,
  ...appKeyOperations,
}
