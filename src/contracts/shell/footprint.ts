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

/** What one command line touches. Paths are absolute, and links in them are not followed yet. */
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
  /** Where it changes a repository, or runs an unknown command. */
  readonly folders = new Set<string>()
  /** Whom it contacts, a repository's `origin` aside. */
  readonly urls = new Set<string>()
  /** The addresses of an `origin` that it sends to. */
  readonly origins = new Set<string>()
  /** The commands whose effects are not known. */
  readonly unknown = new Set<string>()
  /** Whether it brings in text from the network. */
  fetches = false
  /** Whether it sends more than an address. */
  uploads = false
  /** Whether it sets up something that runs later, other than by writing a file. */
  persists = false
  /** Whether it reads environment variables that may be secrets. */
  readsEnvironment = false
  runsInterlock = false
}

/** What the analysis has to ask of the machine. */
export interface Machine {
  home: string
  isFolder(path: string): boolean
  /** The names in a folder; none if it cannot be listed. */
  namesIn(folder: string): string[]
  /** What `git ls-files` prints; nothing if it fails. */
  trackedFiles(folder: string, patterns: string[]): string[]
  /** The repository's `.env` files that git neither tracks nor ignores, from this folder. */
  looseSettings(folder: string): string[]
  /** The addresses of a repository's remote; none if it has no such remote. */
  remoteUrls(folder: string, remote: string): string[]
  /** The remotes that a push may go to when it names none. */
  defaultRemotes(folder: string): string[]
}
