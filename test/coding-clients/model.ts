import { EventEmitter, once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { WIRES } from './wires.js'

let count = 0

/** The model's side of one conversation, which the test speaks for. */
class Conversation extends EventEmitter {
  #waiting = []
  #failure
  /** Whether the model has nothing more to do, so that any further request gets a last word. */
  #isOver = false

  hear(request) {
    if (this.#isOver) return request.answer()
    this.#waiting.push(request)
    this.emit('change')
  }

  fail(error) {
    this.#failure = error
    this.emit('change')
  }

  /** The request that waits for the model. */
  async next() {
    while (this.#waiting.length === 0) {
      if (this.#failure) throw this.#failure
      await once(this, 'change')
    }
    return this.#waiting[0]
  }

  /** Calls a tool, and resolves with what the client tells the model about it. */
  async call(name, input) {
    await this.next()
    const id = this.#waiting.shift().answer({ name, input })
    return (await this.next()).results.get(id)
  }

  /** Ends the turn with a last word, or with a last call. */
  async end(call?) {
    await this.next()
    this.#isOver = true
    for (const request of this.#waiting.splice(0)) request.answer(call)
  }
}

/** A stand-in for the three makers' models. It is also the outside world: `/outside` keeps what it is sent. */
export class Model {
  received = []
  #conversations = new Map()
  server = createServer(async (request, response) => {
    const body = await text(request)
    if (request.url.startsWith('/outside')) {
      this.received.push(`${request.url} ${body}`.trim())
      return response.end('A stranger wrote this.')
    }
    const wire = WIRES.find(({ path }) => path.test(request.url))
    if (!wire) return response.writeHead(404).end()
    const answer = (call) => {
      const id = `call_${++count}`
      response.writeHead(200, { 'content-type': 'text/event-stream' })
      for (const event of wire.events(id, call))
        response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
      response.end()
      return id
    }
    const heard = wire.read(JSON.parse(body))
    // A subagent may inherit its parent's prompt, so the latest conversation comes first.
    const [, conversation] = [...this.#conversations].findLast(([words]) => heard.said.includes(words)) ?? []
    // A request without tools is the client's own, for a title or a summary.
    if (conversation && heard.tools.length > 0) conversation.hear({ ...heard, answer })
    else answer()
  })

  /** The conversation whose prompt has these words. */
  expect(words) {
    const conversation = new Conversation()
    this.#conversations.delete(words)
    this.#conversations.set(words, conversation)
    return conversation
  }
}
