// Real HTTP over a pair of streams, since a socket's timing is nothing that a seed replays.
import { createServer, request } from 'node:http'
import { duplexPair } from 'node:stream'
import { text } from 'node:stream/consumers'

const server = createServer((incoming, response) => incoming.socket.handle(incoming, response))

/** `answered` gives undefined if the connection broke first. */
export function connect(handle, { body, ...head }) {
  const [near, far] = duplexPair()
  server.emit('connection', Object.assign(far, { handle }))
  const hangUp = () => {
    near.destroy()
    far.destroy()
  }
  far.once('close', () => near.push(null))
  const answered = new Promise((resolve) => {
    request({ ...head, createConnection: () => near }, (response) => {
      const { statusCode: status, headers } = response
      resolve(
        text(response).then(
          (whole) => ({ status, headers, text: whole }),
          () => undefined,
        ),
      )
    })
      .on('error', () => resolve())
      .end(body)
  })
  return { answered: answered.finally(hangUp), hangUp }
}
