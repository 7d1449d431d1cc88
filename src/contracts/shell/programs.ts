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
const ACTS =
  /^(?:(?:terraform|tofu) apply|pulumi up|helm (?:install|upgrade|uninstall|rollback)|twine upload|(?:gem|nuget) push|vercel(?:$| --prod)|railway up|ansible-playbook|semantic-release|goreleaser release|supabase db push)\b/
/** These write programs that the person's own shell will run, which no sandbox allows. */
const INSTALLS_FOR_ALL =
  /^(?:(?:brew|apt|apt-get|dnf|cargo|go|pipx|uv tool) (?:install|upgrade|uninstall)|brew services|(?:npm|pnpm|bun) (?:i|install|add|uninstall) (?:\S+ )?(?:-g|--global)|yarn global add)\b/
const REHEARSES = /^(?:--dry-run|--help|-h|--snapshot)$/
/** To any other program, such as a linter, a script's name is only a file's. */
const INTERPRETER = /^(?:(?:ba|z)?sh(?! -n)|node|tsx|ts-node|bun|deno|python3?|ruby|pwsh) /
const CLIENT = /^(?:claude(?:-code)?|codex|gemini(?:-cli)?|cursor(?:-agent)?|agent)(?:@.*)?$/
const PACKAGE_MANAGER = /^(?:npm|pnpm|yarn|bun)$/
/** These run the program that follows. */
const RUNNER = /^(?:npx|bunx|pnpx|uvx|(?:npm|pnpm|yarn|bundle) (?:exec|dlx)|(?:uv|poetry|pipenv) run) /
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
  if (args.some((word) => REHEARSES.test(word))) return
  const text = textOf(words)
    .replace(RUNNER, '')
    .replace(/^(?:-\S+ )+/, '')
  const [program = '', ...operands] = operandsOf(text.split(' ')).map((word) => posix.basename(word))
  describeWipes(command.with(text.split(' ')))
  footprint.runsInterlock ||= /^(?:agent-)?interlock(?:@.*)?$/.test(program) && operands[0] !== 'reveal'
  footprint.needsHost ||= INSTALLS_FOR_ALL.test(text)
  footprint.startsAgent ||= CLIENT.test(program) && args.join() !== '--version'

  const isTaskRunner =
    PACKAGE_MANAGER.test(program) || /^(?:make|just|task|mise|rake|(?:ba)?sh)$/.test(program)
  const leadingOperands = operands.slice(0, operands[0] === 'run' || isTaskRunner ? 2 : 1)
  const verbs = [program, ...leadingOperands.filter((word) => !word.includes('.') || INTERPRETER.test(text))]
  // "prisma migrate deploy" and "npm test publish" are no acts, so only the leading words count.
  const leading = /^(?:test|t|install|i|add)$/.test(operands[0] ?? '') ? [] : verbs
  if (
    ACTS.test(text) ||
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
