import { posix } from 'node:path'

/** What the arguments of `docker run`, or of a program that mimics it, give the container from this machine. */
export interface ContainerRun {
  /** The variables that are named with no value, and so come from the environment. */
  passedOn: string[]
  /** Bind mounts, the deepest first. `outside` is as it is written. */
  mounts: { outside: string; inside: string }[]
}

const ENGINE = /(?:^|[\\/])(?:docker|podman|nerdctl|finch)(?:\.exe)?$/i
/** `SOURCE:TARGET[:OPTIONS]`, where the source may have a drive. */
const VOLUME = /^((?:[a-z]:[\\/])?[^:]*):(\/[^:]*)/i
/** Any other source names a volume, which holds none of the person's files. */
const IS_PATH = /^(?:[/.~]|[a-z]:[\\/])/i

function valuesOf(args: readonly string[], short: string | undefined, long: string): string[] {
  return args.flatMap((arg, at) => {
    // Switches may be run together, as in `-itv`.
    const [, joined] = (short && new RegExp(`^-[dit]*${short}=?(.*)$`, 's').exec(arg)) || []
    if (arg === long || joined === '') return args[at + 1] ?? []
    return joined ?? (arg.startsWith(`${long}=`) ? arg.slice(long.length + 1) : [])
  })
}

/** Whether the command reaches a container whose folders its own arguments do not tell. */
export function hidesMounts(command: string, args: readonly string[]): boolean {
  if (![command, ...args].some((word) => ENGINE.test(word) || /docker-compose(?:\.exe)?$/i.test(word)))
    return false
  return (
    !containerRunOf(command, args) ||
    args.some((arg) => arg === 'compose' || arg.startsWith('--volumes-from'))
  )
}

export function containerRunOf(command: string, args: readonly string[]): ContainerRun | undefined {
  const words = [command, ...args]
  const engine = words.findIndex((word) => ENGINE.test(word))
  if (engine < 0 || !words.includes('run', engine)) return undefined
  const volumes = valuesOf(args, 'v', '--volume').map((text) => VOLUME.exec(text)?.slice(1) ?? [])
  const binds = valuesOf(args, undefined, '--mount').map((text) => {
    const field = (names: string) => new RegExp(`(?:^|,)"?(?:${names})=([^,"]*)`).exec(text)?.[1]
    return [field('src|source'), field('dst|destination|target')]
  })
  const mounts = [...volumes, ...binds].flatMap(([outside, inside]) =>
    outside && inside && IS_PATH.test(outside) ? { outside, inside: posix.resolve('/', inside) } : [],
  )
  return {
    passedOn: valuesOf(args, 'e', '--env').filter((text) => !text.includes('=')),
    mounts: mounts.sort((first, second) => second.inside.length - first.inside.length),
  }
}
