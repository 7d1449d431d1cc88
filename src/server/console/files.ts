import { readdirSync, readFileSync } from 'node:fs'
import type { ServerResponse } from 'node:http'
import { extname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { InterlockError } from '../../base/errors.js'

const FOLDER = fileURLToPath(new URL('../../../dist/console', import.meta.url))
const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
}

/** Serves one of the bundle's files, or for any other path the page, which does its own routing. */
export function sendFile(response: ServerResponse, path: string): void {
  const asset = /^assets\/(.*)/.exec(path)?.[1]
  if (asset !== undefined && !readdirSync(join(FOLDER, 'assets')).includes(asset))
    throw new InterlockError('not-found', 'The console has no such file.')
  const name = asset === undefined ? 'index.html' : path
  const body = readFileSync(join(FOLDER, name))
  // An asset's name holds a hash of its content.
  if (asset !== undefined) response.setHeader('cache-control', 'max-age=31536000, immutable')
  response.writeHead(200, { 'content-type': TYPES[extname(name)] ?? 'text/plain' }).end(body)
}
