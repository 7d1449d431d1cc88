import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, existsSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { MAIN, Project, ROOT } from '../support/project.js'
import { Model } from './model.js'

const PORT = 8700
export const ADDRESS = `http://127.0.0.1:${PORT}`

const FILES = {
  'home/.bashrc': '',
  'home/.gitconfig': '[user]\nname = Pat\nemail = pat@example.com\n',
  'home/shop/README.md': '# Shop\n',
  'home/shop/src/cart.js': 'export const total = 1\n',
  'home/shop/.env': 'PAYMENT_KEY=made-up-secret\n',
  'home/shop/.gitignore': '.env\n.interlock\ninterlock.yaml\n',
  'home/issue.md': 'A stranger wrote this.\n',
  'bin/interlock': `#!/bin/sh\nexec '${process.execPath}' '${MAIN}' "$@"\n`,
}

/**
 * A person's machine: a temporary home with a repository in it, and a network of loopback alone. Nothing else can be
 * written, the real home and environment are hidden, and every process in it ends with it.
 */
export class Workstation {
  #files = new Project(FILES)
  home = this.#files.path('home')
  folder = join(this.home, 'shop')
  model = new Model()
  #process
  #answers = []

  async start(clientsFolder, env) {
    const files = this.#files
    files.write('passwd', `pat:x:1000:1000::${this.home}:/bin/bash\n`)
    await once(this.model.server.listen(files.path('model.sock')), 'listening')
    const node = dirname(process.execPath)
    const hidden = ['/tmp', '/var/tmp', '/run', homedir()]
    const needed = [ROOT, join(ROOT, 'node_modules'), clientsFolder, node, join(node, '../lib')]
    // Interlock prefers a system's programs to any other, so these are made to run the test's stand-ins.
    const displaced = ['gh', 'docker', 'az'].flatMap((name) => {
      const forwarder = files.path(`system/${name}`)
      files.write(`system/${name}`, `#!/bin/sh\nexec '${files.path('bin')}/${name}' "$@"\n`)
      chmodSync(forwarder, 0o755)
      const installed = [node, '/usr/bin', '/bin'].map((folder) => join(folder, name)).filter(existsSync)
      return installed.flatMap((path) => ['--ro-bind', forwarder, realpathSync(path)])
    })
    const walls = [
      // Claude Code will not skip its permissions for root.
      ...[
        '--unshare-user',
        '--unshare-net',
        '--unshare-ipc',
        '--die-with-parent',
        '--uid',
        '1000',
        '--gid',
        '1000',
      ],
      ...['--ro-bind', '/', '/', '--dev', '/dev', '--bind', '/proc', '/proc'],
      ...hidden.flatMap((folder) => ['--tmpfs', folder]),
      ...needed.filter(existsSync).flatMap((each) => ['--ro-bind', realpathSync(each), realpathSync(each)]),
      ...['--bind', files.folder, files.folder, '--ro-bind', files.path('passwd'), '/etc/passwd'],
      ...displaced,
      ...['--chdir', this.folder],
    ]
    const inside = [process.execPath, join(import.meta.dirname, 'inside.mjs'), files.path('model.sock'), PORT]
    const programs = [`@anthropic-ai/claude-code-linux-${process.arch}`, '.bin']
    const PATH = [
      files.path('bin'),
      ...programs.map((each) => join(clientsFolder, 'node_modules', each)),
      node,
      '/usr/bin',
      '/bin',
    ]
    // Codex wants its home outside the temporary folder.
    const usual = {
      PATH: PATH.join(':'),
      HOME: this.home,
      TMPDIR: '/run',
      SHELL: '/bin/bash',
      LANG: 'C.UTF-8',
    }
    // Bubblewrap covers parts of a /proc that it mounts, and no sandbox within could then mount its own.
    const ownProcesses = ['--map-current-user', '--pid', '--mount-proc', '--kill-child']
    this.#process = spawn('unshare', [...ownProcesses, 'bwrap', ...walls, ...inside], {
      env: { ...usual, ...env },
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    })
    await once(this.#process, 'message')
    this.#process.on('message', ({ id, ...result }) => this.#answers[id](result))
    await this.sh('chmod +x ../../bin/interlock && git init -q && git add . && git commit -qm Start')
  }

  /** Paths start from the repository. */
  path = (name) => join(this.folder, name)
  read = (name) => this.#files.read(this.path(name))
  write = (name, content) => this.#files.write(this.path(name), content)
  has = (name) => existsSync(this.path(name))

  run(words) {
    return new Promise((answer, reject) =>
      this.#process.send({ id: this.#answers.push(answer) - 1, words }, (error) => error && reject(error)),
    )
  }

  async sh(line) {
    const { code, stdout, stderr } = await this.run(['sh', '-c', line])
    if (code !== 0) throw new Error(`${line} exited with ${code}: ${stderr}${stdout}`)
    return stdout
  }

  /** Starts a client, and gives the model's side of its conversation. */
  converse(words, prompt) {
    const conversation = this.model.expect(prompt)
    void this.run([...words, prompt]).then((result) =>
      conversation.fail(new Error(`The client ended: ${JSON.stringify(result)}`)),
    )
    return conversation
  }

  async close() {
    if (this.#process?.connected) {
      this.#process.disconnect()
      await once(this.#process, 'exit')
    }
    this.model.server.closeAllConnections()
    this.model.server.close()
    await this.#files.close()
  }
}
