import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'
import { InterlockError } from '../base/errors.js'
import { absolutePath } from '../policy/folders.js'
import { readYamlFile, type YamlFile } from '../policy/yaml-file.js'
import type { AnyUpstreamSpec } from '../upstreams/kinds.js'
import { isSafeForSecrets, type OAuthClient, type UpstreamOAuth } from '../upstreams/oauth/client.js'
import type { ProviderSpec } from '../upstreams/provider.js'
import { DataFolder } from './data-folder.js'
import { deploymentFormat, type WrittenDeployment } from './format.js'
import type { Launcher } from './launchers.js'
import { stampOf } from './running-server.js'
import type { ModelSpec } from './settings/models.js'
import { ProblemsError, readUserFile } from './user-files.js'

const VARIABLE = /\$\$|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}|\$\{file:([^}]+)\}/g
/** With no dot, so that it is never taken for a token. */
const LAUNCHER_SECRET = /^[\w~+/=-]{32,}$/

/** `interlock.yaml`. Secrets are looked up only when asked for, so a command that needs none runs without them. */
export class Deployment {
  readonly file: string
  readonly settings: WrittenDeployment
  readonly policyFile: string
  readonly data: DataFolder
  /** This file, and those that it takes secrets from. No agent may touch them. */
  readonly ownFiles: string[]
  readonly #yaml: YamlFile<WrittenDeployment>

  constructor(file: string, dataFolder?: string) {
    this.file = resolve(file)
    const stamp = stampOf(this.file)
    const text = readUserFile(this.file)
    if (text === undefined) {
      throw new InterlockError(
        'invalid',
        `There is no ${file}. Name one with --config, or make one with "interlock init".`,
      )
    }
    this.#yaml = readYamlFile(file, text, deploymentFormat)
    if (!this.#yaml.value) throw new ProblemsError(this.#yaml.problems)
    this.settings = this.#yaml.value
    const { tls } = this.settings
    const named = [...text.matchAll(VARIABLE)].flatMap(([, , , secretFile]) => secretFile ?? [])
    this.ownFiles = [
      this.file,
      ...[...named, ...(typeof tls === 'object' ? [tls.key] : [])].map((each) => this.path(each)),
    ]
    this.policyFile = this.path(this.settings.policy)
    const ownFolder = this.path(this.settings.data)
    const folder = dataFolder === undefined ? ownFolder : resolve(dataFolder)
    this.data = new DataFolder(folder, folder === ownFolder ? stamp : undefined)
  }

  get upstreamNames(): string[] {
    return Object.keys(this.settings.upstreams ?? {})
  }

  /** Relative paths start from this file. */
  path(text: string): string {
    return absolutePath(text, { folder: dirname(this.file), home: homedir() })
  }

  /** Undefined for a local upstream, which Interlock does not reach itself. */
  upstream(name: string): AnyUpstreamSpec | undefined {
    const written = this.settings.upstreams?.[name]
    if (!written || written.local) return undefined
    const at = (...path: PropertyKey[]) => ['upstreams', name, ...path]
    if (written.url !== undefined) {
      const spec = { kind: 'http', name, ...this.#endpoint({ ...written, url: written.url }, at()) } as const
      return written.openapi === undefined
        ? spec
        : { ...spec, slashes: written.slashes, document: documentAt(this.path(written.openapi)) }
    }
    const spec = {
      kind: 'stdio',
      name,
      timeoutMs: written.timeout,
      command: this.#program(written.command ?? '', at('command')),
      args: written.args.map((each, index) => this.expand(each, at('args', index))),
      env: this.#expandAll(written.env, at('env')),
      cwd: this.path(this.expand(written.cwd ?? '.', at('cwd'))),
    } as const
    if (!written.commands) return spec
    const commands = Object.entries(written.commands).map(([tool, { run, timeout, ...rest }]) => {
      const program = this.#program(String(run[0]), at('commands', tool, 'run', 0))
      const groups = run.slice(1).map((words) => [words].flat())
      return [tool, { ...rest, program, groups, timeoutMs: timeout ?? written.timeout }] as const
    })
    return { ...spec, args: [], commands: Object.fromEntries(commands) }
  }

  /** What is declared for a program under `interlock run`. */
  sandboxEnvironment(): Record<string, string> {
    return this.#expandAll(this.settings.sandbox.env, ['sandbox', 'env'])
  }

  provider(name: string): ProviderSpec | undefined {
    const written = this.settings.providers?.[name]
    return written && { name, ...this.#endpoint(written, ['providers', name]) }
  }

  model(name: string): ModelSpec | undefined {
    const written = this.settings.models?.[name]
    const key = written?.key && this.expand(written.key, ['models', name, 'key'])
    return written && { ...written, key, ...this.#endpoint(written, ['models', name]) }
  }

  /** Interlock as a client of the operator's OpenID provider. */
  openIdClient(): OAuthClient | undefined {
    const written = this.settings.signIn
    return written && this.#oauthClient(written, ['signIn'])
  }

  upstreamOAuth(name: string): UpstreamOAuth | undefined {
    const { oauth, url = '' } = this.settings.upstreams?.[name] ?? {}
    if (!oauth) return undefined
    return {
      ...this.#oauthClient(oauth, ['upstreams', name, 'oauth']),
      per: oauth.per,
      scope: oauth.scope.join(' '),
      resource: this.#addressForSecrets(url, ['upstreams', name, 'url']),
    }
  }

  /** By their secrets. */
  launchers(): Map<string, Launcher> {
    const launchers = new Map<string, Launcher>()
    for (const [name, { secret: written, tenant, agents, principals }] of Object.entries(
      this.settings.launchers ?? {},
    )) {
      const path = ['launchers', name, 'secret']
      const secret = this.expand(written, path)
      const help = 'Make one with "openssl rand -hex 32".'
      if (!LAUNCHER_SECRET.test(secret))
        throw this.#mistake(path, 'A secret is 32 or more letters, digits and marks out of "-_~+/="', help)
      if (launchers.has(secret)) throw this.#mistake(path, 'Another launcher has this secret', help)
      launchers.set(secret, { name, tenant, agents, principals })
    }
    return launchers
  }

  /** Fills in `${NAME}` and `${NAME:-default}` from the environment, and `${file:PATH}` from a file. `$$` is one dollar sign. */
  expand(text: string, path: PropertyKey[]): string {
    return text.replace(VARIABLE, (_, name?: string, fallback?: string, file?: string) => {
      if (file !== undefined) return this.#secretIn(this.path(file), path)
      if (name === undefined) return '$'
      const value = process.env[name] || fallback
      if (value !== undefined) return value
      const help = `Set it, or give a default as \${${name}:-value}.`
      throw this.#mistake(path, `The environment variable ${name} is not set`, help)
    })
  }

  #secretIn(file: string, path: PropertyKey[]): string {
    const secret = readUserFile(file)?.trim()
    if (!secret) throw this.#mistake(path, `${file} is missing or empty`)
    return secret
  }

  #program(written: string, path: PropertyKey[]): string {
    const program = this.expand(written, path)
    return /[\\/]/.test(program) ? this.path(program) : program
  }

  #expandAll(texts: Record<string, string>, path: PropertyKey[]): Record<string, string> {
    return Object.fromEntries(
      Object.entries(texts).map(([key, text]) => [key, this.expand(text, [...path, key])]),
    )
  }

  #oauthClient(written: OAuthClient, path: PropertyKey[]): OAuthClient {
    const at = (key: string) => [...path, key]
    return {
      issuer: this.#addressForSecrets(written.issuer, at('issuer')),
      clientId: this.expand(written.clientId, at('clientId')),
      clientSecret: written.clientSecret && this.expand(written.clientSecret, at('clientSecret')),
    }
  }

  #addressForSecrets(written: string, path: PropertyKey[]): string {
    const address = this.expand(written, path)
    if (isSafeForSecrets(address)) return address
    throw this.#mistake(path, 'This is not an https address, nor an http address on this machine')
  }

  #mistake(path: PropertyKey[], message: string, help?: string): ProblemsError {
    return new ProblemsError([this.#yaml.problemAt(path, message, help)])
  }

  #endpoint(written: { url: string; headers: Record<string, string>; timeout: number }, path: PropertyKey[]) {
    const url = this.expand(written.url, [...path, 'url'])
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw this.#mistake([...path, 'url'], 'This is not an http or https address')
    }
    return {
      url,
      headers: this.#expandAll(written.headers, [...path, 'headers']),
      timeoutMs: written.timeout,
    }
  }
}

/** It is read only by a process that connects. */
function documentAt(file: string) {
  const read = () => {
    const text = readUserFile(file)
    if (text === undefined) throw new InterlockError('invalid', 'There is no such file.')
    return text
  }
  return { file, read }
}
