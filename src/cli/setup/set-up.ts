import { existsSync, statSync } from 'node:fs'
import { homedir, userInfo } from 'node:os'
import { dirname, isAbsolute, join, resolve } from 'node:path'
import { InterlockError, messageOf } from '../../base/errors.js'
import { lockFileBeside, writeLock } from '../../catalogue/tool-lock.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { containerRunOf } from '../../deployment/containers.js'
import { DataFolder, writeDurably } from '../../deployment/data-folder.js'
import { Deployment } from '../../deployment/deployment.js'
import { draftPolicy } from '../../drafts/draft.js'
import { absolutePath } from '../../policy/folders.js'
import { loadPolicy, packNames } from '../../runtime/policy-files.js'
import { whyUncontained } from '../hook/containment.js'
import { commandsFoundIn, endorsable } from '../hook/project-commands.js'
import type { CommonOptions } from '../options.js'
import { warn } from '../output.js'
import { type ClientServer, isSwitchedOff, readClientServers } from './client-file.js'
import { findClientFiles } from './client-places.js'
import { deploymentText } from './deployment-text.js'
import { dialectOf } from './dialects.js'
import { packFor } from './known-servers.js'
import { approverNameFor, CODING, type PolicyChoices, policyText } from './policy-text.js'
import { askAboutDrafts, askCommands, askPlaces, askWhich } from './questions.js'
import { withSecretsMoved } from './secrets.js'
import { type Reached, survey, withDraftFiles } from './survey.js'
import { planChanges, readChanges, saveChanges } from './switch-over.js'
import { literal } from './upstream-of.js'
import { placeText } from './written-places.js'

export interface SetUpOptions extends CommonOptions {
  from?: string[]
  own?: string[]
  endorse?: string[]
  /** False for none, and for no offer. */
  allow?: string[] | false
  observe?: boolean
  yes?: boolean
  force?: boolean
}

export type SetUp = Awaited<ReturnType<typeof setUp>>

export const canAsk = ({ yes }: SetUpOptions) => !yes && process.stdin.isTTY && process.stderr.isTTY

/** What tests, checks and builds the person's own projects is offered. Only the person's own answer endorses it. */
async function chosenCommands(own: readonly string[], options: SetUpOptions): Promise<string[]> {
  if (options.allow !== undefined) return (options.allow || []).map(endorsable)
  // A contained command needs no endorsement.
  if (!canAsk(options) || !(await whyUncontained())) return []
  const folders = own.map((place) => absolutePath(place, { folder: '.', home: homedir() }))
  const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory()
  const found = [...new Set(folders.filter(isFolder).flatMap(commandsFoundIn))]
  return (await askCommands(found)).map(endorsable)
}

/** Writes the deployment, the policy and the lock file, once the real loader has accepted them. */
export async function setUp(options: SetUpOptions) {
  const config = resolve(options.config)
  const policyFile = join(dirname(config), 'policy.yaml')
  const files = [config, policyFile, lockFileBeside(policyFile)] as const
  const data = new DataFolder(resolve(options.data ?? join(dirname(config), '.interlock')))
  refuseToOverwrite(files, data, options)
  const given = { own: options.own?.map(placeText), endorsed: options.endorse?.map(placeText) }

  const servers = await chosenServers(options)
  if (servers.length > 0 && !options.json) warn('Starting each server to list its tools…')
  const { reached, left } = await survey(servers)
  if (reached.length === 0 && left.some(({ isUnprotected }) => isUnprotected)) {
    const reasons = left.map(({ source, reason }) => `  ${source.name}: ${reason}`)
    throw new InterlockError(
      'unavailable',
      ['No server could be reached, so nothing was written.', ...reasons].join('\n'),
    )
  }

  const known = reached.map((server) => ({ ...server, found: packFor(server.tools) }))
  const switchedOff = reached.flatMap(({ name, tools, sources }) =>
    tools
      .filter((tool) => sources.some(({ entry }) => entry && isSwitchedOff(entry, tool.name)))
      .map((tool) => `${name}.${tool.name}`),
  )
  const packs: PolicyChoices['packs'] = Object.fromEntries(
    known.flatMap(({ name, found }) =>
      found
        ? [
            [
              name,
              { ...found, covered: found.covered.filter((tool) => !switchedOff.includes(`${name}.${tool}`)) },
            ],
          ]
        : [],
    ),
  )
  const fileServers = known.filter(({ found }) => found?.pack === 'filesystem')
  const notes = fileServers.flatMap(giveRoots)
  const places = await chosenPlaces(given, fileServers, options)
  const tools = new Map(
    reached.flatMap(({ name, tools }) => tools.map((tool) => [`${name}.${tool.name}`, tool])),
  )
  const { drafts, reviewed, withheld } = await chosenDrafts(tools, packs, switchedOff, options)
  const hasCoding = packNames().includes(CODING)
  if (hasCoding) packs[CODING] = { pack: CODING }
  const projectCommands = hasCoding ? await chosenCommands(places.own, options) : []
  const approver = approverNameFor(userInfo().username)
  // A search or a commit of the project would show what the deployment file holds.
  const secretFiles = new Map<string, string>()
  const upstreams = Object.fromEntries(
    reached.map(({ name, upstream, secrets }) => {
      const keep = (secret: string) => {
        const file = secretFiles.get(secret) ?? `secrets/${name}.${secretFiles.size + 1}`
        secretFiles.set(secret, file)
        return `${options.data ? data.path : '.interlock'}/${file}`
      }
      return [name, withSecretsMoved(upstream, secrets, keep)]
    }),
  )
  const texts = {
    'interlock.yaml': deploymentText({
      upstreams: { ...upstreams, ...(hasCoding && { [CODING]: { local: true } }) },
      observe: options.observe,
      data: options.data && data.path,
    }),
    'policy.yaml': policyText({ approver, ...places, packs, drafts, reviewed, projectCommands }),
  }
  await withDraftFiles(texts, (folder) => {
    const draft = new Deployment(join(folder, 'interlock.yaml'))
    loadPolicy(draft.policyFile, { tools, upstreams: draft.upstreamNames })
  })

  data.create()
  for (const [secret, file] of secretFiles) writeDurably(join(data.path, file), secret, 0o600)
  writeLock(files[2], tools)
  writeDurably(policyFile, texts['policy.yaml'], 0o644)
  writeDurably(config, texts['interlock.yaml'], 0o600)
  saveChanges(data, planChanges(reached, config))
  return {
    files,
    data: data.path,
    mode: options.observe ? 'observe' : 'enforce',
    approver,
    ...places,
    projectCommands,
    upstreams: known.map(({ name, tools, found }) => ({ name, tools: tools.length, pack: found?.pack })),
    drafts: Object.keys(drafts.sections.tools).filter((tool) => !reviewed.includes(tool)),
    guesses: drafts.guesses,
    withheld,
    switchedOff,
    variables: [...new Set(reached.flatMap(({ variables }) => Object.keys(variables)))],
    notes,
    left: left.map(({ source: { name, file }, ...why }) => ({ name, file, ...why })),
  }
}

/**
 * A file server that is given no folder takes the client's workspace, as its root. Interlock has no workspace to give,
 * and must know where a relative path leads, so the folder becomes an argument.
 */
function giveRoots({ name, upstream, sources }: Reached): string[] {
  const { command, args = [], cwd = '.' } = upstream
  const isFolder = (text: string) =>
    text.includes('${') ||
    statSync(absolutePath(text.replaceAll('$$', '$'), { folder: cwd, home: homedir() }), {
      throwIfNoEntry: false,
    })?.isDirectory()
  const roots = sources
    .filter(({ file }) => dialectOf(file).client !== 'claude-desktop')
    .map(({ workspace }) => workspace)
  if (!command || containerRunOf(command, args) || args.some(isFolder) || roots.length === 0) return []
  upstream.args = [...args, ...new Set(roots.map(literal))]
  return [`${name} took its folders from the client. It is now given ${[...new Set(roots)].join(', ')}.`]
}

function refuseToOverwrite(files: readonly string[], data: DataFolder, { force }: SetUpOptions): void {
  const present = files.filter((file) => existsSync(file))
  if (present.length > 0 && !force)
    throw new InterlockError(
      'refused',
      `Already here: ${present.join(', ')}. Add --force to write over them.`,
    )
  if (readChanges(data).some(({ applied }) => applied))
    throw new InterlockError(
      'refused',
      'Your clients\' servers have been moved here. Run "interlock init --undo" first, so that they are found again.',
    )
  if (data.address())
    throw new InterlockError(
      'refused',
      'Interlock is running on these files. Run "interlock shutdown" first.',
    )
}

async function chosenServers(options: SetUpOptions): Promise<ClientServer[]> {
  if (options.from) {
    return [...new Set(options.from)].flatMap((file) => {
      const servers = readClientServers(file)
      if (servers) return servers
      throw new InterlockError(
        'invalid',
        `${file} has no "mcpServers", "servers", "mcp_servers" or "context_servers".`,
      )
    })
  }
  const servers = findClientFiles().flatMap((file) => {
    try {
      return readClientServers(file) ?? []
    } catch (error) {
      warn(`Skipped: ${messageOf(error)}`)
      return []
    }
  })
  const found = [...new Set(servers.map(({ file }) => file))]
  if (options.yes || found.length === 0) return servers
  // A folder's configuration may be a stranger's, and listing its tools runs its commands.
  if (!canAsk(options))
    throw new InterlockError(
      'refused',
      `Found servers in ${found.join(', ')}. Name a file with --from, or add --yes to start them all.`,
    )
  const chosen = await askWhich(
    'Which configurations should Interlock take over? Their servers will be started.',
    found,
    found,
  )
  return servers.filter(({ file }) => chosen.includes(file))
}

async function chosenPlaces(
  given: { own?: string[]; endorsed?: string[] },
  fileServers: Reached[],
  options: SetUpOptions,
) {
  const { own = [], endorsed = [] } = given
  if (!canAsk(options) || given.own || given.endorsed) return { own, endorsed }
  const served = fileServers
    .flatMap(
      ({ upstream: { command = '', args = [] } }) =>
        containerRunOf(command, args)?.mounts.map(({ outside }) => outside) ??
        args.filter((_, index) => !args[index - 1]?.startsWith('--')),
    )
    .filter((path) => isAbsolute(path) && statSync(path, { throwIfNoEntry: false })?.isDirectory())
  return {
    own: [
      ...(await askWhich(
        'Tick the folders that are your own, with Space. Leave out any that others write to, such as Downloads.',
        [...new Set(served.map(placeText))],
      )),
      ...(await askPlaces(
        'Which other folders, repositories and hosts are your own? Your data may go there.',
        '~/code, acme/*, wiki.example.com (or none)',
      )),
    ],
    endorsed: await askPlaces(
      'Which do you merely trust? An agent may go there, but not with your private data.',
      'docs.python.org, nodejs.org (or none)',
    ),
  }
}

async function chosenDrafts(
  tools: ReadonlyMap<string, ToolDefinition>,
  packs: PolicyChoices['packs'],
  switchedOff: readonly string[],
  options: SetUpOptions,
) {
  const covered = new Set(
    Object.entries(packs).flatMap(([name, { covered = [] }]) => covered.map((tool) => `${name}.${tool}`)),
  )
  const offered = draftPolicy(tools, (tool) => !covered.has(tool) && !switchedOff.includes(tool))
  const all = offered.guesses.map(({ tool }) => tool)
  if (options.yes) return { drafts: offered, reviewed: [], withheld: [] }
  const { accepted, reviewed } = canAsk(options)
    ? await askAboutDrafts(offered, tools)
    : { accepted: [] as string[], reviewed: [] }
  const drafts = draftPolicy(tools, (tool) => accepted.includes(tool))
  return { drafts, reviewed, withheld: all.filter((tool) => !accepted.includes(tool)) }
}
