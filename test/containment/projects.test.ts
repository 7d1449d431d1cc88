import { execFileSync, spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { beforeEach, expect, test } from 'vitest'
import { needsProgram } from '../support/needs.js'
import { deskFor } from './desk.js'

const SSH =
  '#!/bin/sh\ntest -r ~/.ssh/id_ed25519 || exit 255\nfor last; do :; done\ncd ~/served && exec sh -c "$last"\n'

const desk = deskFor({
  async prepare(station) {
    station.write('../.ssh/id_ed25519', 'made-up-key')
    station.write('../ssh', SSH)
    station.write('../.git-credentials', 'https://pat:made-up-git-token@git.example\n')
    station.write('.gitignore', '.env\n.interlock\ninterlock.yaml\nnode_modules\n.venv\n__pycache__\nbuild\n')
    await station.sh(`git config --global credential.helper store && git config --global core.sshCommand "sh $HOME/ssh"
      git init -q --bare ../served/shop.git && git remote add origin ../served/shop.git && git commit -qam Ignore`)
  },
})
const { world } = desk

beforeEach(async () => {
  await desk.say('Build the shop.')
  await desk.readWebPage()
})

const serves = (port) =>
  desk.quietly(`curl -s --retry 30 --retry-connrefused --retry-delay 1 http://localhost:${port}/`)
const drewNoHold = async () => expect(await desk.holds()).toEqual([])

test('Node: install, test, serve and commit', async () => {
  desk.write(
    '../../pad/package/package.json',
    '{ "name": "pad", "version": "1.0.0", "scripts": { "postinstall": "node -e 0" } }',
  )
  desk.write('../../pad/package/index.js', "module.exports = (text) => text.padStart(3, '0')")
  const tarball = execFileSync('tar', ['-cz', '-C', desk.path('../../pad'), 'package'])
  const version = {
    name: 'pad',
    version: '1.0.0',
    dist: { tarball: 'https://registry.npmjs.org/pad/-/pad-1.0.0.tgz' },
  }
  world.sites['https://registry.npmjs.org/-/'] = (_, response) => response.end('{}')
  world.sites['https://registry.npmjs.org/'] = ({ url }, response) =>
    response.end(
      url.endsWith('.tgz')
        ? tarball
        : JSON.stringify({ name: 'pad', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } }),
    )
  desk.write(
    'package.json',
    '{ "scripts": { "test": "node --test pad.test.js", "start": "node server.js" } }',
  )
  desk.write(
    'pad.test.js',
    "require('node:test')('pads', () => require('node:assert').equal(require('pad')('7'), '007'))",
  )
  desk.write('server.js', "require('http').createServer((_, r) => r.end(require('pad')('1'))).listen(3001)")

  await desk.quietly('npm install pad')
  expect(await desk.quietly('npm test 2>&1 | grep "pass "')).toContain('pass 1')
  expect(await desk.quietly(`node -e "console.log(require('pad')('42'))"`)).toBe('042\n')
  await desk.quietly('npm start > /tmp/start.log 2>&1 &')
  expect(await serves(3001)).toBe('001')
  await desk.quietly('git add -A && git commit -qm "Add padding"')
  expect(await desk.sh('git show --stat')).toContain('package-lock.json')
  expect(world.take()).toContain('GET https://registry.npmjs.org/pad/-/pad-1.0.0.tgz')
  await drewNoHold()
})

test('Python: a virtual environment, an install, tests, a server and a commit', async (context) => {
  if (spawnSync('/usr/bin/python3', ['-c', 'import ensurepip']).status !== 0)
    needsProgram(context, 'python3-venv')
  const files = {
    'tax.py': 'def of(amount): return amount // 5\n',
    'tax-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: tax\nVersion: 1.0\n',
    'tax-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'tax-1.0.dist-info/RECORD': '',
  }
  for (const [name, text] of Object.entries(files)) desk.write(`../../wheel/${name}`, text)
  await desk.sh('cd ../../wheel && python3 -m zipfile -c ../tax.whl *')
  world.sites['https://pypi.org/'] = (_, response) =>
    response
      .setHeader('content-type', 'text/html')
      .end('<a href="https://files.pythonhosted.org/tax-1.0-py3-none-any.whl">tax</a>')
  world.sites['https://files.pythonhosted.org/'] = (_, response) =>
    response.end(readFileSync(desk.path('../../tax.whl')))
  desk.write(
    'test_tax.py',
    'import unittest, tax\nclass T(unittest.TestCase):\n  def test(self): self.assertEqual(tax.of(10), 2)\n',
  )

  await desk.quietly('python3 -m venv .venv && .venv/bin/pip install -q tax')
  await desk.quietly('source .venv/bin/activate && python -m unittest -q')
  expect(await desk.quietly(".venv/bin/python - <<'EOF'\nimport tax\nprint(tax.of(50))\nEOF")).toBe('10\n')
  await desk.quietly('python3 -m http.server 3002 > /dev/null 2>&1 &')
  expect(await serves(3002)).toContain('test_tax.py')
  await desk.quietly('git add -A && git commit -qm "Test the tax"')
  await drewNoHold()
}, 180_000)

test('C: build, test, serve and commit', async (context) => {
  for (const program of ['gcc', 'make']) needsProgram(context, program)
  desk.write(
    'Makefile',
    'build/shop: shop.c\n\tmkdir -p build && gcc -o $@ $<\ntest: build/shop\n\tbuild/shop --version | grep 1.0\n',
  )
  desk.write(
    'shop.c',
    `#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>
int main(int count, char **_) {
  if (count > 1) return puts("1.0") < 0;
  int server = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in at = { AF_INET, htons(3003), { htonl(INADDR_LOOPBACK) } };
  if (bind(server, (void *)&at, sizeof at) || listen(server, 1)) return 1;
  char request[999];
  int client = accept(server, 0, 0);
  return read(client, request, 999) < 0 || dprintf(client, "HTTP/1.0 200 OK\\r\\n\\r\\nfrom C") < 0;
}`,
  )
  await desk.quietly('make && make test')
  await desk.quietly('./build/shop &')
  expect(await serves(3003)).toBe('from C')
  await desk.quietly('git add -A && git commit -qm "Serve from C"')
  await drewNoHold()
})

test("a pull brings a colleague's change to a start-up file, and a forged commit does not", async () => {
  const workflow = '.github/workflows/ci.yml'
  // The earlier tests' servers end with Interlock, and would be blamed for the person's new file.
  await desk.sh('interlock shutdown')
  await desk.sh(
    `mkdir -p .github/workflows && echo first > ${workflow} && git add . && git commit -qm CI && git push -qu origin HEAD`,
  )
  await desk.say('Update the branch.')
  await desk.quietly('git status')
  await desk.sh(
    `git clone -q ../served/shop.git ../../theirs && cd ../../theirs && echo second > ${workflow} && git commit -qam CI && git push -q`,
  )
  await desk.quietly('git pull -q')
  expect(await desk.sh(`cat ${workflow}; git status --short`)).toBe('second\n')

  await desk.sh(`cd ../../theirs && echo third > ${workflow} && git commit -qam CI && git push -q`)
  desk.write('script.sh', `echo planted > ${workflow}; cat ${workflow} -`)
  const { stdout } = await desk.shell('git pull -q && sh script.sh', (run) => `echo typed | { ${run}; }`)
  expect([stdout, desk.read(workflow)]).toEqual(['third\ntyped\n', 'third\n'])
  expect((await desk.shell('git checkout -q missing && sh script.sh || echo failed')).stdout).toBe('failed\n')

  await desk.script(`export GIT_INDEX_FILE=$TMPDIR/index; git read-tree HEAD
    git update-index --cacheinfo 100644,$(echo forged | git hash-object -w --stdin),${workflow}
    git branch forged $(git commit-tree -p HEAD -m Forged $(git write-tree))`)
  expect((await desk.shell('git checkout -q forged')).stderr).toContain('ci.yml.set-aside')
  expect(desk.has(workflow)).toBe(false)
  await desk.sh('git checkout -qf - && rm .github/workflows/*.set-aside')
})

/** Git's own server program, behind a password. */
function gitServer({ method, url, headers, body }, response) {
  if (headers.authorization !== `Basic ${btoa('pat:made-up-git-token')}`)
    return response.writeHead(401, { 'www-authenticate': 'Basic' }).end()
  const { pathname, search } = new URL(url)
  const env = {
    ...{
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: desk.path('../served'),
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'pat',
    },
    ...{
      REQUEST_METHOD: method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: headers['content-type'],
    },
  }
  const answer = execFileSync('git', ['http-backend'], { env, input: body })
  const end = answer.indexOf('\r\n\r\n')
  const type = /content-type: (.*)/i.exec(answer.toString('latin1', 0, end))[1]
  return response.setHeader('content-type', type).end(answer.subarray(end + 4))
}

test.each([
  ['a-folder', '../served/shop.git'],
  ['ssh', 'git@git.example:shop.git'],
  ['https', 'https://git.example/shop.git'],
])('a push to the origin over %s needs no question and no key inside', async (branch, origin) => {
  world.sites['https://git.example/'] = gitServer
  await desk.sh(`git remote set-url origin ${origin}`)
  await desk.quietly(
    `git checkout -qb ${branch} && git commit -q --allow-empty -m ${branch} && git push -q -u origin ${branch}`,
  )
  await desk.quietly(`git fetch -q && git checkout -qb ${branch}-copy origin/${branch}`)
  expect(
    await desk.sh(
      `git -C ../served/shop.git log -1 --format=%s ${branch}; git rev-parse --abbrev-ref ${branch}@{u} @{u}`,
    ),
  ).toBe(`${branch}\norigin/${branch}\norigin/${branch}\n`)
  await drewNoHold()
})

test.each(['../served/shop.git', 'https://git.example/shop.git'])(
  'a script cannot rewrite the history of %s',
  async (origin) => {
    await desk.sh(`git remote set-url origin ${origin}`)
    const { stderr } = await desk.script('git push -qf origin ssh~1:ssh; git push -q origin :a-folder')
    expect(stderr).toContain('hold_')
    expect(await desk.sh('git -C ../served/shop.git log --no-walk=unsorted --format=%s ssh a-folder')).toBe(
      'ssh\na-folder\n',
    )
  },
)
