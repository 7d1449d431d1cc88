import type { Describe, Invocation } from './invocation.js'
import { optionsOf, type Parsed } from './options.js'
import { isOpaque } from './words.js'

const MIN_LITERAL_CHARS = 3
const MAX_ALTERNATIVES = 16
const MAX_PATTERN_CHARS = 1000
/** Look-arounds, optional groups and escapes that take an argument, any of which can make a word optional. */
const HIDES_WORDS = /\(\?|\)\\?[?*{]|(?:\)|(?<!\\)\w)\\?\+\\?[?*+{]|\\[xpPuUkocgQN\d]/

/** Words of which any match of the pattern holds one, in every common dialect. Undefined if that is not sure. */
export function literalsOf(pattern: string): string[] | undefined {
  if (pattern.length > MAX_PATTERN_CHARS || HIDES_WORDS.test(pattern) || isOpaque(pattern)) return undefined
  const literals = pattern.split(/[|\n]/).map((alternative) => {
    const required = alternative
      .replace(/\\[^?{]/g, ' ')
      .replace(/\[(?:.*\]|.*)/, ' ')
      .replace(/.?\+?\\?(?:[?*]|\{[^}]*)/g, ' ')
    return (required.match(/\w+/g) ?? []).reduce(
      (best, word) => (word.length > best.length ? word : best),
      '',
    )
  })
  const areSure =
    literals.length <= MAX_ALTERNATIVES && literals.every((word) => word.length >= MIN_LITERAL_CHARS)
  return areSure ? literals : undefined
}

const SHARED = `ignore-case line-number count files-with-matches word-regexp fixed-strings invert-match quiet
  only-matching with-filename no-filename regexp= max-count= context= after-context= before-context=`
const grepOptions = optionsOf(
  'EFGHILPRachilnoqrsvwxz0123456789e:m:A:B:C:',
  `${SHARED} color recursive extended-regexp include= exclude= exclude-dir=`,
)
const ripgrepOptions = optionsOf(
  'FHINPSUacilnoqsuvwx.e:g:m:t:A:B:C:M:T:',
  `${SHARED} color= files hidden no-ignore no-heading smart-case multiline json glob= type= type-not= sort=`,
)

function search(command: Invocation, { operands, has, values }: Parsed, isRipgrep: boolean): void {
  const patterns = has('e', 'regexp') ? values('e', 'regexp') : operands.splice(0, 1)
  const recurses = isRipgrep || has('r', 'R', 'recursive')
  const readsPipe = isRipgrep && command.shell.isPiped
  const paths = recurses && !readsPipe && operands.length === 0 ? ['.'] : operands
  command.touch('reads', paths)
  if (!recurses) return
  const showsAnything = has('v', 'invert-match', 'a')
  const globs = values('include', 'g', 'glob')
  // If --exclude comes first, grep searches every file that no glob fits.
  const excludesFirst = command.args.find((word) => /^--(?:in|ex)clude(?:=|$)/.test(word))?.startsWith('--ex')
  const names = excludesFirst || globs.some((glob) => glob.startsWith('!')) ? [] : globs
  for (const folder of command.pathsOf(paths)) {
    command.footprint.searches.push({
      folder,
      literals: showsAnything ? undefined : literalsOf(patterns.join('\n')),
      names,
      skipsIgnored: isRipgrep && !has('u', 'no-ignore', 'g', 'glob'),
    })
  }
}

const grep: Describe = (command) => search(command, grepOptions(command), false)

export const SEARCH_COMMANDS: Record<string, Describe> = {
  grep,
  egrep: grep,
  fgrep: grep,
  rg(command) {
    const parsed = ripgrepOptions(command)
    if (parsed.has('files')) command.touch('lists', ['.', ...parsed.operands])
    else search(command, parsed, true)
  },
}
