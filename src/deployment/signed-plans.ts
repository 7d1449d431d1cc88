import { createPublicKey, type KeyObject } from 'node:crypto'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { decodeProtectedHeader } from 'jose/decode/protected_header'
import { JWTExpired } from 'jose/errors'
import { SignJWT } from 'jose/jwt/sign'
import { jwtVerify } from 'jose/jwt/verify'
import type { BoundPlan } from '../authority/plan.js'
import { InterlockError } from '../base/errors.js'
import { withAbsoluteFolders } from '../policy/folders.js'
import { readYamlFile } from '../policy/yaml-file.js'
import { keyIdOf, sha256 } from '../receipts/chain.js'
import type { DataFolder } from './data-folder.js'
import type { Deployment } from './deployment.js'
import { type Key, keyIn } from './keyring.js'
import { beyondLauncher } from './launchers.js'
import { type Plan, planFormat } from './plan-format.js'
import { ProblemsError, readUserFile } from './user-files.js'

const PLAN_TYPE = 'interlock-plan+jwt'
/** Every token of the task carries the steps, and a token must fit in a header. */
const MAX_SIGNED_CHARACTERS = 64_000

type Planned = Record<'tenant' | 'principal' | 'agent', string>

const refuse = (message: string) => new InterlockError('refused', message)

export const operatorPlanKeyFile = (data: DataFolder) => join(data.keyFolder('plan'), 'operator.pem')

/** Relative folders start from the file. */
export function readPlan(file: string): Plan {
  const text = readUserFile(file)
  if (text === undefined) throw new InterlockError('invalid', `There is no ${file}.`)
  const { value, problems } = readYamlFile(file, text, planFormat)
  if (!value) throw new ProblemsError(problems)
  const from = { folder: dirname(resolve(file)), home: homedir() }
  const steps = value.steps.map(({ limits, ...step }) => ({
    ...step,
    limits: limits && withAbsoluteFolders({ limits }, from).limits,
  }))
  return { ...value, steps } as Plan
}

export async function signPlan(plan: Plan, { id, privateKey }: Key, expiresAt: number): Promise<string> {
  const signed = await new SignJWT({ plan })
    .setProtectedHeader({ alg: 'EdDSA', typ: PLAN_TYPE, kid: id })
    .setExpirationTime(Math.floor(expiresAt / 1000))
    .sign(privateKey)
  checkSize(signed)
  return signed
}

/** What binds a task to the plan. Its tools are the plan's, so opening it refuses any outside the agent's grant. */
export async function verifyPlan(
  signed: string,
  work: Planned,
  deployment: Deployment,
  now: number,
): Promise<{ plan: Omit<BoundPlan, 'task'>; tools: string[] }> {
  checkSize(signed)
  const kid = signerOf(signed)
  const key = keysFor(work, deployment).find((each) => keyIdOf(each) === kid)
  if (!key) throw refuse("The plan's key is neither the operator's nor that of a launcher of this work.")
  const options = {
    algorithms: ['EdDSA'],
    typ: PLAN_TYPE,
    requiredClaims: ['exp'],
    currentDate: new Date(now),
  }
  const { payload } = await jwtVerify(signed, key, options).catch((error) => {
    throw refuse(
      error instanceof JWTExpired ? 'The plan has expired.' : 'The plan is not the one that was signed.',
    )
  })
  const { data: plan, error } = planFormat.safeParse(payload.plan)
  if (!plan)
    throw new InterlockError('invalid', `What was signed is not a plan: ${error.issues[0]?.message}.`)
  if (plan.agent !== work.agent) throw refuse(`The plan is for agent "${plan.agent}".`)
  // The signature is left out, because one signature has several spellings.
  const digest = sha256(signed.slice(0, signed.lastIndexOf('.')))
  return { plan: { digest, steps: plan.steps }, tools: plan.steps.map(({ tool }) => tool) }
}

function checkSize(signed: string): void {
  if (signed.length > MAX_SIGNED_CHARACTERS)
    throw new InterlockError('too-large', `A signed plan has ${MAX_SIGNED_CHARACTERS} characters at most.`)
}

function signerOf(signed: string): string | undefined {
  try {
    return decodeProtectedHeader(signed).kid
  } catch {
    throw new InterlockError(
      'invalid',
      'This is not a signed plan. Give the text that "interlock plan sign" prints.',
    )
  }
}

function keysFor(work: Planned, { data, settings }: Deployment): KeyObject[] {
  const launchers = Object.entries(settings.launchers ?? {}).flatMap(([name, launcher]) =>
    launcher.key && launcher.tenant === work.tenant && !beyondLauncher({ ...launcher, name }, work)
      ? [createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: launcher.key } })]
      : [],
  )
  const file = operatorPlanKeyFile(data)
  return existsSync(file) ? [keyIn(file).publicKey, ...launchers] : launchers
}
