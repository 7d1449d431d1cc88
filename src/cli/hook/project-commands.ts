import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'jsonc-parser'
import { InterlockError } from '../../base/errors.js'
import { analyse } from '../../contracts/shell/analyse.js'
import { readUserFile } from '../../deployment/user-files.js'
import { thisMachine } from '../../server/hooks/machine.js'

const CHECKING_SCRIPT = /^(?:test|lint|build|check|typecheck|format)(?::[\w-]+)?$/
const PROGRAMS_BY_PACKAGE = {
  ...{ vitest: 'vitest', jest: 'jest', typescript: 'tsc' },
  ...{ eslint: 'eslint', prettier: 'prettier', '@biomejs/biome': 'biome' },
}
const COMMANDS_BY_FILE = {
  'Cargo.toml': ['cargo test', 'cargo build', 'cargo check', 'cargo clippy', 'cargo fmt'],
  'go.mod': ['go test', 'go build', 'go vet'],
  'pyproject.toml': ['pytest', 'python -m pytest', 'ruff', 'mypy'],
  Makefile: ['make test', 'make check'],
}

/** The commands that test, check and build the project. None of them installs, deploys or publishes by its name. */
export function commandsFoundIn(folder: string): string[] {
  const has = (file: string) => existsSync(join(folder, file))
  const manifest = parse(readUserFile(join(folder, 'package.json')) ?? '{}') ?? {}
  const manager = has('pnpm-lock.yaml') ? 'pnpm' : has('yarn.lock') ? 'yarn' : 'npm'
  const scripts = Object.keys(manifest.scripts ?? {}).filter((name) => CHECKING_SCRIPT.test(name))
  return [
    ...scripts.flatMap((name) => [
      ...(name === 'test' || manager !== 'npm' ? [`${manager} ${name}`] : []),
      `${manager} run ${name}`,
    ]),
    ...Object.entries(PROGRAMS_BY_PACKAGE).flatMap(([name, program]) =>
      manifest.devDependencies?.[name] ? `npx ${program}` : [],
    ),
    ...Object.entries(COMMANDS_BY_FILE).flatMap(([file, commands]) => (has(file) ? commands : [])),
  ]
}

/** The command as the pack will see it. */
export function endorsable(text: string): string {
  const [command, ...others] = analyse(text, '/', thisMachine).unknown
  if (command !== undefined && others.length === 0 && !/[(…]/.test(command)) return command
  const cause = command ? 'Give one plain command at a time' : 'Interlock already knows what it does'
  throw new InterlockError('invalid', `"${text}" cannot be endorsed. ${cause}.`)
}
