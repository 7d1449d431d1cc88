// A PostgreSQL server of its own, in a temporary folder and on a free loopback port. The benchmarks use it too.
import { execFile, execFileSync } from 'node:child_process'
import { appendFileSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'
import pg from 'pg'
import { reservedPort } from './ports.mjs'

const DEBIAN = '/usr/lib/postgresql'
const debianFolders = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((each) => join(DEBIAN, each, 'bin')) : []

/** Undefined when PostgreSQL is not installed. */
export const PROGRAMS = [...debianFolders, ...process.env.PATH.split(delimiter)].find((folder) =>
  existsSync(join(folder, 'initdb')),
)

export class Cluster {
  #clients = []
  #databases = 0

  async create(settings = '') {
    this.folder = mkdtempSync(join(tmpdir(), 'interlock-postgres-'))
    // PostgreSQL does not run as root.
    if (process.getuid() === 0) {
      const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'postgres'])))
      this.user = { uid, gid }
      chownSync(this.folder, uid, gid)
    }
    this.port = await reservedPort()
    await this.#run(
      'initdb',
      '--no-sync',
      '--auth=trust',
      '--username=postgres',
      '--encoding=UTF8',
      '--locale=C',
    )
    const listening = `port = ${this.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''`
    appendFileSync(join(this.folder, 'postgresql.conf'), `${listening}\n${settings}\n`)
    await this.start()
    return this
  }

  start() {
    return this.#run('pg_ctl', 'start', '--wait', '--log', join(this.folder, 'server.log'))
  }

  /** As in a crash: the next start recovers from the write-ahead log. */
  crash() {
    return this.#run('pg_ctl', 'stop', '--wait', '--mode=immediate')
  }

  url(database = 'postgres') {
    return `postgres://postgres@127.0.0.1:${this.port}/${database}`
  }

  async connect(url = this.url()) {
    const client = new pg.Client(url).on('error', () => {})
    this.#clients.push(client)
    await client.connect()
    return client
  }

  async newDatabase() {
    const name = `interlock_${++this.#databases}`
    const client = await this.connect()
    await client.query(`CREATE DATABASE ${name}`)
    await client.end()
    return this.url(name)
  }

  async remove() {
    if (!this.folder) return
    for (const client of this.#clients) client.connection.stream.destroy()
    if (existsSync(join(this.folder, 'postmaster.pid'))) await this.crash()
    rmSync(this.folder, { recursive: true, force: true })
  }

  #run(program, ...args) {
    const options = { ...this.user, cwd: this.folder }
    return promisify(execFile)(join(PROGRAMS, program), [...args, '--pgdata', this.folder], options)
  }
}
