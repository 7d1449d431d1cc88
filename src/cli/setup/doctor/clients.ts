import { existsSync } from 'node:fs'
import { basename, isAbsolute, resolve } from 'node:path'
import { messageOf } from '../../../base/errors.js'
import type { Deployment } from '../../../deployment/deployment.js'
import type { Policy } from '../../../policy/program/compile.js'
import { type ClientEntry, type ClientServer, isInterlock, readClientServers } from '../client-file.js'
import { findClientFiles } from '../client-places.js'
import { readChanges } from '../switch-over.js'
import { translate } from '../upstream-of.js'
import { type Finding, failure, fine, warning } from './finding.js'

function flagIn({ args }: ClientEntry, flag: string): string | undefined {
  const index = args.indexOf(flag)
  return index >= 0
    ? args[index + 1]
    : args.find((each) => each.startsWith(`${flag}=`))?.slice(flag.length + 1)
}

function checkBridge(
  { file, name }: ClientServer,
  entry: ClientEntry,
  deployment: Deployment,
  policy?: Policy,
): Finding {
  const subject = `Client ${basename(file)}`
  const missing = [entry.command ?? '', ...entry.args].filter((path) => isAbsolute(path) && !existsSync(path))
  if (missing.length > 0) {
    const fix = `Correct "${name}" in ${file}. This Node is ${process.execPath}, and this Interlock is ${process.argv[1]}.`
    return failure(subject, `"${name}" points at what does not exist: ${missing.join(', ')}.`, fix)
  }
  const [config, agent = ''] = [flagIn(entry, '--config'), flagIn(entry, '--agent')]
  if (!config || !(isAbsolute(config) || config.startsWith('${')))
    return warning(
      subject,
      `"${name}" depends on the folder that the client starts it in.`,
      `Give it --config ${deployment.file} in ${file}.`,
    )
  if (resolve(config) !== deployment.file)
    return fine(subject, `"${name}" connects to another deployment, ${config}.`)
  return policy && !policy.agents.has(agent)
    ? failure(
        subject,
        `"${name}" connects as "${agent}", which the policy lacks.`,
        `Use one of: ${[...policy.agents.keys()].join(', ')}.`,
      )
    : fine(subject, `${file} connects through Interlock.`)
}

function isAnUpstream(server: ClientServer, { settings }: Deployment): boolean {
  const keyOf = ({ url, command, args = [] }: { url?: string; command?: string; args?: string[] }) =>
    url ?? [command, ...args].join('\n')
  try {
    const key = server.entry && keyOf(translate(server, server.entry).upstream)
    return Object.values(settings.upstreams ?? {}).some((upstream) => keyOf(upstream) === key)
  } catch {
    // Interlock cannot reach such a server, so it is none of its upstreams.
    return false
  }
}

function checkDirect(server: ClientServer, deployment: Deployment): Finding {
  const [subject, says] = [
    `Client ${basename(server.file)}`,
    `"${server.name}" is reached directly, so no rule sees its calls.`,
  ]
  return isAnUpstream(server, deployment)
    ? failure(subject, says, `Run "interlock init --apply", or take it out of ${server.file}.`)
    : warning(
        subject,
        says,
        `Move it from ${server.file} to "upstreams" in ${deployment.file}, or remove it.`,
      )
}

/** Looks at the named files, or else at those that `init` read, or else in the usual places. */
export function checkClients(
  deployment: Deployment,
  policy: Policy | undefined,
  named?: string[],
): Finding[] {
  const known = readChanges(deployment.data).map(({ file }) => file)
  return (named ?? (known.length > 0 ? known : findClientFiles())).flatMap((file) => {
    try {
      const servers = (readClientServers(file) ?? []).filter(({ entry }) => !entry?.disabled)
      return servers.map((server) =>
        server.entry && isInterlock(server.entry)
          ? checkBridge(server, server.entry, deployment, policy)
          : checkDirect(server, deployment),
      )
    } catch (error) {
      return failure(
        `Client ${basename(file)}`,
        messageOf(error),
        'Mend the file, or name another with --from.',
      )
    }
  })
}
