import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import picomatch from 'picomatch'
import type { Search } from '../../contracts/shell/footprint.js'
import type { DataFolder } from '../../deployment/data-folder.js'
import type { Deployment } from '../../deployment/deployment.js'
import { realPath } from '../../deployment/real-path.js'
import { ignoredAmong, slashed, statOf, thisMachine } from './machine.js'
import { holdsSettings } from './secret-files.js'

const MAX_FILES = 200
/** The pack says which of these are secret. This only chooses the files that are worth opening. */
const SECRET_NAME =
  /^(?:id_\w+|hosts\.yml|(?:auth|config|oauth_creds)\.json|config|\.(?:npmrc|netrc|pypirc|pgpass|git-credentials)|\.?(?:credentials|secrets)(?:\.(?:json|ya?ml|toml|ini))?|(?:service.account|client_secret).*\.json|.*\.(?:pem|key|p8|tfstate|tfvars))$/
const MAX_FILE_BYTES = 1024 * 1024
const PLAIN_GLOB = /^(?!.*\.\.)(?:([\w-][\w.-]*)\/)?(?:[\w.*-]+\/)*([\w.*{},-]+)$/
const MAX_GLOB_CHARS = 100

/** The files in the folder that are not ordinary source, and whose text the search could show. */
export function sensitiveFilesIn(
  search: Search,
  { data, ownFiles: [, ...secretFiles] }: Deployment,
): string[] {
  const folder = slashed(realPath(search.folder))
  const holds = (path: string) => `${slashed(realPath(path))}/`.startsWith(folder.replace(/\/?$/, '/'))
  const own = [...(holds(data.path) ? keysIn(data) : []), ...secretFiles.filter(holds)]
  const names = thisMachine.namesIn(folder)
  const mayBeSecret = (name: string) => holdsSettings(name) || SECRET_NAME.test(name)
  const found =
    thisMachine.find(folder, mayBeSecret) ?? names.filter(mayBeSecret).map((name) => `${folder}/${name}`)
  // Ripgrep's own ignore files can take back what git ignores.
  const obeysGit = search.skipsIgnored && !names.some((name) => /^\.(?:rg)?ignore$/.test(name))
  const shown = [
    ...own,
    ...found.sort((one, other) => Number(other.includes('.env')) - Number(one.includes('.env'))),
  ]
    .filter((file) => couldShow({ ...search, folder }, file))
    .slice(0, MAX_FILES)
  const ignored = obeysGit ? ignoredAmong(folder, shown) : []
  return shown.filter((file) => !ignored.includes(file))
}

function keysIn({ path }: DataFolder): string[] {
  const folders = ['credentials', 'keys', 'backups'].map((name) => join(path, name))
  return folders
    .filter((folder) => existsSync(folder))
    .flatMap((folder) =>
      readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)),
    )
}

/** Case is folded, so that the answer cannot be used to spell out a key. */
function couldShow({ folder, names, literals }: Search, file: string): boolean {
  // Gemini CLI may hand the glob to git, where a folder that fits stands for all that is in it.
  const steps = slashed(relative(folder, file) || file).split('/')
  const fitsOne = (glob: string) => {
    const [, top, name] = (glob.length <= MAX_GLOB_CHARS && PLAIN_GLOB.exec(glob)) || []
    if (top && !slashed(file).toLowerCase().includes(`/${top.toLowerCase()}/`)) return false
    return (
      !name ||
      /(?:\*+[^*]+){4}/.test(name) ||
      steps.some((step) => picomatch.isMatch(step, name, { dot: true, nocase: true }))
    )
  }
  // Claude Code takes a comma for the end of one glob.
  const fits = (glob: string) => [glob, ...(glob.includes('{') ? [] : glob.split(','))].some(fitsOne)
  const stats = statOf(file)
  if (!stats?.isFile() || (names.length > 0 && !names.some(fits))) return false
  if (!literals || stats.size > MAX_FILE_BYTES) return true
  const text = readFileSync(file, 'utf8').toLowerCase()
  return literals.some((literal) => text.includes(literal.toLowerCase()))
}
