import pg from 'pg'
import { expect, it } from 'vitest'
import { withEncodedPassword } from './open-store.js'

const read = (url) => new pg.Client(withEncodedPassword(url))

it.for(['a/b', '123/abc', 'p#w?x', 'a@b/c', 'k+/9=', '100%', 'a b', 'a:b'])(
  'takes the password %s as it is',
  (password) => {
    for (const query of ['', '?application_name=a@b'])
      expect(read(`postgres://ana:${password}@db.example:5433/interlock${query}`)).toMatchObject({
        ...{ user: 'ana', password, host: 'db.example', port: 5433, database: 'interlock' },
      })
  },
)

it.for([
  'postgres://ana:a%2Fb@db/interlock',
  'postgres://db:5432/interlock?user=ana@corp',
  'postgres:///interlock?host=/run',
])('leaves %s alone', (url) => expect(withEncodedPassword(url)).toBe(url))
