import { messageOf } from '../../../base/errors.js'
import type { Deployment } from '../../../deployment/deployment.js'
import { CLIENTS, type ClientName } from '../../../server/hooks/clients.js'
import { whyUncontained } from '../../hook/containment.js'
import { obstaclesIn } from '../../hook/install.js'
import { settingsFileOf } from '../../hook/places.js'
import { type Finding, failure, fine, warning } from './finding.js'

const UNHOOKED = "No coding client asks this deployment, in your settings or this folder's."

function checkHook(client: ClientName, file: string, deployment: Deployment): Finding[] {
  try {
    const obstacles = obstaclesIn(file, client, deployment)
    if (obstacles?.length === 0) return [fine(`Hook ${client}`, file)]
    return (obstacles ?? []).map(({ says, fix, isPartial }) =>
      (isPartial ? warning : failure)(`Hook ${client}`, says, fix),
    )
  } catch (error) {
    return [warning(`Hook ${client}`, messageOf(error), 'Mend the file, if you use that client.')]
  }
}

async function checkContainment(): Promise<Finding> {
  const uncontained = await whyUncontained()
  return uncontained
    ? warning('Containment', uncontained.says, uncontained.fix)
    : fine('Containment', 'A trial sandbox starts.')
}

export async function checkHooks(deployment: Deployment): Promise<Finding[]> {
  const { settings, upstreamNames } = deployment
  if (!settings.upstreams?.coding?.local) return []
  const findings = (Object.keys(CLIENTS) as ClientName[]).flatMap((client) =>
    [...new Set([settingsFileOf(client, false), settingsFileOf(client, true)])].flatMap((each) =>
      checkHook(client, each, deployment),
    ),
  )
  if (findings.length > 0) return [...findings, await checkContainment()]
  // `init` always adds the coding tools, so no hook is a fault only where they are all that there is.
  return upstreamNames.length > 1
    ? [fine('Hook', UNHOOKED)]
    : [
        warning('Hook', UNHOOKED, 'Run "interlock hook install claude-code" (or codex, cursor or gemini).'),
        await checkContainment(),
      ]
}
