/** A search through the contents of a folder. */
export interface Search {
  folder: string
  /** Every line that it can show holds one of these, in any case. Absent when it can show anything. */
  literals?: string[]
  /** Globs, one of which a file's name must fit. Empty for all files. */
  names: string[]
  /** Whether it leaves out what git ignores. */
  skipsIgnored: boolean
}

/** What one command line is foreseen to touch. Paths are absolute, and links in them are not followed yet. */
export class Footprint {
  /** Files and folders whose contents it reads. */
  readonly reads = new Set<string>()
  /** Those of which it reads only names and sizes. */
  readonly lists = new Set<string>()
  readonly writes = new Set<string>()
  readonly deletes = new Set<string>()
  /** Those that it takes with all that is beneath them, as `cp -r` and `rm` do. */
  readonly takesWhole = new Set<string>()
  readonly searches: Search[] = []
  /** Words of unknown commands, read as paths. Most are none. */
  readonly mentions = new Set<string>()
  /** Where it changes a repository, or runs an unknown program. */
  readonly folders = new Set<string>()
  /** Those of its writes that are new folders. */
  readonly makes = new Set<string>()
  /** The new folders in which it makes linked worktrees. */
  readonly worktrees = new Set<string>()
  /** Whom it contacts, a repository's `origin` aside. */
  readonly urls = new Set<string>()
  /** The addresses of an `origin` that it sends to. */
  readonly origins = new Set<string>()
  /** The files, from the top of the repository, that the commits which it pushes may change. */
  readonly pushed = new Set<string>()
  /** The refs that its pushes merge into, or set as tags. A final `*` stands for any name. */
  readonly releases = new Set<string>()
  /** What it uses beyond files and the web, such as `service docker`. One yes covers each for a conversation. */
  readonly services = new Set<string>()

  // Each of these holds commands, as a person would type them.
  /** The commands whose effects are not known. */
  readonly unknown = new Set<string>()
  /** Those that publish, merge, deploy, force a push, or change another machine. */
  readonly acts = new Set<string>()
  /** Those that run something of the agent's choosing beyond any sandbox. */
  readonly escapes = new Set<string>()
  /** Those that destroy what no snapshot or commit can bring back. */
  readonly destroys = new Set<string>()
  /** Those that print a secret. */
  readonly reveals = new Set<string>()
  /** The Compose files that were judged, with their texts, in the order in which they apply. */
  readonly composeFiles = new Map<string, string>()
  /** The programs that are run outside the sandbox for it. */
  readonly outside = new Set<string>()

  /** Whether it brings in text from the network, or from a service. */
  fetches = false
  /** Whether it deals in commits that could not be looked at, as when it fetches them from elsewhere than `origin`. */
  takesCommits = false
  /** Whether it sends more than an address. */
  uploads = false
  /** Whether it sets up something that runs later, other than by writing a file. */
  persists = false
  /** Whether it reads environment variables that may be secrets. */
  readsEnvironment = false
  runsInterlock = false
  /** Whether it may start a coding client, or type to one. */
  startsAgent = false
  /** Whether the whole line can work only outside the sandbox. */
  needsHost = false
  /** Whether the shell may read it otherwise than as the Bash that was analysed. */
  isUnreadable = false
}

/** What the analysis has to ask of the machine. */
export interface Machine {
  home: string
  exists(path: string): boolean
  isFolder(path: string): boolean
  /** Where the path leads, with its links followed. */
  realPath(path: string): string
  /** The names in a folder; none if it cannot be listed. */
  namesIn(folder: string): string[]
  /** The paths beneath a folder whose names fit; undefined if the folder is too large to search. */
  find(folder: string, fits: (name: string) => boolean): string[] | undefined
  /** The text of a small file. */
  textOf(path: string): string | undefined
  /** Whether these paths hold work that no commit has. Ignored files and leftovers are no work. */
  holdsUnsavedWork(folder: string, paths: string[], kinds: 'changed' | 'untracked' | 'all'): boolean
  /** The repository's `.env` files that git neither tracks nor ignores, from this folder. */
  looseSettings(folder: string): string[]
  /** The files that are staged, or that these revisions change beyond what `origin` has; undefined if git cannot say. */
  unpushedFiles(folder: string, revisions: string[]): string[] | undefined
  /** A repository's branches, the one that is checked out, and the default one of its `origin`. */
  branchesOf(folder: string): { local: string[]; current?: string; remotesDefault?: string }
  hasTag(folder: string, name: string): boolean
  /** Whether the branch has another's work that its copy at `origin` lacks. */
  wouldMerge(folder: string, branch: string): boolean
  /** The addresses of a repository's remote; none if it has no such remote. */
  remoteUrls(folder: string, remote: string): string[]
  /** The addresses of its `origin`, unless an agent may have made the repository. */
  ownOrigin(folder: string): string[]
  /** The remotes that a push may go to when it names none. */
  defaultRemotes(folder: string): string[]
}
