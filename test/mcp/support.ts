import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { META, MODERN_VERSION } from '../../src/base/mcp.js'
import { Project, ROOT } from '../support/project.js'

export const PATIENT = { timeout: 20_000 }
export const MODERN = { versionNegotiation: { mode: { pin: MODERN_VERSION } } }
export const READ = { does: 'read' }
const APPROVERS = { lead: { may: ['untrusted-steering', 'disclosure'] } }

export const fixtureOverStdio = (name, era, settings = {}) => ({
  command: process.execPath,
  args: [join(ROOT, 'test/fixtures/every-feature/stdio.mjs'), name, era],
  ...settings,
})

/** A deployment whose agent `all` holds every tool that has a contract. */
export function projectWith(upstreams, tools, { agents = {}, ...policy } = {}) {
  return new Project({
    'interlock.yaml': { holds: { wait: '0s' }, upstreams },
    'policy.yaml': {
      tools,
      agents: { all: { tools: Object.keys(tools) }, ...agents },
      approvers: APPROVERS,
      ...policy,
    },
  })
}

export function serveForTest(...settings) {
  const project = projectWith(...settings)
  onTestFinished(() => project.close())
  return project.serve()
}

export function post(project, token, body, headers = {}) {
  return fetch(`${project.url}/mcp`, {
    method: 'POST',
    body: typeof body === 'string' ? body : JSON.stringify(body),
    headers: {
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      accept: 'application/json',
      ...headers,
    },
  })
}

/** One modern request as it is on the wire, for what the official client would hide or not send. */
export async function modernRequest(project, token, method, params, capabilities = {}, headers = {}) {
  const _meta = { [META.protocolVersion]: MODERN_VERSION, [META.clientCapabilities]: capabilities }
  const response = await post(
    project,
    token,
    { jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } },
    {
      'mcp-protocol-version': MODERN_VERSION,
      'mcp-method': method,
      'mcp-name': params.name ?? params.uri ?? params.taskId,
      ...headers,
    },
  )
  return { status: response.status, ...(await response.json()) }
}

export function isRunning(pid) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}
