import { posix } from 'node:path'
import { analyse, analyseWords } from '../../contracts/shell/analyse.js'
import { Footprint, type Machine } from '../../contracts/shell/footprint.js'
import { asTyped, nameOf } from '../../contracts/shell/names.js'
import { isWithin, mainRepositoryOf, repositoryAround, statOf, thisMachine } from './machine.js'
import { sensitiveFilesIn } from './searches.js'
import { isClientSettings, uncheckedSettings } from './settings-edits.js'
import { changing, namesPort, reading, resolved, type Surroundings, sitesOf } from './surroundings.js'

/** The agent's way to ask that a whole line run outside the sandbox. */
const ASKS_FOR_HOST = /^\s*INTERLOCK_OUTSIDE=1\s/
/** A push can have thousands of files, and all arguments go on record. */
const MAY_BE_SETTINGS = /(?:^|\/)\.|\.ya?ml$|Jenkinsfile$/i
/** A line that only makes folders or deletes, whose words no shell reads otherwise. */
const TIDYING = /^(?:mkdir|rm|rmdir)(?: [\w./-]+)+$/
/** Neither an empty folder here nor a missing file runs anything. */
const SKILL = /\/\.(?:claude|codex|cursor|gemini)\/(?:skills|commands)(?:\/|$)/

export type ShellArguments = ReturnType<typeof argumentsOf>

const typedName = (line: string) => asTyped(nameOf(line))

const machineFor = ({ folders }: Surroundings): Machine => ({
  ...thisMachine,
  ownOrigin(folder) {
    // Outside any repository, the project's `origin` is still the person's own.
    const main = mainRepositoryOf(repositoryAround(folder) ? folder : folders.start)
    return main && folders.isPersonsRepository(main) ? thisMachine.remoteUrls(main, 'origin') : []
  },
})

/** A command line, which runs in the sandbox unless there is none or the line needs the host. */
export function lineCall(command: string, start: string, isForeign: boolean, around: Surroundings) {
  const { sandbox, ...bare } = around
  const line = command.replace(ASKS_FOR_HOST, '')
  const inside =
    sandbox &&
    !isForeign &&
    line === command &&
    analyse(line, start, machineFor(around), { isContained: true })
  // No sandbox opens a client's settings.
  const changesSettings = inside && [...inside.writes, ...inside.deletes].some(isClientSettings)
  if (inside && !inside.needsHost && !changesSettings) return argumentsOf(command, inside, around, false)
  const footprint = analyse(line, start, machineFor(around), { isForeign })
  // The name keeps the agent's prefix, since a person who asked for the line did not ask to have it run outside.
  if (sandbox) footprint.escapes.add(typedName(command))
  return argumentsOf(command, footprint, bare, sandbox !== undefined)
}

/** One program that the server is to run outside the sandbox, with exactly these arguments. */
export function programCall(words: readonly string[], cwd: string, around: Surroundings) {
  const footprint = analyseWords(words, cwd, machineFor(around))
  const command = words.join(' ')
  // Outside, a file is the real one, and its text is not judged.
  const takesFile = footprint.reads.size > 0 && footprint.escapes.size === 0
  // Gh runs git, which obeys the settings of the repository that it is in.
  const main = words[0] === 'gh' && mainRepositoryOf(cwd)
  const obeysAgent = main && !around.folders.isPersonsRepository(main)
  if (takesFile || obeysAgent || (footprint.unknown.size > 0 && footprint.acts.size === 0))
    footprint.escapes.add(typedName(command))
  return {
    args: argumentsOf(command, footprint, { ...around, sandbox: undefined }, true),
    // A word that merely names a file may be an image, a mount or a path on another machine.
    files: resolved(footprint.reads, around),
    composeFiles: [...footprint.composeFiles],
  }
}

/** Text that a client may put into a command of its own, which it runs with no hook and no sandbox. */
export function unseenCall(command: string, around: Surroundings) {
  const footprint = new Footprint()
  footprint.unknown.add(typedName(command))
  footprint.escapes.add(typedName(command))
  return argumentsOf(command, footprint, { ...around, sandbox: undefined }, true)
}

function argumentsOf(command: string, footprint: Footprint, around: Surroundings, outside: boolean) {
  const { read, folders, sandbox, port, cwd } = around
  const { urls, origins, unknown, fetches, uploads, persists, isUnreadable } = footprint
  const resolve = (paths: Iterable<string>) => resolved(paths, around)
  const guardOn = (path: string) => read.paths.resolve(path, [cwd]).guarded
  // A sandbox hides Interlock's files, so a glob that happens to fit one of them harms nothing.
  const isMeant = (path: string) =>
    !sandbox || guardOn(path) !== 'inside' || command.includes(posix.basename(path))

  // An unknown command may read or change any file that it names. One that could not be read may make it, too.
  const isNamed = (path: string) =>
    statOf(path)?.isCharacterDevice() === false || (isUnreadable && path.includes('/.'))
  const mentions = [...footprint.mentions].filter(isNamed)
  const searched = sandbox
    ? []
    : footprint.searches.flatMap((search) => sensitiveFilesIn(search, read.deployment))
  const reads = reading(
    resolve([...[...footprint.reads].filter(isMeant), ...searched, ...mentions]),
    around,
    false,
  )

  // Any command may write the caches, so naming one asks for nothing and opens nothing.
  const beyondCaches = (paths: Iterable<string>) =>
    resolve(paths).filter(
      (path) => !sandbox?.caches.some((cache) => isWithin(path, cache)) || folders.isOwn(path),
    )
  const worktrees = resolve(footprint.worktrees)
  const writes = beyondCaches([...footprint.writes, ...worktrees])
  const deletes = beyondCaches(footprint.deletes)
  const entered = (origins.size > 0 ? resolve : beyondCaches)(footprint.folders)
  const beside = worktrees.filter((path) => folders.isPlaceForWorktree(path))
  const isInNewWorktree = (path: string) => beside.some((worktree) => isWithin(path, worktree))
  const changes = [
    ...[...writes, ...deletes].filter((path) => !folders.isTemporary(path) && !isInNewWorktree(path)),
    // A repository's `origin` is the person's choice only in a folder of their own.
    ...entered.filter(
      (folder) => !isInNewWorktree(folder) && (origins.size > 0 || !folders.isTemporary(folder, true)),
    ),
  ]
  const destroys = [...footprint.destroys]
  // No snapshot holds Interlock's files, and the sandbox may not be able to keep a whole folder from being emptied.
  if (sandbox && deletes.some((path) => guardOn(path) === 'above')) destroys.push(typedName(command))

  // A release script tags and merges, and is judged as the act that it is. No other program on its line may share in that.
  const isOneTask =
    unknown.size === 1 &&
    [...unknown].every((name) => footprint.acts.has(asTyped(name)) && !/^(?:git|gh) /.test(name))

  // A client that starts inside the sandbox cannot reach Interlock, so its hook refuses every call.
  const startsAgent = footprint.startsAgent && (!sandbox || footprint.outside.size > 0)
  // Plain words mean the repository that the conversation is about.
  const isPlainlyOwn =
    around.asked?.length &&
    unknown.size + urls.size + footprint.escapes.size === 0 &&
    entered.every((folder) => mainRepositoryOf(folder) === mainRepositoryOf(folders.start))

  const texts = sandbox ? (command.match(/:\d+/g) ?? []) : unknown.size > 0 ? [command] : []
  return {
    ...{ command, contained: sandbox !== undefined, outside, writable: [...(sandbox?.folders ?? [])] },
    ...reads,
    reveals: [...reads.reveals, ...footprint.reveals],
    lists: resolve([...footprint.lists].filter(isMeant)),
    ...{ writes, deletes, mentions: resolve(mentions), folders: entered },
    makes: [...beyondCaches(footprint.makes), ...worktrees],
    takesWhole: sandbox ? [] : resolve(footprint.takesWhole),
    ...changing([...new Set(changes)], deletes, around),
    ...{ urls: [...urls], sites: uploads ? [] : sitesOf(urls), origins: [...origins] },
    ...{ unknown: [...unknown], acts: [...footprint.acts], escapes: [...footprint.escapes], destroys },
    ...{ services: [...footprint.services], programs: [...footprint.outside] },
    pushed: origins.size > 0 ? [...footprint.pushed].filter((path) => MAY_BE_SETTINGS.test(path)) : [],
    releases: isOneTask ? ['refs/*'] : [...footprint.releases],
    pushesUnseen: origins.size > 0 && footprint.takesCommits,
    ...{ fetches, uploads, persists, unreadable: isUnreadable, startsAgent },
    asked: isPlainlyOwn ? [...footprint.acts].filter((act) => around.asked?.includes(act)) : [],
    tidies:
      sandbox !== undefined &&
      TIDYING.test(command) &&
      [...writes, ...deletes].every((path) => SKILL.test(path)),
    unchecked: uncheckedSettings([...writes, ...deletes, ...resolve(mentions)], command, folders),
    readsEnvironment: footprint.readsEnvironment && !sandbox,
    reachesInterlock: footprint.runsInterlock || namesPort([...texts, ...urls], port),
  }
}
