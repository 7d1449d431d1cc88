// The first process in the network namespace. It runs what the test asks for, and carries one port to the stand-in model.
import { execFile } from 'node:child_process'
import { connect, createServer } from 'node:net'
import { pipeline } from 'node:stream'

const [socketFile, port] = process.argv.slice(2)

process.on('message', ({ id, words: [program, ...args] }) => {
  const answer = (error, stdout, stderr) =>
    process.send({ id, code: error ? (error.code ?? error.signal) : 0, stdout, stderr })
  execFile(program, args, answer).stdin.end()
})
process.on('disconnect', () => process.exit())

const server = createServer((socket) => pipeline(socket, connect(socketFile), socket, () => {}))
server.listen(Number(port), '127.0.0.1', () => process.send('ready'))
