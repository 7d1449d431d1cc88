import type { IncomingMessage, ServerResponse } from 'node:http'
import { z } from 'zod'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import { writeJson } from '../../base/json.js'
import { parseInput } from '../api/operation.js'
import { bearerToken, readJsonBody, sendJson, statusOf } from '../http.js'
import type { Gateway, Route } from '../route.js'
import { type CallAnswer, jsonObject } from './answers.js'
import { departureFrom } from './departure.js'
import { pathOf } from './paths.js'

export const EVALUATION_PATH = '/access/v1/evaluation'

/** AuthZEN has a receiver ignore the fields that it does not know. */
export const evaluationRequest = z.object({
  subject: z.object({ type: z.enum(['agent', 'task', 'principal', 'user']), id: z.string() }),
  resource: z.object({ type: z.literal('tool'), id: z.string().min(1).max(500) }),
  action: z.object({
    name: z.literal('call'),
    properties: z.object({ arguments: jsonObject }),
  }),
})

export const evaluationResponse = z.object({ decision: z.boolean(), context: jsonObject })

function checkSubject({ type, id }: z.output<typeof evaluationRequest>['subject'], scope: VerifiedScope) {
  if (id !== scope[type === 'user' ? 'principal' : type])
    throw new InterlockError('refused', `The subject is not the token's ${type}.`)
}

function decisionFor(answer: CallAnswer, url: string) {
  const { receipt } = answer
  if (answer.status === 'proceed') return { decision: true, context: { verdict: 'permit', receipt } }
  if (answer.status === 'held') {
    const { rule, hold, text: reason } = answer
    const next = `POST {"hold": "${hold}", "wait": "60s"} to ${url}${pathOf('calls/hold')} until it is decided. If it is approved, repeat this evaluation.`
    return { decision: false, context: { verdict: 'hold', receipt, rule, hold, reason, next } }
  }
  const rule = answer.status === 'denied' ? answer.rule : undefined
  const reason = answer.status === 'answered' ? `It already ran (receipt ${answer.repeats}).` : answer.text
  return { decision: false, context: { verdict: 'deny', receipt, rule, reason } }
}

/** The OpenID AuthZEN Authorization API 1.0, for a gateway that runs the tools itself. */
export function authZenRoutes({ api, url }: Gateway): Route[] {
  async function evaluate(request: IncomingMessage, response: ServerResponse) {
    if (request.method !== 'POST') throw new InterlockError('invalid', 'An evaluation is a POST.')
    const gone = departureFrom(response)
    const identity = await api.identities.of(bearerToken(request))
    if (identity.role !== 'agent') throw new InterlockError('refused', "An evaluation needs a task's token.")
    const { subject, resource, action } = parseInput(evaluationRequest, await readJsonBody(request))
    checkSubject(subject, identity.scope)
    const call = { tool: resource.id, args: action.properties.arguments, waitMs: 0 }
    return decisionFor(await api.agentCalls.evaluate(identity.scope, call, gone), url)
  }

  const metadata = { policy_decision_point: url, access_evaluation_endpoint: `${url}${EVALUATION_PATH}` }
  return [
    {
      path: '/.well-known/authzen-configuration',
      handle: (_, response) => sendJson(response, 200, writeJson(metadata)),
    },
    {
      path: EVALUATION_PATH,
      async handle(request, response) {
        const requestId = request.headers['x-request-id']
        if (requestId !== undefined) response.setHeader('x-request-id', requestId)
        try {
          sendJson(response, 200, writeJson(await evaluate(request, response)))
        } catch (error) {
          if (!(error instanceof InterlockError)) throw error
          if (error.code === 'unauthenticated') response.setHeader('www-authenticate', 'Bearer')
          // The standard's error body is a bare string.
          sendJson(response, statusOf(error.code), writeJson(error.message))
        }
      },
    },
  ]
}
