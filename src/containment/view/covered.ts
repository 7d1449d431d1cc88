// Which files get which stand-in. Commands make links and pointers, so each choice goes by the real path.
import { dirname } from 'node:path'
import { followed } from '../listing.js'
import { isWithinAny } from '../paths.js'
import { isHiddenBy, type Walls } from '../walls.js'
import { shellFilesIn } from './home.js'
import type { OwnFiles } from './own-files.js'
import { controlsFound } from './repositories.js'
import type { Kind, SecretFiles } from './secret-files.js'
import type { Look } from './survey.js'

const MAX_SECRETS_AROUND = 300

/** What was found in the project, and around it. */
interface Secrets {
  look: Look
  around: Look
  secretFiles: SecretFiles
  writable: string[]
}

interface Sight extends Pick<Walls, 'hidden' | 'readable'> {
  ownHidden: string[]
  /** What is hidden for its own sake, and not as the home folder is, to have its files put back. */
  unseen: string[]
  /** What the command's call was permitted to write. */
  opened: string[]
}

const canBeMade = (path: string, writable: string[]) => isWithinAny(followed(dirname(path)), writable)

export const linkedIn = (
  { look, around, secretFiles, writable }: Secrets,
  kind: 'secretFiles' | 'secretFolders',
) =>
  secretFiles.linkedBy(
    kind,
    [...look[kind], ...around[kind]].filter((path) => canBeMade(path, writable)),
  )

/** `near` has those without which a running sandbox is unsafe. */
export async function standInsFor(
  { home, ownFiles }: { home: string; ownFiles: OwnFiles },
  secrets: Secrets,
  { ownHidden, unseen, hidden, readable, opened }: Sight,
): Promise<Record<'standIns' | 'near', Walls['standIns']>> {
  const { look, around, secretFiles, writable } = secrets
  // A stand-in shows some of its file, so no link or pointer may bring one into what is hidden.
  const isInSight = (real: string, folders = hidden) =>
    !isWithinAny(real, ownHidden) && !isHiddenBy({ hidden: folders, readable, writable }, real)
  const isShown = (real: string, path: string) => isInSight(real, real === path ? unseen : hidden)
  // What commands can make counts towards no limit, or they could push the person's files past it.
  let counted = 0
  const fits = (path: string) =>
    canBeMade(path, writable) || (isShown(followed(path), path) && counted++ < MAX_SECRETS_AROUND)
  const configs = [
    ...look.checkouts.map((checkout) => `${checkout}/.git/config`),
    ...controlsFound(look),
  ].filter((path) => path.endsWith('/config'))
  const withLinked = (kind: Kind, paths: string[]) => [...paths, ...secretFiles.linkedBy(kind, paths)]
  const standIns: Walls['standIns'] = []
  const masked = new Set<string>()
  const cover = async (paths: string[], kind: Kind, asksGit: boolean, needs: typeof isShown) => {
    const isNeeded: typeof needs = (real, path) => !masked.has(real) && needs(real, path)
    const binds = await secretFiles.bindsFor(paths, kind, asksGit, isNeeded)
    for (const bind of binds) if (masked.size < masked.add(bind.realPath).size) standIns.push(bind)
    return binds
  }
  // A file gets the first stand-in that it needs, so the kinds that hide more come first.
  const near = [
    ...(await cover(ownFiles.hidden, 'own', false, () => true)),
    ...(await cover([ownFiles.deployment], 'own', true, () => true)),
    ...(await cover(look.secretFiles, 'secret', true, isShown)),
    ...(await cover(linkedIn(secrets, 'secretFiles'), 'secret', true, (real) => isInSight(real))),
  ]
  await cover(around.secretFiles.filter(fits), 'secret', false, isShown)
  // A stand-in cannot be written, so the command that the person has let change such a file gets the real one.
  await cover(
    withLinked('shell', shellFilesIn(home)),
    'shell',
    true,
    (real) => isInSight(real) && !opened.includes(real),
  )
  await cover(withLinked('addresses', [`${home}/.gitconfig`]), 'addresses', false, (real) => isInSight(real))
  near.push(...(await cover([...new Set(configs)], 'addresses', false, (real) => isInSight(real))))
  return { standIns, near }
}
