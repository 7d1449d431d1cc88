import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync } from 'node:fs'
import { programPath } from './programs.js'

const BATCH = 48

/** Named pipes. Node cannot make one, so they are made in batches by one process. */
export class Fifos {
  #spare: string[] = []

  constructor(readonly folder: string) {}

  take(): string {
    const path = this.#spare.pop()
    if (path && existsSync(path)) return path
    mkdirSync(this.folder, { recursive: true, mode: 0o700 })
    this.#spare = Array.from({ length: BATCH }, () => `${this.folder}/${randomUUID().slice(-12)}`)
    execFileSync(programPath('mkfifo') ?? '/usr/bin/mkfifo', ['-m', '600', ...this.#spare])
    return this.#spare.pop() as string
  }
}
