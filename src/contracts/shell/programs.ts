import { posix } from 'node:path'
import type { Invocation } from './invocation.js'
import { operandsOf } from './options.js'

// A program that is not described may do anything. Its words still foretell some of what a person wants to be asked.

const WIPES = [
  /\b(?:prisma (?:migrate reset|db push .*--(?:force-reset|accept-data-loss))|supabase db reset|drizzle-kit push .*--force)\b/,
  /\b(?:rails|rake|sequelize(?:-cli)?) db:(?:drop|reset|purge|truncate_all|schema:load|migrate:reset|migrate:undo:all)\b/,
  /\b(?:artisan (?:migrate:(?:fresh|reset|refresh)|db:wipe)|manage\.py (?:flush|reset_db)|mix ecto\.(?:drop|reset))\b/,
  /\b(?:alembic downgrade base|flyway clean|typeorm schema:drop|(?:sqlx|diesel) database (?:drop|reset)|ef database drop)\b/,
  /^dropdb\b|\bmysqladmin .*\bdrop\b|\b(?:redis|valkey)-cli .*\bflush(?:all|db)\b|\bmongo(?:sh)? .*\bdropDatabase\b/is,
  /\b(?:psql|mysql|mariadb) .*\b(?:drop\s+(?:database|schema|table)|truncate)\b/is,
  /^(?:terraform|tofu|pulumi|cdk) destroy\b/,
]
const ACT_WORD = /^(?:deploy|publish|unpublish)(?:$|[:.-](?!check|test|lint|dry|preview))/
const ACT_SCRIPT = /^release(?:$|[:.](?!check|notes|dry))/
/** Tools, each with the words that make it act. An option's value or a noun may come before the word. */
const ACTS = [
  /^(?:terraform|tofu|terragrunt) (?:\S+ )*apply |^pulumi (?:\S+ )*up |^helm (?:\S+ )*(?:install|upgrade|uninstall|rollback) /,
  /^(?:wrangler|supabase|firebase|netlify|fly(?:ctl)?|sam|cdk|serverless|sls|mvnw?|gradlew?) (?:\S+ )*(?:deploy|publish(?!ToMavenLocal)\w*) /,
  /^(?:npm|pnpm|yarn) (?:\S+ )*(?:npm publish|run (?:deploy|publish|release)) |^yarn workspace \S+ (?:deploy|publish) /,
  /^(?:twine upload|(?:gem|(?:dotnet )?nuget|helm|pod trunk|supabase db) push|railway up|goreleaser release|glab mr merge) /,
  /^(?:vercel (?:promote |rollback )|ansible-playbook |semantic-release |release-it )/,
  /^(?:(?:flutter|dart) pub publish|mix hex\.publish|sbt (?:\S+ )*publish(?:Signed)?|cargo release|eas (?:submit|update)) /,
  /^(?:gh-pages|mkdocs gh-deploy|cap \S+ deploy|nx run \S+:(?:deploy|publish)|fastlane (?:deliver|pilot|supply)) /,
]
/** These write programs that the person's own shell will run, which no sandbox allows. */
const INSTALLS_FOR_ALL =
  /^(?:(?:brew|apt|apt-get|dnf|cargo|go|pipx|uv tool) (?:install|upgrade|uninstall)|brew services|(?:npm|pnpm|bun) (?:i|install|add|uninstall) (?:\S+ )?(?:-g|--global)|yarn global add)\b/
const REHEARSES = /^(?:--dry-run(?:=client|=server)?|--help|--snapshot)$/
/** The value of these is a package or a folder, which may well be named "deploy". */
const PLACE_OPTION =
  /^((?:npm|pnpm|yarn|bun|make|turbo)) (?:(?:--filter|-F|-C|--dir|--cwd|--prefix|--workspace) \S+ )+/
/** Without a profile or a container's registry, this only builds into a folder. */
const LOCAL_BUILD = /^dotnet publish(?!.*(?:profile|container|deploy))/i
/** To any other program, such as a linter, a script's name is only a file's. */
const INTERPRETER = /^(?:(?:ba|z)?sh(?! -n)|node|tsx|ts-node|bun|deno|python3?|ruby|pwsh) /
const CLIENT = /^(?:claude(?:-code)?|codex|gemini(?:-cli)?|cursor(?:-agent)?|agent)(?:@.*)?$/
/** Their operands are files and patterns. */
const CHECKER =
  /^(?:vitest|jest|mocha|pytest|rspec|phpunit|ruff|black|mypy|pyright|pylint|flake8|eslint|prettier|rubocop|shellcheck|yamllint|gofmt|fd|ag|ack|ast-grep|cloc|tokei)$/
const PACKAGE_MANAGER = /^(?:npm|pnpm|yarn|bun)$/
/** These run the program that follows. */
const RUNNERS =
  /^(?:(?:npx|bunx|pnpx|uvx|corepack|cross-env|python3? -m|(?:npm|pnpm|yarn|bundle) (?:exec|dlx)|(?:uv|poetry|pipenv|pipx) run|(?:dotenvx?|doppler|op|infisical|aws-vault|mise) (?:\S+ )*?--) (?:(?:-\S*|\w+=\S*) )*)+/
const MAX_WORD_CHARS = 2000

const textOf = (words: readonly string[]) =>
  words
    .map((word, at) => (at === 0 ? posix.basename(word) : word.slice(0, MAX_WORD_CHARS)))
    .slice(0, 64)
    .join(' ')

export function describeWipes(command: Invocation): void {
  const text = textOf(command.args)
  if (WIPES.some((pattern) => pattern.test(text))) command.note('destroys')
}

/** The package's script that the command runs, with those that run before and after it. */
function scriptsRunBy({ args, cwd, machine }: Invocation): string[] {
  const [first = '', second = ''] = operandsOf(args)
  const name = /^run(?:-script)?$/.test(first) ? second : first
  try {
    const { scripts } = JSON.parse(machine.textOf(`${cwd}/package.json`) ?? '{}')
    return [`pre${name}`, name, `post${name}`].flatMap((each) =>
      typeof scripts?.[each] === 'string' ? scripts[each] : [],
    )
  } catch {
    // The package manager will not run it either.
    return []
  }
}

export function describeProgram(command: Invocation): void {
  const { words, args, footprint, cwd } = command
  if (
    /^[\w.-]+ --version$/.test(words.join(' ')) &&
    /^(?:node|npm|python3?|cargo|rustc|make)$/.test(words[0] ?? '')
  )
    return
  command.isUnknown()
  footprint.folders.add(cwd)
  // Before a value, `-h` names a host.
  if (args.at(-1) === '-h' || args.some((word) => REHEARSES.test(word))) return
  const text = textOf(words)
    .replace(RUNNERS, '')
    .replace(/^([\w-]+)@\S+/, '$1')
    .replace(PLACE_OPTION, '$1 ')
  const [program = '', ...operands] = operandsOf(text.split(' ')).map((word) => posix.basename(word))
  describeWipes(command.with(text.split(' ')))
  footprint.runsInterlock ||= /^(?:agent-)?interlock(?:@.*)?$/.test(program) && operands[0] !== 'reveal'
  footprint.needsHost ||= INSTALLS_FOR_ALL.test(text)
  footprint.startsAgent ||=
    CLIENT.test(program) && !/^(?:--version|mcp (?:list|get \S+)|doctor)$/.test(args.join(' '))

  const isTaskRunner =
    PACKAGE_MANAGER.test(program) || /^(?:make|just|task|mise|rake|(?:ba)?sh)$/.test(program)
  const leadingOperands = operands.slice(0, operands[0] === 'run' || isTaskRunner ? 2 : 1)
  const verbs = [program, ...leadingOperands.filter((word) => !word.includes('.') || INTERPRETER.test(text))]
  // "prisma migrate deploy" and "npm test publish" are no acts, so only the leading words count.
  const leading =
    /^(?:test|t|install|i|add|uninstall|remove)$/.test(operands[0] ?? '') ||
    CHECKER.test(program) ||
    LOCAL_BUILD.test(text)
      ? []
      : verbs
  if (
    ACTS.some((pattern) => pattern.test(`${[program, ...operands].join(' ')} `)) ||
    /^vercel(?:$|(?: -\S+)* (?:--prod|--yes|-y)\b)/.test(text) ||
    leading.some(
      (word) =>
        (ACT_WORD.test(word) && !/\.(?:test|spec)\./.test(word)) || (isTaskRunner && ACT_SCRIPT.test(word)),
    )
  ) {
    command.note('acts')
  }
  for (const script of PACKAGE_MANAGER.test(words[0] ?? '') ? scriptsRunBy(command) : []) {
    // A script's own deletions are the build's business, so it is read as if a snapshot kept them.
    const inner = command.shell.apart(script, cwd, { machine: command.machine, isContained: true })
    for (const kind of ['acts', 'escapes', 'destroys'] as const) if (inner[kind].size > 0) command.note(kind)
    for (const kind of ['services', 'outside'] as const)
      for (const name of inner[kind]) footprint[kind].add(name)
  }
}
