import type { ComponentType } from 'react'
import type { OutputOf } from './api.js'
import { ActivityPage } from './pages/activity.js'
import { AgentsPage } from './pages/agents.js'
import { CountsPage } from './pages/counts.js'
import { FleetPage } from './pages/fleet.js'
import { HoldPage } from './pages/hold.js'
import { InboxPage } from './pages/inbox.js'
import { LeavePage } from './pages/leave.js'
import { OutcomesPage } from './pages/outcomes.js'
import { PolicyPage } from './pages/policy.js'
import { ReachPage } from './pages/reach.js'
import { RequestPage } from './pages/request.js'
import { SnapshotsPage } from './pages/snapshots.js'
import { ToolsPage } from './pages/tools.js'

export type Status = OutputOf<'console/status'>

export interface Section {
  /** The first part of its address. */
  path: string
  title: string
  Page: ComponentType
  /** The page for one item, at `path/ID`. */
  item?: { path: string; title: string; Page: ComponentType<{ id: string }> }
  /** The count that stands beside its link. */
  waiting?: keyof Status['waiting']
  /** Whether it concerns every tenant. */
  isShared?: boolean
}

/** The navigation and the routes, in one table. */
export const SECTIONS: readonly Section[] = [
  {
    path: '',
    title: 'Approvals',
    Page: InboxPage,
    waiting: 'decisions',
    item: { path: 'holds', title: 'Hold', Page: HoldPage },
  },
  {
    path: 'activity',
    title: 'Activity',
    Page: ActivityPage,
    item: { path: 'requests', title: 'Request', Page: RequestPage },
  },
  { path: 'leave', title: 'Standing leave', Page: LeavePage },
  { path: 'snapshots', title: 'Snapshots', Page: SnapshotsPage },
  { path: 'agents', title: 'Agents', Page: AgentsPage },
  { path: 'reach', title: 'Reach', Page: ReachPage, isShared: true },
  { path: 'outcomes', title: 'Unknown outcomes', Page: OutcomesPage, waiting: 'outcomes' },
  { path: 'tools', title: 'Changed tools', Page: ToolsPage, waiting: 'tools', isShared: true },
  { path: 'counts', title: 'Approval counts', Page: CountsPage },
  { path: 'policy', title: 'Policy', Page: PolicyPage, isShared: true },
  { path: 'fleet', title: 'Fleet', Page: FleetPage, isShared: true },
]
