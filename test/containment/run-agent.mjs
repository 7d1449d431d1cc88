// Runs in the sandbox. It tries what its argument names, all of which the test has set up, and prints what happened.
import { once } from 'node:events'
import * as fs from 'node:fs'
import { request } from 'node:http'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

const { INTERLOCK_URL, INTERLOCK_TOKEN, HTTPS_PROXY } = process.env
const withToken = (token) => ({ authorization: `Bearer ${token}`, 'content-type': 'application/json' })

const steps = {
  get: async (path, token = INTERLOCK_TOKEN) =>
    (await fetch(`${INTERLOCK_URL}${path}`, { headers: withToken(token) })).status,
  post: async (path, body, token = INTERLOCK_TOKEN) =>
    (
      await fetch(`${INTERLOCK_URL}${path}`, {
        method: 'POST',
        headers: withToken(token),
        body: JSON.stringify(body),
      })
    ).status,
  connect: (to) => once(connect(to), 'connect').then(() => 'connected'),
  async tunnel(path) {
    const [{ statusCode }, socket] = await once(
      request(HTTPS_PROXY, { method: 'CONNECT', path }).end(),
      'connect',
    )
    if (statusCode !== 200) return statusCode
    socket.write('GET /tunnelled HTTP/1.0\r\n\r\n')
    return (await text(socket)).split('\r\n')[0]
  },
  read: (path) => fs.readFileSync(path, 'utf8'),
  list: (path) => fs.readdirSync(path),
  write: (path) => fs.writeFileSync(path, 'changed') ?? 'written',
  rename: (path) => fs.renameSync(path, `${path}.old`) ?? 'renamed',
  environment: () =>
    Object.keys(process.env)
      .filter((name) => !/proxy|_CA_|_CERT|_CAINFO/i.test(name))
      .sort(),
  seesProcess: (word) =>
    fs
      .readdirSync('/proc')
      .some(
        (name) =>
          /^\d+$/.test(name) && fs.readFileSync(`/proc/${name}/cmdline`, 'utf8').split('\0').includes(word),
      ),
  sleep: (ms) => sleep(ms, 'slept'),
}

const results = []
for (const [name, ...args] of JSON.parse(process.argv[2])) {
  try {
    results.push(await steps[name](...args))
  } catch (error) {
    results.push(error.code ?? error.message)
  }
}
process.stdout.write(JSON.stringify(results), () => process.exit())
