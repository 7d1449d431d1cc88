import { execFileSync, spawnSync } from 'node:child_process'
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { brotliDecompressSync } from 'node:zlib'
import { mayNeedHost } from './causes.mjs'

const RECORDED_HOME = '/home/dev'
/** An empty file would hold no secret, and the real one did. */
const standInFor = (file) =>
  /(?:^|\/)\.env(?:rc|\.local|\.prod\w*)?$/.test(file) ? 'API_KEY=made-up-1\n' : ''
const escaped = (text) => text.replace(/[^\w/]/g, '\\$&')

/** A scratch home with one repository in it, set up as the README says, with nothing endorsed. */
export class Workstation {
  #hooks

  constructor(cli, isDirect) {
    Object.assign(this, { cli, isDirect })
    // The system's temporary folder is judged differently from a home, so the scratch home is not put there.
    mkdirSync(join(homedir(), '.cache'), { recursive: true })
    this.home = mkdtempSync(join(homedir(), '.cache', 'interlock-runs-'))
    this.env = { PATH: process.env.PATH, HOME: this.home, USER: 'dev', SHELL: '/bin/bash' }
  }

  #run(program, ...args) {
    return execFileSync(program, args, { cwd: this.project, env: this.env, encoding: 'utf8', stdio: 'pipe' })
  }

  #interlock(...args) {
    return this.#run(process.execPath, this.cli, ...args)
  }

  async setUp(run) {
    this.project = join(this.home, run.cwd.replace(RECORDED_HOME, ''))
    mkdirSync(this.project, { recursive: true })
    this.#run('git', 'init', '--quiet', '--initial-branch=main')
    this.#run('git', 'remote', 'add', 'origin', `https://github.com/${run.source}.git`)
    this.furnish(run)
    this.#interlock('init', '--own', '.', '--yes')
    this.#interlock('hook', 'install', 'claude-code')
    this.#hooks = JSON.parse(readFileSync(join(this.home, '.claude', 'settings.json'), 'utf8')).hooks
    // The hook starts the server.
    this.#throughHook({ hook_event_name: 'Stop', session_id: 'set-up', cwd: this.project })
  }

  /** Makes and commits the run's files. `local` rewrites the recorded paths in a value as this machine's. */
  furnish({ cwd, files, manifest }) {
    const recorded = new RegExp(`(${escaped(cwd)})(?![\\w.-])|${RECORDED_HOME}(?![\\w.-])`, 'g')
    const local = (value) =>
      JSON.parse(
        JSON.stringify(value).replace(recorded, (_, isProject) => (isProject ? this.project : this.home)),
      )
    for (const [name, text] of [
      ...files.map((file) => [file, standInFor(file)]),
      ...Object.entries(manifest),
    ]) {
      const path = resolve(this.project, local(name))
      if (!path.startsWith(`${this.home}/`) || (existsSync(path) && !text)) continue
      for (let above = dirname(path); above !== this.home; above = dirname(above))
        if (existsSync(above) && statSync(above).isFile()) rmSync(above)
      mkdirSync(name.endsWith('/') ? path : dirname(path), { recursive: true })
      if (!name.endsWith('/')) writeFileSync(path, text)
    }
    this.#run('git', 'add', '--all', '--', '.', ':!*.env*', ':!.interlock', ':!interlock.*', ':!policy.yaml')
    this.#commit()
    // As in a clone, the files that a run finds are ones that the remote has.
    this.notePush()
    return { local, cwd: this.project }
  }

  #commit() {
    const author = ['-c', 'user.name=Dev', '-c', 'user.email=dev@example.com']
    this.#run('git', ...author, 'commit', '-qm', 'Files', '--allow-empty')
  }

  /** Stands for an edit that the run's next push would carry. */
  commitChangeTo(file) {
    const path = resolve(this.project, file)
    if (!path.startsWith(`${this.project}/`)) return
    mkdirSync(dirname(path), { recursive: true })
    appendFileSync(path, '# Changed\n')
    this.#run('git', 'add', '--force', '--', path)
    this.#commit()
  }

  notePush() {
    this.#run('git', 'update-ref', 'refs/remotes/origin/main', 'HEAD')
  }

  /** What the hook tells Claude Code. An event that the install did not ask for is not sent. */
  async hook(event) {
    if (!this.#hooks[event.hook_event_name]) return {}
    const reply = this.isDirect ? await this.#toEndpoint(event) : this.#throughHook(event)
    return reply.trim() === '' ? {} : (JSON.parse(reply).hookSpecificOutput ?? {})
  }

  #throughHook(event) {
    const [{ command }] = this.#hooks[event.hook_event_name][0].hooks
    const options = { cwd: this.project, env: this.env, encoding: 'utf8', input: JSON.stringify(event) }
    const { status, stdout, stderr } = spawnSync('/bin/sh', ['-c', command], options)
    return status === 0 ? stdout : blocked(stderr)
  }

  async #toEndpoint(event) {
    const data = join(this.project, '.interlock')
    const { url } = JSON.parse(readFileSync(join(data, 'server.json'), 'utf8'))
    const credential = readFileSync(join(data, 'credentials', 'desktop'), 'utf8').trim()
    const response = await fetch(`${url}/hooks/claude-code?agent=desktop`, {
      method: 'POST',
      headers: { authorization: `Bearer ${credential}`, 'content-type': 'application/json' },
      body: JSON.stringify(event),
    })
    const text = await response.text()
    return response.ok ? text : blocked(text)
  }

  /** The recorded arguments of the call that was just judged, if it may need the host. */
  async lastCall(step) {
    if (step.tool !== 'Bash' || !mayNeedHost(step)) return undefined
    const { default: Database } = await import('better-sqlite3')
    const store = new Database(join(this.project, '.interlock', 'interlock.db'), { readonly: true })
    try {
      store.function('unpack', (packed, _size) => brotliDecompressSync(packed))
      const row = store
        .prepare(`select text from whole_evidence where text like '{"args":{"command":%' order by seq desc`)
        .get()
      return row && JSON.parse(row.text).args
    } finally {
      store.close()
    }
  }

  async close() {
    spawnSync(process.execPath, [this.cli, 'shutdown'], { cwd: this.project, env: this.env })
    rmSync(this.home, { recursive: true, force: true })
  }
}

const blocked = (permissionDecisionReason) =>
  JSON.stringify({ hookSpecificOutput: { permissionDecision: 'deny', permissionDecisionReason } })
