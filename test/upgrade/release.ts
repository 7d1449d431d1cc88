import { execFileSync, spawnSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { cannotRun } from '../support/needs.js'
import { ROOT } from '../support/project.js'

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'interlock-releases')

/** The path of a release's command. It is built from git's history on first use, and kept outside the checkout. */
export function releasedCommand(context, commit) {
  const folder = join(CACHE, `${commit.slice(0, 12)}-abi-${process.versions.modules}`)
  if (!existsSync(folder)) {
    if (spawnSync('git', ['cat-file', '-e', commit], { cwd: ROOT }).status !== 0)
      cannotRun(context, `this checkout lacks the commit ${commit}: fetch the whole history`)
    build(commit, folder)
  }
  return join(folder, 'dist/cli/main.js')
}

function build(commit, folder) {
  mkdirSync(CACHE, { recursive: true })
  const draft = mkdtempSync(`${folder}-draft-`)
  const run = (program, ...args) => execFileSync(program, args, { cwd: draft })
  try {
    run('git', '-C', ROOT, 'archive', '--output', join(draft, 'source.tar'), commit)
    run('tar', '-xf', 'source.tar')
    run('npm', 'ci', '--omit=dev', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund')
    // SQLite takes minutes to compile, and this checkout has already done so.
    const sqlite = 'node_modules/better-sqlite3'
    cpSync(join(ROOT, sqlite), join(draft, sqlite), { recursive: true })
    const compiler = join(ROOT, 'node_modules/typescript/bin/tsc')
    run(process.execPath, compiler, '--noCheck', '--declaration', 'false', '--types', '')
    // Another run may have finished the same build meanwhile.
    if (!existsSync(folder)) renameSync(draft, folder)
  } finally {
    rmSync(draft, { recursive: true, force: true })
  }
}
