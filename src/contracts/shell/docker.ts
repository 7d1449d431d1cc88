import { hash } from 'node:crypto'
import { createRequire } from 'node:module'
import { posix } from 'node:path'
import { isJsonObject, type Json } from '../../base/json.js'
import { type Invocation, isLoopback } from './invocation.js'
import { nameOf } from './names.js'
import { optionsOf } from './options.js'
import { describeWipes } from './programs.js'
import { absolute } from './words.js'

/** These come before a verb. After any other word, the next is a name of the agent's choosing. */
const NOUN = /^(?:compose|container|image|volume|network|context|system|builder|buildx|manifest)$/
const READS = /^(?:ps|ls|list|images|logs|top|port|stats|version|info|df|history)$/
const USES = /^(?:up|down|start|stop|restart|kill|pause|unpause|wait|pull|tag|rm|rmi|prune|create)$/
const DRIVE = /^[a-z]:[\\/]/i
/** Compose takes the first that exists of each list. */
const COMPOSE_FILES = [
  ['compose.yaml', 'compose.yml', 'docker-compose.yml', 'docker-compose.yaml'],
  ['compose', 'docker-compose'].flatMap((name) => [`${name}.override.yml`, `${name}.override.yaml`]),
]
/** These run code in a container. */
const STARTS = /^(?:up|run|create|build|exec)$/
/** Each of these gives a container more of the host, or brings in settings that are not read here. */
const REACHES_HOST =
  /^(?:privileged|cap_add|devices|device_cgroup_rules|pid|ipc|userns_mode|security_opt|volumes_from|driver_opts|include|extends|ssh|additional_contexts|provider|use_api_socket|cache_to|entitlements|(?:pre|post)_(?:start|stop))$/
const TAKES_FILES = /^(?:build|env_file|secrets|configs)$/
const NAMES_PATH = /^(?:volumes|source|context|build|dockerfile|env_file|path|file|label_file)$/

/** A template that names a container's variables, or a whole that has them in it. */
const SHOWS_VARIABLES =
  /Env|\.(?:Config|Spec)(?!\.(?:Image|Labels|ExposedPorts|Hostname|User)\b)|[\s({|=-][.$](?!\w)/
const MAX_ALIASES = 20

// Few commands need the parser.
const yamlParser = (): typeof import('js-yaml') => createRequire(import.meta.url)('js-yaml')

const leading = { stopAtOperand: true }
const composeOptions = optionsOf('f:p:', 'file= project-name= profile= env-file= progress=', leading)
const runOptions = optionsOf(
  'dDiqtTe:l:m:p:u:v:w:',
  `rm detach interactive tty init no-deps build service-ports no-TTY quiet env= label= memory= cpus= publish= user=
  volume= workdir= name= entrypoint= platform= pull= restart= network= hostname= health-cmd= shm-size= add-host=`,
  leading,
)

/** Whether the path, with its links followed, may lie outside the folder in which the command runs. */
function leavesFolder({ cwd, machine }: Invocation, path: string, from = cwd): boolean {
  if (/^~|[$\0]|:\/\//.test(path)) return true
  return !`${machine.realPath(absolute(path, from))}/`.startsWith(`${machine.realPath(cwd)}/`)
}

/** Whether a variable is listed with no value, and so takes the host's. */
const takesVariable = (value: Json | undefined) =>
  isJsonObject(value) ? Object.values(value).includes(null) : !String(value).includes('=')

/** A Compose file's folder, and whether the command starts its containers. */
interface Use {
  folder: string
  starts: boolean
}

/** `keys` lead to the value, the nearest first. */
function reachesHost(command: Invocation, use: Use, value: Json | undefined, keys: string[] = []): boolean {
  const [key = ''] = keys
  if (Array.isArray(value)) return value.some((item) => reachesHost(command, use, item, keys))
  if (use.starts && (TAKES_FILES.test(key) || (key === 'environment' && takesVariable(value)))) return true
  // A service, too, can have one of these names.
  if (
    /^(?:environment|healthcheck)$/.test(key) &&
    keys.length === 3 &&
    keys[2] === 'services' &&
    keys[1] !== '<<'
  )
    return false
  if (isJsonObject(value))
    return Object.entries(value).some(
      ([name, member]) =>
        REACHES_HOST.test(name) ||
        (use.starts && name === 'type' && member === 'bind') ||
        reachesHost(command, use, member, [name, ...keys]),
    )
  if (typeof value !== 'string') return false
  if (/^network(?:_mode)?$/.test(key)) return /host|\$/.test(value)
  // A volume with no colon is a path in the container alone.
  if (!NAMES_PATH.test(key) || (key === 'volumes' && !/[:$]/.test(value))) return false
  const path = key === 'volumes' ? (value.split(':', 1)[0] as string) : value
  if ((key === 'volumes' && DRIVE.test(value)) || leavesFolder(command, path, use.folder)) return true
  // Any other source is a named volume.
  return use.starts && !(/^(?:volumes|source)$/.test(key) && /^\w[\w.-]*$/.test(path))
}

/** The text of each Compose file that a command was judged on, and each string in it taken for a path. */
type Read = { text: string; paths: string[] }[]

/** The agent can edit a compose file, so a yes for Docker must not cover whatever that file says. */
function composeReachesHost(command: Invocation, named: string[], starts: boolean, read: Read): boolean {
  const { machine, cwd } = command
  const usual = COMPOSE_FILES.flatMap(
    (names) => names.map((name) => `${cwd}/${name}`).find(machine.exists) ?? [],
  )
  const files = named.length > 0 ? command.pathsOf(named) : usual
  // A file that is missing now could be there when Compose looks.
  if (starts && (files.length === 0 || !files.every(machine.exists))) return true
  // Compose would look for other files than these: in the folders above, or where its settings say.
  if (named.length === 0 && usual.length === 0) {
    for (let above = cwd; above !== posix.dirname(above); above = posix.dirname(above))
      if (COMPOSE_FILES.flat().some((name) => machine.exists(`${posix.dirname(above)}/${name}`))) return true
  }
  if (named.includes('-') || machine.textOf(`${cwd}/.env`)?.includes('COMPOSE_FILE')) return true
  const texts = new Map(files.filter(machine.exists).map((file) => [file, machine.textOf(file)]))
  if ([...texts.values()].includes(undefined)) return true
  const reach = [...texts].map(([file, text = '']) => {
    const paths: string[] = []
    command.footprint.composeFiles.set(file, text)
    read.push({ text, paths })
    try {
      // Aliases can make a small file into a huge tree.
      const settings = yamlParser().load(text, { maxAliases: MAX_ALIASES }) as Json
      const folder = posix.dirname(files[0] as string)
      const json = JSON.stringify(settings, (_, value) => {
        if (typeof value === 'string') paths.push(absolute(value.split(':', 1)[0] as string, folder))
        return value
      })
      // A variable's value comes from the host, or from the project's real `.env`.
      if (starts && json.replaceAll('$$', '').includes('$')) return true
      return reachesHost(command, { folder, starts }, settings)
    } catch {
      return true
    }
  })
  return reach.includes(true)
}

/** A container that is made or entered, with the command that it is given. True if no earlier yes may cover it. */
function runs(command: Invocation, isNew: boolean): boolean {
  const { operands, values, has, hasStrange } = runOptions(command)
  describeWipes(command.with(operands.slice(1)))
  // A container has the real secrets, and a network that no edge watches.
  const inside = operands.slice(1).join(' ')
  if (/(?:^|[\s;&|])(?:print)?env\s*(?:$|[;&|])|\bprintenv\b|\bcat .{0,200}\.env\b/.test(inside))
    command.note('reveals')
  const urls = (command.args.join(' ').match(/\bhttps?:\/\/[\w-]+\.[^\s'"]+/g) ?? []).filter(
    (url) => inside.includes(url) && !isLoopback(url),
  )
  if (urls.length > 0) command.contact(urls, true)
  const mountsHost = values('v', 'volume').some((volume) => !/^\w[\w.-]+:/.test(volume))
  const isOffline = isNew && has('network') && values('network').every((network) => network === 'none')
  if (isNew && !isOffline) usesNetwork(command)
  return (
    // A container that exists may have anything, and input can be a script.
    !isNew ||
    (!isOffline && has('i', 'interactive')) ||
    hasStrange ||
    mountsHost ||
    values('network').includes('host') ||
    values('e', 'env').some(takesVariable)
  )
}

/** No edge watches a container's network, so a yes covers only this command, with its Compose files as they are. */
function usesNetwork({ footprint, shown }: Invocation, read: Read = []): void {
  footprint.services.add(`service an unwatched network for ${shown}${versionOf(read)}`)
}

function versionOf(read: Read): string {
  const texts = read.map(({ text }) => text)
  return texts.length > 0 ? ` (files ${hash('sha256', JSON.stringify(texts)).slice(0, 24)})` : ''
}

/**
 * The question about a container says what it gets. The name changes when a Compose file does, or when a link leads a
 * path out of the folder, so that a swap between the yes and the run is asked about again.
 */
function usesHost(command: Invocation, read: Read): void {
  const { cwd, machine, args, footprint } = command
  const words = args.flatMap((word) => [word, ...word.split(/[=:,]/)]).map((word) => absolute(word, cwd))
  const links = [...new Set([...words, ...read.flatMap(({ paths }) => paths)])]
    .filter(
      (path) =>
        posix.normalize(path).startsWith(`${cwd}/`) && machine.exists(path) && leavesFolder(command, path),
    )
    .map((path) => `${posix.relative(cwd, path)} leads to ${machine.realPath(path)}`)
  const where = links.length > 0 ? ` (${nameOf([...new Set(links)].join(', '))})` : ''
  footprint.services.add(
    `service an unwatched network and real files, as they are while it runs, in each container that you approve${where}${versionOf(read)}`,
  )
}

/** The same command, told to read other files in the place of the Compose files that it was judged on. */
export function withComposeFiles(
  words: readonly string[],
  files: [judged: string, copy: string][],
): string[] {
  const [first] = files
  if (!first) return [...words]
  const start = words[0]?.endsWith('-compose') ? 1 : 2
  const rest = words.slice(start)
  for (let at = 0; rest[at]?.startsWith('-'); ) {
    const length = /^(?:-\w|--[\w-]+)$/.test(rest[at] as string) ? 2 : 1
    if (/^(?:-f|--file)/.test(rest[at] as string)) rest.splice(at, length)
    else at += length
  }
  const named = files.flatMap(([, copy]) => ['-f', copy])
  return [...words.slice(0, start), '--project-directory', posix.dirname(first[0]), ...named, ...rest]
}

export function docker(command: Invocation): void {
  const given = command.words[0]?.endsWith('-compose') ? ['compose', ...command.args] : command.args
  const compose = given[0] === 'compose' ? composeOptions(command.with(given.slice(1))) : undefined
  const words = compose ? ['compose', ...compose.operands] : given
  const verbAt = NOUN.test(words[0] ?? '') ? 1 : 0
  const verb = words[verbAt] ?? ''
  const action = words.slice(0, verbAt + 1).join(' ')
  const has = (pattern: RegExp) => words.some((word) => pattern.test(word))
  const rest = command.with(words.slice(verbAt + 1))
  command.footprint.fetches = true
  if (
    /^(?:compose ?)?(?:--version|-v|--help)?$/.test(words.join(' ')) ||
    (READS.test(verb) && !compose?.hasStrange)
  )
    return
  // These two ask whichever registry they name.
  const asksRegistry = /^(?:search|manifest inspect)$/.test(action)
  if (/^(?:inspect|config)$/.test(verb) && !asksRegistry) {
    const formats = words.filter(
      (word, at) => word.startsWith('--format=') || /^(?:-f|--format)$/.test(words[at - 1] ?? ''),
    )
    const isNarrow =
      has(/^(?:-q|--quiet|--services)$/) ||
      (formats.length > 0 &&
        formats.every((format) => format.includes('{{') && !SHOWS_VARIABLES.test(format)))
    if (has(/^(?:-o|--output)/) || action.startsWith('config')) command.note('escapes')
    else if (!isNarrow && !/^(?:volume|network|image)/.test(action)) command.note('reveals')
    return
  }
  command.footprint.services.add('service docker')
  if (asksRegistry) return
  // A build or a compose file takes files from the folder.
  if (compose || has(/^build$/)) command.footprint.folders.add(command.cwd)
  if (
    /^volume (?:rm|remove|prune)/.test(action) ||
    (/^(?:compose down|system prune)/.test(action) && has(/^(?:-\w*v|--volumes)/))
  )
    command.note('destroys')
  const isRun = /^(?:(?:container )?(?:run|exec|create)|compose (?:run|exec))$/.test(action)
  // Wipes and addresses are foreseen whatever else holds it.
  const isUnbounded = isRun && runs(rest, !compose && verb !== 'exec')
  const starts = STARTS.test(verb)
  const read: Read = []
  if (verb === 'push') command.note('acts')
  else if (
    (compose &&
      (compose.hasStrange ||
        composeReachesHost(command, compose.values('f', 'file'), starts, read) ||
        compose.values('env-file').some((file) => leavesFolder(command, file)))) ||
    (isRun
      ? isUnbounded
      : !USES.test(verb) || /^(?:context|buildx|manifest) /.test(action) || has(/^(?:-o|--opt)/))
  ) {
    command.note('escapes')
    if (has(STARTS) || has(/^(?:bake|watch)$/)) usesHost(command, read)
  } else if (compose && starts) usesNetwork(command, read)
}
