import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { fileURLToPath } from 'node:url'
import { InterlockError } from '../../base/errors.js'
import { lockFileBeside } from '../../catalogue/tool-lock.js'
import type { Deployment } from '../../deployment/deployment.js'
import { absolutePath } from '../../policy/folders.js'
import type { Policy } from '../../policy/program/compile.js'
import { filesOf, PACKS_FOLDER } from '../../runtime/policy-files.js'

const OWN_CODE = fileURLToPath(new URL('../..', import.meta.url))

/** What a confined program has of this machine's files, beside the system's own. */
export interface View {
  workingFolder: string
  writable: string[]
  readable: string[]
  /** Read-only, even within what is writable. */
  frozen: string[]
  hidden: string[]
}

export function viewOf(deployment: Deployment, policy: Policy, workingFolder: string): View {
  const declared = (key: 'readable' | 'writable' | 'hidden') =>
    deployment.settings.sandbox[key].map((written) => {
      const path = deployment.path(written)
      if (existsSync(path)) return path
      throw new InterlockError(
        'invalid',
        `There is no ${path}, which ${deployment.file} lists under sandbox.${key}.`,
      )
    })
  return {
    workingFolder,
    writable: [workingFolder, ...declared('writable')],
    readable: declared('readable'),
    frozen: [
      ...filesOf(policy),
      lockFileBeside(deployment.policyFile),
      PACKS_FOLDER,
      OWN_CODE,
      ...upstreamFiles(deployment),
    ],
    hidden: [
      deployment.data.path,
      ...deployment.ownFiles.filter((path) => existsSync(path)),
      ...declared('hidden'),
    ],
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
      return [...named, ...(openapi ? [deployment.path(openapi)] : [])].filter((path) => existsSync(path))
    },
  )
}
