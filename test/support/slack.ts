import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { WebSocketServer } from 'ws'

const TEAM = 'T0HOME'
const TOKENS = { botToken: 'xoxb-0000-test-bot', appToken: 'xapp-1-test-app' }

/** Slack's Web API and Socket Mode on loopback, as their documentation describes them. */
export class Slack {
  users = []
  /** The direct messages as they now read. */
  messages = []
  ephemerals = []
  /** Every request body that arrived. */
  bodies = []
  acknowledged = []
  isDown = false
  #envelopes = 0
  #server = createServer((request, response) => this.#answer(request, response))
  #sockets = new WebSocketServer({ server: this.#server })

  static async start() {
    const slack = new Slack()
    await once(slack.#server.listen(0, '127.0.0.1'), 'listening')
    slack.#sockets.on('connection', (socket) => {
      socket.on('message', (data) => slack.acknowledged.push(JSON.parse(data).envelope_id))
      socket.send(JSON.stringify({ type: 'hello', num_connections: 1 }))
    })
    onTestFinished(() => {
      slack.goDown()
      slack.#server.close().closeAllConnections()
    })
    return slack
  }

  get settings() {
    return { ...TOKENS, url: `http://127.0.0.1:${this.#server.address().port}/api/` }
  }

  get isListening() {
    return this.#sockets.clients.size > 0
  }

  addUser(id, email, more = {}) {
    this.users.push({ id, team_id: TEAM, is_email_confirmed: true, profile: { email }, ...more })
  }

  messageTo(user) {
    return this.messages.findLast(({ channel }) => channel === `D${user}`)
  }

  goDown() {
    this.isDown = true
    for (const socket of this.#sockets.clients) socket.terminate()
  }

  /** The envelope of a click on one of a message's buttons, as the message reads now. */
  clickOn({ channel, ts, blocks }, action, user) {
    const { value } = blocks
      .flatMap(({ elements = [] }) => elements)
      .find((each) => each.action_id === action)
    const payload = {
      ...{ type: 'block_actions', user: { id: user, team_id: TEAM }, team: { id: TEAM } },
      container: { type: 'message', channel_id: channel, message_ts: ts, is_ephemeral: false },
      actions: [{ type: 'button', action_id: action, block_id: 'buttons', value, action_ts: '1.1' }],
    }
    return {
      type: 'interactive',
      envelope_id: `envelope-${++this.#envelopes}`,
      accepts_response_payload: false,
      payload,
    }
  }

  deliver(envelope) {
    for (const socket of this.#sockets.clients) socket.send(JSON.stringify(envelope))
  }

  async #answer(request, response) {
    const body = await text(request)
    if (this.isDown) return response.writeHead(503).end()
    const fields = Object.fromEntries(new URLSearchParams(body))
    this.bodies.push(JSON.stringify(fields))
    const method = request.url.slice('/api/'.length)
    const token = method === 'apps.connections.open' ? TOKENS.appToken : TOKENS.botToken
    const result =
      request.headers.authorization === `Bearer ${token}` ? this.#run(method, fields) : 'invalid_auth'
    const answer = typeof result === 'string' ? { ok: false, error: result } : { ok: true, ...result }
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer))
  }

  /** Gives the answer's fields, or an error's code. */
  #run(method, fields) {
    const blocks = JSON.parse(fields.blocks ?? '[]')
    if (blocks.length > 50 || blocks.some((block) => block.text?.text.length > 3000)) return 'invalid_blocks'
    const found = (user, error) => (user ? { user } : error)
    switch (method) {
      case 'apps.connections.open':
        return { url: `ws://127.0.0.1:${this.#server.address().port}/link` }
      case 'auth.test':
        return { team_id: TEAM }
      case 'users.lookupByEmail':
        return found(
          this.users.find(({ profile }) => profile.email === fields.email),
          'users_not_found',
        )
      case 'users.info':
        return found(
          this.users.find(({ id }) => id === fields.user),
          'user_not_found',
        )
      case 'chat.postMessage': {
        const place = { channel: `D${fields.channel}`, ts: `1700000000.${this.messages.length}` }
        this.messages.push({ ...fields, ...place, blocks })
        return place
      }
      case 'chat.update': {
        const message = this.messages.find(
          ({ channel, ts }) => channel === fields.channel && ts === fields.ts,
        )
        return message ? Object.assign(message, { text: fields.text, blocks }) : 'message_not_found'
      }
      case 'chat.postEphemeral':
        return { message_ts: String(this.ephemerals.push(fields)) }
      default:
        return 'unknown_method'
    }
  }
}
