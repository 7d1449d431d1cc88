import { createHash } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { holdsNoSecret } from '../../contracts/secret-text.js'
import { bytesOf, isCommitted, realOrNothing } from '../git.js'
import { followed, leadsToUnnamed, sureEntryAt, sureRealPath, unnamedError } from '../listing.js'
import { entryAt, isLink, versionOf } from '../paths.js'
import type { Secret, StandIns } from '../stand-ins.js'
import type { Walls } from '../walls.js'

const ONLY_PUBLIC = /-----BEGIN (?:CERTIFICATE|(?:RSA )?PUBLIC KEY|DH PARAMETERS|X509 CRL)/
const GENERATED = /\.(?:pem|key|p12|pfx|jks|keystore)$|\/id_\w+$/
const OWN_FILE_TEXT = '# Interlock keeps this file outside the sandbox.\n'

export type Kind = 'secret' | 'own' | 'addresses' | 'shell'

/** Decides which files a sandbox sees stand-ins for, and writes those. */
export class SecretFiles {
  /** By kind, since a file that has nothing to hide as one kind may have as another. */
  readonly #open: Record<Kind, Map<string, { version: string; isOpen: boolean }>> = {
    ...{ own: new Map(), secret: new Map() },
    ...{ shell: new Map(), addresses: new Map() },
  }
  readonly #linksMadeInside = new Map<string, string>()
  readonly #shown = new Map<string, string>()
  readonly #linked = new Map<string, Set<string>>()

  constructor(
    private readonly folder: string,
    private readonly standIns: StandIns,
  ) {}

  /**
   * A file that a command made is no secret from the next one, until it is changed from outside. The person may have
   * saved it while the command ran, so the command must have named it, unless programs generate such files.
   */
  markMadeInside(path: string, isNamed: boolean, since: number): void {
    if (isNamed && isLink(path)) this.#linksMadeInside.set(path, versionOf(path))
    const isGenerated = GENERATED.test(path) && !this.isBroughtIn(path, since)
    if ((isNamed || isGenerated) && entryAt(path)?.isFile() && this.isOpen(path) === undefined)
      this.#open.secret.set(path, { version: versionOf(path), isOpen: true })
  }

  /** Whether the file was made before that time under another name, as a key that is moved in from Downloads was. */
  isBroughtIn(path: string, since: number): boolean {
    const bornAt = entryAt(path)?.birthtimeMs ?? 0
    return bornAt > 0 && bornAt < since && !this.#open.secret.get(path)?.isOpen
  }

  /** The secrets in a file that has no stand-in. The edge knows them by their values from now on. */
  valuesIn(path: string): Secret[] {
    const text = this.isOpen(path) ? '' : (bytesOf(path)?.toString() ?? '')
    if (isPublic(text)) return []
    this.standIns.forFile(path, text)
    return this.standIns.exposedIn(text).filter(({ source }) => source === path)
  }

  /** Undefined for a file that has not been looked at as it is now. */
  isOpen(path: string, kind: Kind = 'secret'): boolean | undefined {
    const known = this.#open[kind].get(path)
    return known?.version === versionOf(path) ? known.isOpen : undefined
  }

  /** Where the person's links among these paths, or earlier ones, have led. No mount keeps a command from removing a link. */
  linkedBy(kind: string, paths: readonly string[]): string[] {
    const linked = this.#linked.get(kind) ?? new Set()
    this.#linked.set(kind, linked)
    for (const path of paths) {
      const real = realOrNothing(path) ?? path
      if (real !== path && this.#linksMadeInside.get(path) !== versionOf(path)) linked.add(real)
    }
    return [...linked]
  }

  /**
   * The binds for those files that need one. A stand-in is rewritten in place, so running sandboxes see the change.
   * A command chooses where links lead, so `needs` is asked about the very file that is then read.
   */
  async bindsFor(
    paths: readonly string[],
    kind: Kind,
    asksGit = false,
    needs: (realPath: string, path: string) => boolean = () => true,
  ): Promise<Walls['standIns']> {
    const open = this.#open[kind]
    const binds: Walls['standIns'] = []
    for (const path of paths) {
      if (!realOrNothing(path) && !needs(followed(path), path)) continue
      if (leadsToUnnamed(path)) throw unnamedError(path)
      const realPath = sureRealPath(path)
      if (!realPath || !needs(realPath, path) || !sureEntryAt(realPath)?.isFile()) continue
      const wasOpen = this.isOpen(realPath, kind)
      if (wasOpen) continue
      const version = versionOf(realPath)
      const text = bytesOf(realPath)?.toString()
      const shown = this.#textFor(kind, realPath, text ?? '')
      const isHarmless = kind === 'secret' && text !== undefined && isPublic(text)
      // Git would show a committed file's text anyway, and would commit a stand-in over it.
      const isOpen =
        wasOpen ?? (isHarmless || shown === text || (asksGit && (await isCommitted(realPath, ['']))))
      open.set(realPath, { version, isOpen })
      if (isOpen) continue
      const fakePath = `${this.folder}/${createHash('sha256').update(`${kind} ${realPath}`).digest('hex').slice(0, 16)}`
      if (this.#shown.get(fakePath) !== shown) writeFileSync(fakePath, shown, { mode: 0o600 })
      this.#shown.set(fakePath, shown)
      binds.push({ realPath, fakePath })
    }
    return binds
  }

  #textFor(kind: Kind, path: string, text: string): string {
    if (kind === 'own') return OWN_FILE_TEXT
    if (kind === 'shell') return this.standIns.forShell(text)
    return kind === 'secret' ? this.standIns.forFile(path, text) : this.standIns.forAddresses(path, text)
  }
}

const isPublic = (text: string) =>
  holdsNoSecret(text) || (ONLY_PUBLIC.test(text) && !text.includes('PRIVATE KEY'))
