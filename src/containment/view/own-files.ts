import { createRequire } from 'node:module'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { lockFileBeside } from '../../catalogue/tool-lock.js'
import type { Deployment } from '../../deployment/deployment.js'
import { absolutePath } from '../../policy/folders.js'
import type { Policy } from '../../policy/program/compile.js'
import { filesOf } from '../../runtime/policy-files.js'
import { exists } from '../paths.js'

const PACKAGE = fileURLToPath(new URL('../../..', import.meta.url)).replace(/\/$/, '')
/** As a dependency, Interlock shares its own dependencies with the packages beside it. */
const INSTALLED = /^.*?\/node_modules(?=\/)/.exec(PACKAGE)?.[0]

/** What the programs that Interlock puts inside a sandbox need in order to start. */
export const OWN_PROGRAMS = [
  process.execPath,
  join(PACKAGE, 'dist'),
  join(PACKAGE, 'package.json'),
  dirname(createRequire(import.meta.url).resolve('undici')),
]

export interface OwnFiles {
  frozen: string[]
  hidden: string[]
  /** One of the hidden files, which some people commit. */
  deployment: string
}

export function ownFilesOf(deployment: Deployment, policy: Policy): OwnFiles {
  const code = [...OWN_PROGRAMS, join(PACKAGE, 'packs'), INSTALLED ?? join(PACKAGE, 'node_modules')]
  const settings = [...filesOf(policy), lockFileBeside(deployment.policyFile)]
  return {
    deployment: deployment.file,
    frozen: [...settings, ...code, ...upstreamFiles(deployment)].filter(exists),
    hidden: [deployment.data.path, ...deployment.ownFiles].filter(exists),
  }
}

/** The programs, scripts and documents that upstreams name. They are used outside, with credentials. */
function upstreamFiles(deployment: Deployment): string[] {
  return Object.values(deployment.settings.upstreams ?? {}).flatMap(
    ({ command, args, commands, openapi, cwd }) => {
      const lines = [[command ?? '', ...args], ...Object.values(commands ?? {}).map(({ run }) => run.flat())]
      const from = { folder: deployment.path(cwd ?? '.'), home: homedir() }
      const named = lines.flatMap(([program = '', ...words]) => [
        ...(program.includes('/') ? [deployment.path(program)] : []),
        ...words
          .filter((word) => /\.(?:[cm]?[jt]s|py|rb|pl|sh|php|jar)$/.test(word))
          .map((word) => absolutePath(word, from)),
      ])
      return [...named, ...(openapi ? [deployment.path(openapi)] : [])]
    },
  )
}
