import { PassThrough } from 'node:stream'
import { expect, it } from 'vitest'
import { bearerToken, readJsonBody } from './http.js'

const incoming = (headers = {}) =>
  Object.assign(new PassThrough(), { headers: { 'content-type': 'application/json', ...headers } })

it('reads a character split over two chunks, whatever the case of the content type', async () => {
  const request = incoming({ 'content-type': 'Application/JSON; charset=utf-8' })
  const body = readJsonBody(request, 4)
  request.write(Buffer.from('"é"').subarray(0, 2))
  request.end(Buffer.from('"é"').subarray(2))
  expect(await body).toBe('é')
})

it('refuses invalid UTF-8 and look-alike content types', async () => {
  await expect(readJsonBody(incoming().end(Buffer.from([0x22, 0xff, 0x22])))).rejects.toThrow('UTF-8')
  await expect(readJsonBody(incoming({ 'content-type': 'application/jsonp' }))).rejects.toThrow(
    'Content-Type',
  )
})

it('refuses an oversized body before it ends', async () => {
  const undeclared = incoming()
  undeclared.write('12345')
  for (const request of [incoming({ 'content-length': '5' }), undeclared]) {
    const message = expect.stringContaining('limit of 4 bytes')
    await expect(readJsonBody(request, 4)).rejects.toMatchObject({ code: 'too-large', message })
  }
})

it('does not wait for a sender that has gone', async () => {
  const request = incoming()
  const body = readJsonBody(request)
  request.destroy(new Error('aborted'))
  await expect(body).rejects.toThrow('closed before')
  await expect(readJsonBody(request)).rejects.toThrow('closed before')
})

it.each([
  ['bearer a.b', 'a.b'],
  ['Basic a', undefined],
  ['Bearer a b', undefined],
  [undefined, undefined],
])('reads %s as the token %s', (authorization, token) => {
  expect(bearerToken({ headers: { authorization } })).toBe(token)
})
