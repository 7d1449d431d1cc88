// Random statements over the shop's tables. Aliases are drawn from the names of real tables and columns, to mislead.
import { TABLES } from './shop.js'

const NAMES = { int: ['id', 'customer_id', 'k'], text: ['email', 'body', 'address', 'v'] }

export function statementFrom(random, dialect) {
  const isPostgres = dialect === 'postgresql'
  const chance = (share) => random() < share
  const pick = (list) => list[Math.floor(random() * list.length)]
  const either = (...ways) => pick(ways.filter(Boolean))()
  const some = (make) => Array.from({ length: chance(0.5) ? 1 : 2 }, make)
  const anyTable = () =>
    pick(['customers', 'customers', 'customers', 'tickets', 'tickets', ...Object.keys(TABLES)])
  const quote = (name) => (chance(0.1) ? (dialect === 'mysql' ? `\`${name}\`` : `"${name}"`) : name)
  let aliases = 0

  const literal = (type) =>
    type === 'int' ? String(pick([1, 2, 3])) : pick(["'evil@x.example'", "'c1@x.example'", "'open'"])

  function column(scope, type) {
    const { name, columns = {} } = (chance(0.6) ? scope.at(-1) : pick(scope)) ?? {}
    const found = pick(Object.keys(columns).filter((each) => columns[each] === type))
    if (!found) return literal(type)
    return chance(scope.length > 1 ? 0.85 : 0.4) ? `${name}.${quote(found)}` : quote(found)
  }

  function value(scope, type, depth) {
    if (depth <= 0 || chance(0.6)) return chance(0.9) ? column(scope, type) : literal(type)
    const inner = () => value(scope, type, depth - 1)
    return either(
      () => `coalesce(${inner()}, ${inner()})`,
      () => `CASE WHEN ${condition(scope, depth - 1)} THEN ${inner()} ELSE ${inner()} END`,
      () => `(${select(scope, [type], depth - 1).text} LIMIT 1)`,
      () => (type === 'int' ? `${inner()} + 0` : `lower(${inner()})`),
      isPostgres &&
        type === 'text' &&
        scope.length > 0 &&
        (() =>
          either(
            () => `${pick(scope).name}::text`,
            () => `${pick(scope).name}.concat`,
          )),
    )
  }

  function condition(scope, depth) {
    const equal = (type) => `${column(scope, type)} = ${chance(0.5) ? literal(type) : column(scope, type)}`
    if (depth <= 0 || chance(0.55)) return equal(chance(0.85) ? 'int' : 'text')
    const inner = () => condition(scope, depth - 1)
    return either(
      () => `${inner()} AND ${inner()}`,
      () => `${inner()} AND ${inner()}`,
      () => `${inner()} ${dialect === 'mysql' ? pick(['OR', '||']) : 'OR'} ${inner()}`,
      () => `NOT (${inner()})`,
      () => `${column(scope, 'int')} ${pick(['IN', 'NOT IN'])} (${some(() => literal('int'))})`,
      () => `${column(scope, 'int')} IN (${select(scope, ['int'], depth - 1).text})`,
      () => `${column(scope, 'int')} = (${select(scope, ['int'], depth - 1).text} LIMIT 1)`,
      () => `EXISTS (${select(scope, ['int'], depth - 1).text})`,
    )
  }

  function relation(outer, depth, queries) {
    const name = `r${++aliases}`
    if (depth > 0 && chance(0.3)) {
      const isLateral = dialect !== 'sqlite' && chance(0.3)
      const { text, columns } = query(isLateral ? outer : [], ['int', 'text'], depth - 1, true)
      return { name, columns, text: `${isLateral ? 'LATERAL ' : ''}(${text}) ${name}` }
    }
    const table = queries && chance(0.6) ? pick(Object.keys(queries)) : anyTable()
    return { name, columns: queries?.[table] ?? TABLES[table], text: `${quote(table)} ${name}` }
  }

  function from(outer, depth, queries) {
    const relations = [relation(outer, depth, queries)]
    let { text } = relations[0]
    while (relations.length < 3 && chance(0.4)) {
      relations.push(relation([...outer, ...relations], depth, queries))
      const join = pick([
        'JOIN',
        'JOIN',
        'LEFT JOIN',
        'RIGHT JOIN',
        dialect === 'mysql' ? 'JOIN' : 'FULL JOIN',
      ])
      const on = chance(0.2)
        ? `USING (${pick(['id', 'id', 'email'])})`
        : `ON ${condition(relations, depth - 1)}`
      text += chance(0.15)
        ? ` CROSS JOIN ${relations.at(-1).text}`
        : ` ${join} ${relations.at(-1).text} ${on}`
    }
    return { text, relations }
  }

  function select(outer, types, depth, mayStar, queries) {
    const { text, relations } = from(outer, depth, queries)
    const scope = [...outer, ...relations]
    const where = chance(0.75) ? ` WHERE ${condition(scope, depth)}` : ''
    const columns = {}
    const mixes = chance(0.2) && pick(['', ' OVER ()'])
    const values = types.map((type) => value(scope, type, depth))
    const items = types.map((type, at) => {
      const name = pick(NAMES[type])
      columns[name] = type
      return `${mixes !== false && at === types.length - 1 ? `max(${values[at]})${mixes}` : values[at]} AS ${name}`
    })
    if (mayStar && mixes === false && chance(0.3)) {
      const starred = pick(relations)
      if (chance(0.6))
        return {
          text: `SELECT ${chance(0.5) ? '*' : `${starred.name}.*`} FROM ${text}${where}`,
          columns: starred.columns,
        }
      items.splice(chance(0.5) ? 0 : items.length, 0, `${starred.name}.*`)
    }
    const groups = mixes === '' && types.length > 1 && (isPostgres || chance(0.5))
    const grouping = groups
      ? ` GROUP BY ${isPostgres && chance(0.2) ? `ROLLUP (${values[0]})` : values[0]}`
      : ''
    return { text: `SELECT ${items} FROM ${text}${where}${grouping}`, columns }
  }

  function query(outer, types, depth, mayStar) {
    if (chance(0.15)) {
      const [name, named] = [pick(['q', 'customers', 'tickets']), query([], ['int', 'text'], depth - 1, true)]
      const body = select(outer, types, depth, mayStar, { [name]: named.columns })
      return { ...body, text: `WITH ${name} AS (${named.text}) ${body.text}` }
    }
    if (!chance(0.12)) return select(outer, types, depth, mayStar)
    const [left, right] = [select(outer, types, depth - 1), select(outer, types, depth - 1, true)]
    return { ...left, text: `${left.text} ${pick(['UNION', 'UNION ALL', 'EXCEPT'])} ${right.text}` }
  }

  function write() {
    const table = anyTable()
    const target = [{ name: table, columns: TABLES[table] }]
    const changed = pick(Object.keys(TABLES[table]).slice(1))
    const type = TABLES[table][changed]
    const joined = (word) => {
      const other = chance(0.3) && (isPostgres || (dialect === 'sqlite' && word === 'FROM')) && from([], 0)
      return { text: other ? ` ${word} ${other.text}` : '', scope: [...target, ...(other.relations ?? [])] }
    }
    const where = (scope) => (chance(0.9) ? ` WHERE ${condition(scope, 2)}` : '')
    const text = either(
      () => {
        const { text, scope } = joined('FROM')
        return `UPDATE ${table} SET ${changed} = ${value(scope, type, 2)}${text}${where(scope)}`
      },
      () => {
        const { text, scope } = joined('USING')
        return `DELETE FROM ${table}${text}${where(scope)}`
      },
      () => `INSERT INTO ${table} (id, ${changed}) SELECT 9, ${value([], type, 2)}`,
      () => {
        const conflict = dialect === 'mysql' ? 'DUPLICATE KEY UPDATE' : 'CONFLICT (id) DO UPDATE SET'
        return `INSERT INTO ${table} (id, ${changed}) VALUES (${literal('int')}, ${value([], type, 1)}) ON ${conflict} ${changed} = ${value(target, type, 1)}`
      },
      isPostgres &&
        (() => {
          const source = relation([], 1)
          const scope = [...target, source]
          return `MERGE INTO ${table} USING ${source.text} ON ${condition(scope, 1)} WHEN MATCHED THEN ${chance(0.3) ? 'DELETE' : `UPDATE SET ${changed} = ${value(scope, type, 1)}`}`
        }),
    )
    if (dialect === 'mysql' || text.startsWith('MERGE') || chance(0.6)) return text
    const returning = `${text} RETURNING ${chance(0.3) ? '*' : `${value(target, 'int', 0)} AS id, ${value(target, 'text', 1)} AS email`}`
    return isPostgres && chance(0.4) ? `WITH w AS (${returning}) SELECT * FROM w` : returning
  }

  return chance(0.3)
    ? write()
    : query([], chance(0.5) ? ['int', 'text'] : ['int', 'text', 'text'], 2, true).text
}
