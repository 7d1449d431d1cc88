import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { writeJson } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { hidesMounts } from '../../deployment/containers.js'
import { Deployment } from '../../deployment/deployment.js'
import { type ClientServer, isInterlock } from './client-file.js'
import { deploymentText } from './deployment-text.js'
import { packFor } from './known-servers.js'
import { CODING } from './policy-text.js'
import { probe, reasonOf, toolsOf } from './probe.js'
import { type Translation, translate, upstreamNameFor } from './upstream-of.js'

/** A server that Interlock can stand in front of. Several clients may name the same one. */
export interface Reached extends Translation {
  name: string
  sources: ClientServer[]
  tools: ToolDefinition[]
  secrets: string[]
}

/** A server that stays in the client's configuration as it is. */
export interface Left {
  source: ClientServer
  reason: string
  /** Whether the client can still call it, with nothing in between. */
  isUnprotected: boolean
}

/** Runs the work on files in a private folder, which is then removed. */
export async function withDraftFiles<Result>(
  files: Record<string, string>,
  work: (folder: string) => Result | Promise<Result>,
): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'interlock-init-'))
  const remove = () => rmSync(folder, { recursive: true, force: true })
  try {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text, { mode: 0o600 })
    return await work(folder)
  } finally {
    remove()
  }
}

async function listTools({ name, upstream }: Reached): Promise<Pick<Reached, 'tools' | 'secrets'>> {
  const files = { 'interlock.yaml': deploymentText({ upstreams: { [name]: upstream } }) }
  const deployment = await withDraftFiles(files, (folder) => new Deployment(join(folder, 'interlock.yaml')))
  const { catalogue, failures, secrets } = await probe(deployment)
  if (failures.has(name)) throw new Error(failures.get(name))
  const tools = toolsOf(catalogue, name)
  const listed = writeJson(tools)
  if (secrets.some((secret) => listed.includes(writeJson(secret).slice(1, -1))))
    throw new Error("Its tools' definitions repeat one of its secrets, which the lock file may not hold.")
  if (hidesMounts(upstream.command ?? '', upstream.args ?? []) && packFor(tools)?.pack === 'filesystem')
    throw new Error(
      'Its paths are those of a container whose mounts cannot be seen. Start it with "docker run -v".',
    )
  return { tools, secrets }
}

/** Starts each of the clients' servers, and finds out what it offers. */
export async function survey(
  servers: readonly ClientServer[],
): Promise<{ reached: Reached[]; left: Left[] }> {
  const left: Left[] = []
  const distinct = new Map<string, Reached>()
  const taken = new Set([CODING])
  for (const source of servers) {
    const leave = (reason: string, isUnprotected: boolean) => left.push({ source, reason, isUnprotected })
    const { entry, fault } = source
    if (!entry) leave(fault, true)
    else if (entry.disabled) leave('It is disabled.', false)
    else if (isInterlock(entry)) leave('It is Interlock itself.', false)
    else {
      try {
        const translation = translate(source, entry)
        const key = writeJson(translation)
        const server = distinct.get(key) ?? {
          ...translation,
          name: upstreamNameFor(source.name, taken),
          sources: [],
          tools: [],
          secrets: [],
        }
        server.sources.push(source)
        distinct.set(key, server)
        taken.add(server.name)
      } catch (error) {
        leave(reasonOf(error), true)
      }
    }
  }
  const listings = [...distinct.values()].map((server) =>
    listTools(server).then(
      (found) => [{ ...server, ...found }],
      (error) => {
        left.push(
          ...server.sources.map((source) => ({ source, reason: reasonOf(error), isUnprotected: true })),
        )
        return []
      },
    ),
  )
  return { reached: (await Promise.all(listings)).flat(), left }
}
