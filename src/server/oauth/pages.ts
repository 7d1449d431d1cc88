import { hash } from 'node:crypto'
import type { ServerResponse } from 'node:http'
import { InterlockError } from '../../base/errors.js'
import { printable } from '../../base/printable.js'
import { statusOf } from '../http.js'
import type { Route } from '../route.js'

const STYLE =
  ':root{color-scheme:light dark}body{font:1rem/1.5 system-ui,sans-serif;max-width:34rem;margin:12vh auto;' +
  'padding:0 1rem;overflow-wrap:anywhere}button{font:inherit;padding:.5rem 1.25rem;margin-right:.5rem}'

const PAGE_HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  // No `form-action`: browsers apply it to every redirect that follows the form, a provider's own included.
  'content-security-policy': `default-src 'none'; style-src 'sha256-${hash('sha256', STYLE, 'base64')}'; base-uri 'none'; frame-ancestors 'none'`,
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  // With `no-referrer`, a form's Origin would be "null", which the server refuses.
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
}

class Markup {
  constructor(readonly text: string) {}
}

const escaped = (text: string) => printable(text).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`)

/** Markup in which every string that is filled in stays text. */
export function html(parts: TemplateStringsArray, ...values: (string | Markup)[]): Markup {
  const texts = values.map((value) => (value instanceof Markup ? value.text : escaped(value)))
  return new Markup(String.raw({ raw: parts }, ...texts))
}

export function sendPage(response: ServerResponse, status: number, title: string, body: Markup): void {
  const page = html`<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><title>${title} · Interlock</title>
<style>${new Markup(STYLE)}</style><main><h1>${title}</h1>${body}</main></html>`
  response.writeHead(status, PAGE_HEADERS).end(page.text)
}

export function redirect(response: ServerResponse, to: URL): void {
  response.writeHead(303, { location: to.href, 'cache-control': 'no-store' }).end()
}

/** A route that people open in a browser, so that its errors are pages. */
export function pageRoute(path: string, handle: Route['handle']): Route {
  return {
    path,
    async handle(request, response, asked) {
      try {
        await handle(request, response, asked)
      } catch (error) {
        if (!(error instanceof InterlockError)) throw error
        sendPage(response, statusOf(error.code), 'Not signed in', html`<p>${error.message}</p>`)
      }
    },
  }
}
