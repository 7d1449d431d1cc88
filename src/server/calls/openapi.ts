import { z } from 'zod'
import type { OperationName } from '../api/api.js'
import type { Operation } from '../api/operation.js'
import { OPERATIONS } from '../api/operations.js'
import { VERSION } from '../version.js'
import { callAnswer, holdView, toolView } from './answers.js'
import { EVALUATION_PATH, evaluationRequest, evaluationResponse } from './authzen.js'
import { pathOf } from './paths.js'

const issued = z.object({ token: z.string(), task: z.string(), request: z.string(), expiresAt: z.string() })

const OUTPUTS = {
  CallAnswer: callAnswer,
  Hold: holdView,
  Tools: z.object({ tools: z.array(toolView) }),
  Issued: issued,
  Receipt: z.object({ receipt: z.int() }),
  IsolatedAnswer: z.object({ answer: z.unknown(), clean: z.boolean() }),
  Evaluation: evaluationResponse,
  Json: z.unknown(),
  Failure: z.object({ error: z.object({ code: z.string(), message: z.string() }) }),
  Message: z.string(),
}

/** What agents and launchers get back. Other operations answer with JSON that is not described. */
const OUTPUT_OF: Partial<Record<OperationName, keyof typeof OUTPUTS>> = {
  'calls/tools': 'Tools',
  'calls/run': 'CallAnswer',
  'calls/ask': 'CallAnswer',
  'calls/resume': 'CallAnswer',
  'calls/report': 'Receipt',
  'calls/hold': 'Hold',
  'tasks/open': 'Issued',
  'tasks/derive': 'Issued',
  'tasks/refresh': 'Issued',
  'tasks/message': 'Receipt',
  'tasks/collect': 'IsolatedAnswer',
}

const component = (name: string) => `#/components/schemas/${name}`
const content = (name: string) => ({ 'application/json': { schema: { $ref: component(name) } } })

function jsonSchemaOf(name: string, schema: z.ZodType): unknown {
  const { $schema: _, ...written } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' })
  // A schema's references to its own parts must now start from the document's root.
  return JSON.parse(JSON.stringify(written).replaceAll('"$ref":"#', `"$ref":"${component(name)}`))
}

/** The OpenAPI 3.1 description of every operation, made from the table that serves them. */
export function openApiDocument(url: string) {
  const schemas: Record<string, z.ZodType> = { ...OUTPUTS }
  const pathItem = (
    name: string,
    { summary, roles, input }: Omit<Operation, 'run'>,
    output: string,
    failure: string,
  ) => {
    const operationId = name.replace(/\W(\w)/g, (_, letter: string) => letter.toUpperCase())
    schemas[`${operationId}Input`] = input
    const post = {
      operationId,
      summary,
      description: `Needs the credential of: ${roles.join(', ')}.`,
      tags: name.split('/', 1),
      requestBody: { required: true, content: content(`${operationId}Input`) },
      responses: {
        200: { description: 'The answer.', content: content(output) },
        default: { description: 'The request was not carried out.', content: content(failure) },
      },
    }
    return { post }
  }

  const paths = Object.fromEntries(
    Object.entries(OPERATIONS).map(([name, operation]) => [
      pathOf(name),
      pathItem(name, operation, OUTPUT_OF[name as OperationName] ?? 'Json', 'Failure'),
    ]),
  )
  const summary = 'Decide a call that the caller runs itself (AuthZEN). A permit is history at once.'
  const evaluation = { summary, roles: ['agent'], input: evaluationRequest } as const
  paths[EVALUATION_PATH] = pathItem('access/evaluation', evaluation, 'Evaluation', 'Message')
  return {
    openapi: '3.1.0',
    info: { title: 'Interlock', version: VERSION },
    servers: [{ url }],
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      schemas: Object.fromEntries(
        Object.entries(schemas).map(([name, schema]) => [name, jsonSchemaOf(name, schema)]),
      ),
    },
  }
}
