// The ports of this machine that lead to a server inside a Linux sandbox. A page that the person opens there has
// their browser's network, so each connection is a call.
import { once } from 'node:events'
import { createServer, type Server, type Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { messageOf } from '../../base/errors.js'
import { Refusal, type Surroundings } from './crossings.js'

const MAX_PORTS = 16
const MAX_CONNECTIONS = 256

export class Inward {
  readonly #servers = new Map<number, Server>()

  /** `reach` gives a connection to the port inside, or nothing if no program runs there. */
  constructor(
    private readonly around: Surroundings,
    private readonly reach: (port: number) => Duplex | undefined,
  ) {}

  has(port: number): boolean {
    return this.#servers.has(port)
  }

  async open(port: number): Promise<void> {
    await this.#judge(port)
    if (this.has(port)) return
    if (this.#servers.size >= MAX_PORTS) throw new Refusal(`At most ${MAX_PORTS} ports can be open.`)
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
      this.#carry(
        port,
        near.on('error', () => {}),
      ).catch((error) => {
        if (error instanceof Refusal) this.around.onRefusal?.(error.message)
        near.destroy()
      })
    })
    server.maxConnections = MAX_CONNECTIONS
    await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
      throw new Refusal(`Interlock cannot open port ${port} (${messageOf(error)}). Serve on another.`)
    })
    this.#servers.set(
      port,
      server.on('error', () => {}),
    )
  }

  close(): void {
    for (const server of this.#servers.values()) server.close()
    this.#servers.clear()
  }

  async #judge(port: number): Promise<void> {
    const name = `the sandbox's server on port ${port}, for programs of this machine`
    await (await this.around.judge('serve', { name, port })).report('answered')
  }

  async #carry(port: number, near: Socket): Promise<void> {
    await this.#judge(port)
    const far = this.reach(port)
    if (far) await pipeline(near, far, near)
    else near.destroy()
  }
}
