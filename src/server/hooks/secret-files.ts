// Which files hold a secret, by what is in them. The pack's `secretPaths` says the same by where they are.
import { posix } from 'node:path'
import { holdsNoSecret, isSecret, secretsIn, settingsIn } from '../../contracts/secret-text.js'
import { pathFrom, repositoryAround, thisMachine } from './machine.js'

const MAX_FILES_READ = 64
const MAX_OUTPUT_CHARS = 1024 * 1024
const SETTINGS_NAME = /^(?:\.env(?:rc|\..*)?|.*\.env|\.dev\.vars)$/
/** Any other file that the policy calls secret may be so for what it says. */
const KEEPS_SETTINGS = /(?:\.env(?:\.[^/]*)?|rc|\.(?:conf|cnf|ini|vars|tfvars))$/
const TEMPLATE = /\.(?:example|sample|template|dist|d\.ts)$/
const SETTINGS_PATH = /(?<![\w./-])[\w./-]{0,300}\.env[\w.-]{0,40}/g
/** A short word, such as a database's name used as its password, would be found everywhere. */
const isTelling = (value: string) => value.length >= (/\d/.test(value) && /\D/.test(value) ? 8 : 20)

export const holdsSettings = (name: string) => SETTINGS_NAME.test(name) && !TEMPLATE.test(name)

/** The secrets of the project around the folder, and of the further files of settings that the text names. */
function knownSecrets(cwd: string, text: string): string[] {
  const folders = new Set([cwd, repositoryAround(cwd) ?? cwd])
  const near = [...folders].flatMap((folder) =>
    thisMachine.namesIn(folder).map((name) => `${folder}/${name}`),
  )
  const named = text.includes('.env')
    ? (text.match(SETTINGS_PATH) ?? []).map((name) => pathFrom(cwd, name))
    : []
  return [...new Set([...near, ...named])]
    .filter((path) => holdsSettings(posix.basename(path)))
    .slice(0, MAX_FILES_READ)
    .flatMap((path) => settingsIn(thisMachine.textOf(path) ?? ''))
    .flatMap(([name, value]) => (isSecret(name, value) && isTelling(value) ? value : []))
}

/** The secrets in a text, each known by its form or by its value. */
export function secretsShownIn(whole: string, cwd: string): string[] {
  const text = whole.slice(0, MAX_OUTPUT_CHARS)
  return [...secretsIn(text), ...knownSecrets(cwd, text).filter((value) => text.includes(value))]
}

/** `reveals` hold one wherever they are, and `blanks` hold none whatever their paths say. */
export function secrecyOf(paths: readonly string[], cwd: string, showsNothing: (path: string) => boolean) {
  const reveals: string[] = []
  const blanks: string[] = []
  let known: string[] | undefined
  for (const [index, path] of paths.entries()) {
    const text = showsNothing(path) ? '' : index < MAX_FILES_READ ? thisMachine.textOf(path) : undefined
    if (text === undefined) continue
    known ??= knownSecrets(cwd, '')
    // An example file often has the very values that a developer's own copy keeps.
    const hasKnown = !TEMPLATE.test(path) && known.some((value) => text.includes(value))
    if (hasKnown || secretsIn(text).length > 0) reveals.push(path)
    else if (text.trim() === '' || (KEEPS_SETTINGS.test(path) && holdsNoSecret(text))) blanks.push(path)
  }
  return { reveals, blanks }
}
