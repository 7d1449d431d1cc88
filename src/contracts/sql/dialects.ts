/**
 * Every dialect is analysed on PostgreSQL's grammar. MySQL and SQLite are first split by their own rules for
 * strings, names and comments, and spelt again as PostgreSQL would have them. Whatever that grammar would take in
 * another sense than the database does is unreadable.
 */
import { foldName } from './database.js'
import { Unreadable } from './parser.js'

export const DIALECTS = ['postgresql', 'mysql', 'sqlite'] as const
export type Dialect = (typeof DIALECTS)[number]

export interface Respelt {
  text: string
  /** Names that it spells in more than one case. The dialects disagree on whether those are one name. */
  mixedCase: ReadonlySet<string>
}

const LETTER = 'A-Za-z_\\u0080-\\uffff'
const WORD = `[${LETTER}][${LETTER}\\d$]*`
const NUMBER = `(?:\\d+\\.?\\d*|\\.\\d+)(?:[eE][-+]?\\d+)?(?![${LETTER}\\d$.])`
const quoted = (mark: string) => `(?:${mark}[^${mark}]*${mark})+`
const escaped = (mark: string) => `(?:${mark}[^${mark}\\\\]*(?:\\\\[^][^${mark}\\\\]*)*${mark})+`
const SYMBOL = '<=>|->>|->|<<|>>|[<>!=]=|<>|\\|\\||&&|\\?(?!\\d)|[-+*/%<>=~&|^(),;.]'

const tokens = (kinds: Record<string, string>) =>
  new RegExp(
    Object.entries(kinds)
      .map(([kind, pattern]) => `(?<${kind}>${pattern})`)
      .join('|'),
    'y',
  )

const TOKENS: Record<Dialect, RegExp> = {
  postgresql: tokens({
    space: '[ \\t-\\r]+',
    comment: '--[^\\n\\r]*|/\\*[^]*?(?:\\*/|$)',
    string: `[eE]${escaped("'")}|${quoted("'")}|(?<tag>\\$(?:[${LETTER}][${LETTER}\\d]*)?\\$)[^]*?(?:\\k<tag>|$)`,
    name: quoted('"'),
    word: WORD,
    symbol: `[^'"]`,
  }),
  mysql: tokens({
    space: '[ \\t-\\r]+',
    comment: '(?:#|--(?=[ \\t-\\r]|$))[^\\n]*|/\\*[^]*?(?:\\*/|$)',
    string: `${escaped("'")}|${escaped('"')}`,
    name: quoted('`'),
    number: NUMBER,
    word: WORD,
    symbol: SYMBOL,
  }),
  sqlite: tokens({
    space: '[ \\t\\n\\f\\r]+',
    comment: '--[^\\n]*|/\\*[^]*?(?:\\*/|$)',
    string: quoted("'"),
    name: `${quoted('"')}|${quoted('`')}|\\[[^\\]]*\\]`,
    number: NUMBER,
    word: WORD,
    symbol: SYMBOL,
  }),
}
const KINDS = ['space', 'word', 'symbol', 'string', 'number', 'name', 'comment'] as const

interface Token {
  kind: (typeof KINDS)[number]
  text: string
}

/** PostgreSQL cuts longer names short. */
const MAX_NAME_BYTES = 63
/** PostgreSQL would take one of these for a name, and the table or column after it for an alias. */
const MYSQL_MODIFIER =
  /^(?:high_priority|low_priority|delayed|quick|ignore|distinctrow|straight_join|sql_(?:(?:small|big|buffer)_result|(?:no_)?cache|calc_found_rows))$/
/** Keywords of PostgreSQL alone. */
const PLAIN_NAME =
  /^(?:user|only|array|analyse|current_(?:role|catalog|schema)|(?:session|system)_user|verbose|freeze|placing|variadic|overlaps|similar)$/
const MYSQL_ESCAPES: Record<string, string> = { 0: '\ufffd', b: '\b', n: '\n', r: '\r', t: '\t', Z: '\x1a' }
const SYMBOLS: Record<string, Record<string, string>> = {
  mysql: { '||': 'or', '&&': 'and' },
  sqlite: { '==': '=' },
}
const STARTERS = `abort alter analy[sz]e attach begin call change checkpoint close cluster comment commit copy create deallocate
  declare delete desc describe detach discard do drop end execute explain fetch flush grant handler import insert install kill
  listen load lock merge move notify optimize pragma prepare purge reassign refresh reindex release rename repair replace reset
  revoke rollback savepoint security select set show shutdown start stop table truncate uninstall unlisten unlock update use
  vacuum values with`
const HIDES_STATEMENT = new RegExp(`;\\s*(?:[(/]|(?:${STARTERS.replace(/\s+/g, '|')})\\b)`, 'i')
const CATALOGUE = 'select * from information_schema.columns'
/** Applied to tokens joined by single spaces, in which each string is `'N'` and so cannot match. */
const PHRASES: readonly [RegExp, string][] = [
  [
    /^(?:show (?:full )?(?:tables|databases|schemas|columns|fields|index|indexes|keys|create table)|describe|desc)(?: (?:from |in |like )?(?:"?\w+"?(?: \. "?\w+"?)?|'\d+'))?(?: ;)?$/,
    CATALOGUE,
  ],
  [
    /^pragma (?:table_x?info|table_list|index_list|index_x?info|foreign_key_list)(?: \( \S+ \))?(?: ;)?$/,
    CATALOGUE,
  ],
  [/^explain query plan /, 'explain '],
  [/\binsert or (?:ignore|abort|fail|rollback) into /g, 'insert into '],
  [/ on duplicate key update /g, ' on conflict do update set '],
  [/(=|[-+]) values \( ("?\w+"?) \)/g, '$1 excluded . $2'],
  [/ limit (\d+) , (\d+)/g, ' limit $2 offset $1'],
  [/^((?:update|delete) [^;]*) limit \d+( ;)?$/, '$1$2'],
  [/ interval (?:- )?\d+ (?:second|minute|hour|day|week|month|quarter|year)\b/g, ' now ( )'],
  [/ separator '\d+'/g, ''],
  [/ (?:regexp|rlike|glob) (?='\d+')/g, ' like '],
  [/ (current_(?:date|time|timestamp)) \( \)/g, ' $1'],
  [/ (?<!as )(time|timestamp) \(/g, ' "$1" ('],
  [/ group by ([^;()]*) with rollup\b/g, ' group by rollup ( $1 )'],
]

function split(text: string, dialect: Dialect): Token[] {
  const pattern = TOKENS[dialect]
  const found: Token[] = []
  for (pattern.lastIndex = 0; pattern.lastIndex < text.length; ) {
    const match = pattern.exec(text)
    const kind = KINDS.find((each) => match?.groups?.[each] !== undefined)
    if (!match || !kind) throw new Unreadable('it does not parse')
    // Some servers cut a text into statements at every semicolon, and would run the rest of the comment.
    if (kind === 'comment' && !match[0].startsWith('/*') && HIDES_STATEMENT.test(match[0]))
      throw new Unreadable('a comment holds what could be another statement')
    if (kind !== 'space') found.push({ kind, text: match[0] })
  }
  return found
}

/** Whether MySQL or SQLite could split or group the text in another way than PostgreSQL does. */
function dependsOnDialect(text: string, found: readonly Token[]): boolean {
  const hasBrackets = found.some((token) => token.text === '[')
  const differs = ({ kind, text }: Token) => {
    if (kind === 'word') return MYSQL_MODIFIER.test(text.toLowerCase()) || /^(?:user|only)$/i.test(text)
    if (kind === 'symbol') return /[#`\\]/.test(text)
    if (hasBrackets && text.includes(']')) return true
    return kind === 'comment' ? /^--\S|^\/\*(?:M?!|.*\/\*)/s.test(text) : /^\$|\\/.test(text)
  }
  return /\r(?!\n)/.test(text) || found.some(differs)
}

function unquoted({ text }: Token, dialect: Dialect | undefined): string {
  const [mark = '', inner] = [text[0], text.slice(1, -1)]
  if (dialect !== 'mysql' || mark === '`') return mark === '[' ? inner : inner.replaceAll(mark + mark, mark)
  return inner.replace(new RegExp(`\\\\([^])|${mark}${mark}`, 'g'), (_, letter?: string) =>
    letter === undefined ? mark : (MYSQL_ESCAPES[letter] ?? letter),
  )
}

function mixedCaseIn(found: readonly Token[], dialect: Dialect | undefined): Set<string> {
  const spellings = new Map<string, string>()
  const mixed = new Set<string>()
  for (const token of found) {
    if (token.kind !== 'word' && token.kind !== 'name') continue
    const name = token.kind === 'word' ? token.text : unquoted(token, dialect)
    const folded = foldName(name)
    if (Buffer.byteLength(name) > MAX_NAME_BYTES) throw new Unreadable('a name is too long')
    if ((spellings.get(folded) ?? name) !== name) mixed.add(folded)
    spellings.set(folded, name)
  }
  return mixed
}

function inPostgresSpelling(found: readonly Token[], dialect: Dialect): string {
  const strings: string[] = []
  /** Sets text aside, so that no phrase is looked for in it. */
  const aside = (text: string) => `'${strings.push(text) - 1}'`
  const nameOf = (name: string) =>
    /^\w+$/.test(name) ? `"${name}"` : aside(`"${name.replaceAll('"', '""')}"`)
  // SQLite folds the case of ASCII letters only.
  const fold =
    dialect === 'mysql'
      ? foldName
      : (name: string) => name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase())
  let parameters = 0
  const words = found.flatMap((token) => {
    const { kind, text } = token
    if (kind === 'comment') {
      if (dialect === 'mysql' && /^\/\*(?:M?!|\+)/.test(text))
        throw new Unreadable('MySQL would run a comment')
      return []
    }
    if (kind === 'string') return aside(`'${unquoted(token, dialect).replaceAll("'", "''")}'`)
    if (kind === 'name') return nameOf(fold(unquoted(token, dialect)))
    if (kind !== 'word') return text === '?' ? `$${++parameters}` : (SYMBOLS[dialect]?.[text] ?? text)
    const word = fold(text)
    if (dialect === 'mysql' && MYSQL_MODIFIER.test(word)) {
      if (word === 'straight_join' || word === 'quick') throw new Unreadable(`it uses ${word.toUpperCase()}`)
      return []
    }
    return PLAIN_NAME.test(word) || /\W/.test(text) ? nameOf(word) : word
  })
  return PHRASES.reduce((text, [phrase, as]) => text.replace(phrase, as), words.join(' ')).replace(
    /'(\d+)'/g,
    (_, index) => strings[Number(index)] as string,
  )
}

/** With no dialect, the text must mean the same in all of them. */
export function respell(text: string, dialect: Dialect | undefined): Respelt {
  if (dialect === 'postgresql') {
    if (text.includes('--')) split(text, dialect)
    return { text, mixedCase: new Set() }
  }
  const found = split(text, dialect ?? 'postgresql')
  if (!dialect && dependsOnDialect(text, found))
    throw new Unreadable('its meaning depends on the dialect, which the policy does not state')
  const mixedCase = mixedCaseIn(found, dialect)
  if (!dialect) return { text, mixedCase }
  return { text: inPostgresSpelling(found, dialect), mixedCase: dialect === 'mysql' ? mixedCase : new Set() }
}
