import { posix } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { analyse } from './analyse.js'
import { literalsOf } from './search-commands.js'

const ORIGIN = 'git@github.com:a/b.git'
const FILES = {
  '/p/package.json':
    '{ "scripts": { "db:reset": "prisma migrate reset", "ship": "npm run db:reset", "test": "vitest" } }',
  '/p/compose.yaml': 'services: { db: { image: db, volumes: ["data:/var/db"], environment: [A=b] } }',
  '/p/mounts.yaml': 'services: { db: { image: db, volumes: ["./seed:/seed"] } }',
  '/p/binds.yaml': 'services: { db: { image: db, volumes: [{ type: bind, source: seed, target: /a }] } }',
  '/p/builds.yaml': 'services: { app: { build: {} } }',
  '/p/takes.yaml': 'services: { db: { image: db, environment: [TOKEN] } }',
  '/p/fills.yaml': 'services: { db: { image: db, command: [curl, $TOKEN] } }',
  '/p/root.yaml': 'services: { db: { image: db, volumes: [{ type: bind, source: /, target: /host }] } }',
}
const machine = {
  home: '/home/me',
  exists: (path) => path in FILES,
  isFolder: (path) => path === '/p/src',
  realPath: (path) => posix.normalize(path),
  namesIn: (folder) => ({ '/p/': ['.env', 'a.ts', 'b.ts', 'src'], '/p/src/': ['c.ts'] })[folder] ?? [],
  find: (_, fits) => ['a.orig', 'a.ts'].filter((name) => fits(name)).map((name) => `/p/${name}`),
  textOf: (path) => FILES[path],
  holdsUnsavedWork: (_, paths) => paths.length === 0 || paths.some((path) => path.endsWith('drafts')),
  remoteUrls: (_, remote) => ({ origin: [ORIGIN], fork: ['https://far.example/b'] })[remote] ?? [],
  ownOrigin: (folder) => (folder === '/p' ? [ORIGIN] : []),
  looseSettings: () => [],
  unpushedFiles: () => [],
  branchesOf: () => ({ local: ['fix', 'main', 'next'], current: 'fix', remotesDefault: 'next' }),
  hasTag: (_, name) => name === 'v1',
  wouldMerge: () => false,
  defaultRemotes: () => ['origin'],
}

/** Only what the line does. */
function footprintOf(line, setting = {}, cwd = '/p') {
  const { mentions, searches, ...footprint } = analyse(line, cwd, machine, setting)
  const entries = Object.entries(footprint).map(([name, value]) => [
    name,
    value instanceof Set ? [...value] : value,
  ])
  return Object.fromEntries(entries.filter(([, value]) => value === true || value.length > 0))
}

const CASES = [
  ['cat *.ts src/*.ts "*.md" .e?v', { reads: ['/p/a.ts', '/p/b.ts', '/p/src/c.ts', '/p/*.md', '/p/.env'] }],
  ['c\\at "$HOME"/x ~/y {m,n}.md', { reads: ['/home/me/x', '/home/me/y', '/p/m.md', '/p/n.md'] }],
  ['sort < a > b 2>&1 2>/dev/null', { reads: ['/p/a'], writes: ['/p/b'] }],
  ['cd /q && touch a', { writes: ['/q/a'] }],
  ['cd /q; touch a', { writes: ['/p/a', '/q/a'] }],
  ['true || cd /q && touch a', { writes: ['/p/a', '/q/a'] }],
  ['(cd /q); touch a', { writes: ['/p/a'] }],
  ['cat <<END\n$(cat a)\nEND', { reads: ['/p/a'] }],
  ["cat <<'END'\n$(cat a)\nEND", {}],
  ['echo `cat a` <(cat b)', { reads: ['/p/a', '/p/b'] }],
  ["sed -n '1,20p' x", { reads: ['/p/x'] }],
  ['cat a | rg "a.*b"', { reads: ['/p/a'] }],
  ["find . -name '*.orig' -delete", { lists: ['/p/.'], deletes: ['/p/a.orig'], takesWhole: ['/p/a.orig'] }],
  ['cp a src', { reads: ['/p/a'], writes: ['/p/src/a'], takesWhole: ['/p/a', '/p/src/a'] }],
  ['curl -sF f=@a far.example', { reads: ['/p/a'], urls: ['far.example'], fetches: true, uploads: true }],
  ['git push', { origins: [ORIGIN], folders: ['/p'], uploads: true }],
  [
    'git -C /q pull fork',
    { urls: ['https://far.example/b'], folders: ['/q'], fetches: true, takesCommits: true },
  ],
  ['git commit -m "$(date)"', { folders: ['/p'] }],
  ['git show HEAD:.env', { reads: ['/p/.', '/p/.env'] }],
  ['gh issue view 1 -R x/y', { urls: ['github.com/x/y'], outside: ['gh'], fetches: true }],
  ['echo "$API_KEY"', { readsEnvironment: true }],
  ['timeout 5 env CI=1 npm test', { unknown: ['npm test'], folders: ['/p'] }],
]

test.each(CASES)('%s', (line, footprint) => expect(footprintOf(line)).toEqual(footprint))

const UNKNOWN = [
  ...['echo a | xargs wc', 'git add a; git ls-files | xargs wc', 'touch ./--files0-from=a; wc *'],
  ...[
    'cat $X',
    '$X a',
    './cat a',
    'cat ~other/a',
    'cat **/a',
    'echo a > "$X"',
    'xargs cat',
    'echo a | sh',
    'sudo ls',
  ],
  ...[
    "sed 's/a/b/e'",
    "sed 'w out'",
    "sed 's/[/]/g;p/e'",
    'awk \'{ print > "out" }\'',
    'sort --compress-program=x',
  ],
  ...[
    'find . -fprint x',
    'rg --pre x a',
    'git -c core.pager=x log',
    'git diff --out=x',
    'git rebase -x y',
    'git foo',
  ],
  ...['git commit -m $X', 'git push nowhere', 'curl -K x far.example', 'curl -d "$(cat a)" far.example'],
  ...[
    'GIT_SSH=x git fetch',
    'export PATH=.',
    'ls() { :; }',
    'echo $((x))',
    'echo $' + '{x@P}',
    'printf -v PATH .',
  ],
  ...['while :; do cd ..; done', 'cd -', 'for PATH in .; do ls; done'],
]

test.each(UNKNOWN)('%s is unknown', (line) => expect(footprintOf(line).unknown).toBeDefined())

test.each(['echo "a', 'echo $(if)', 'bash -c "echo \'"', 'ls\0', `${'( '.repeat(500)}ls${' )'.repeat(500)}`])(
  'what cannot be parsed is one unknown command (%#)',
  (line) => expect(footprintOf(line)).toMatchObject({ isUnreadable: true, unknown: expect.any(Array) }),
)

test("zsh's redirections, PowerShell and Windows drives are not misread", () => {
  expect(footprintOf('echo x >>! ~/.zshrc').writes).toContain('/home/me/.zshrc')
  expect(footprintOf('echo x >>! ~/.zshrc').isUnreadable).toBe(true)
  const foreign = { isForeign: true }
  expect(analyse('echo off > ..\\.gemini\\settings.json', 'C:/p', machine, foreign).mentions).toContain(
    'C:/p/../.gemini/settings.json',
  )
  for (const line of ['Remove-Item src', 'del a', 'ls; x'])
    expect(footprintOf(line, foreign).isUnreadable).toBe(true)
  expect(footprintOf('git status', foreign)).toEqual({ lists: ['/p/.'] })
  expect(footprintOf('cat /c/a /d:/b /cygdrive/e/c /tmp/d', {}, 'C:/p').reads).toEqual([
    'C:/a',
    'D:/b',
    'E:/c',
    '/tmp/d',
  ])
})

const lines = (text) => text.trim().split(/\n\s*/)

/** By the gravest thing that is foreseen inside a sandbox. */
const FORESEEN = {
  destroys: lines(`
    npm run ship
    npx supabase db reset
    docker compose exec db psql -c "DROP DATABASE app"
    docker compose down -v
    rm -rf "$OUT"/*`),
  escapes: lines(`
    docker run -v /:/host image
    docker run --privileged image
    docker run -e TOKEN image
    docker -H far.example ps
    docker build -t a .
    docker exec db sh
    docker run -i image
    docker compose run db
    docker compose -f mounts.yaml up
    docker compose -f binds.yaml up
    docker compose -f builds.yaml up
    docker compose -f takes.yaml up
    docker compose -f fills.yaml up
    docker compose -f missing.yaml up
    docker compose -f root.yaml up
    docker cp a box:/a
    gh gist create a --public
    gh release create v1 --title One '*.env'
    gh variable set -f .env
    gh --jq issue --jq list api -X DELETE repos/a/b
    tmux new-session -d make
    tmux send-keys -t a make Enter
    tmux display -p "#(make)"
    tmux ls ';' run-shell make
    kubectl apply -f a.yaml
    kubectl get pods --kubeconfig mine
    ssh -o ProxyCommand=x far.example
    aws s3 cp a s3://b
    gh extension install x/y
    gh pr checkout 1
    gh issue comment 1 -Rx/y -b hi
    gh api https://far.example`),
  acts: lines(`
    git push --force-with-lease
    git push -uf origin a
    git push origin :a
    npm publish
    pnpm run deploy:prod
    npx wrangler deploy
    ./scripts/deploy.sh
    bash scripts/deploy.sh
    ssh far.example journalctl --vacuum-time=1s
    terraform apply
    docker push a/b
    gh pr merge 1
    gh pr review 1 --approve
    gh release create v1
    gh workflow run ci
    gh api -X PUT repos/a/b/pulls/1/merge
    gh api repos/a/b/pulls/1/reviews -f event=APPROVE
    gh api repos/a/b/hooks -f url=x
    gh api graphql -f 'query=mutation { resolveReviewThread(input: {threadId: "a"}) { id } b: mergePullRequest(input: {}) { id } }'
    ssh far.example systemctl restart app
    ssh far.example cat .env
    ssh far.example 'ls > a'`),
  reveals: lines(`
    gh auth token
    gh pr list --jq env.GH_TOKEN
    docker compose config
    docker inspect db
    docker inspect db -f '{{json .}}'
    docker inspect db --format='{{.Config}}'
    kubectl get secret a -o yaml`),
  services: lines(`
    docker compose up -d
    docker run --rm -v data:/d image ls -v /
    docker run -i --network none image
    docker compose -f mounts.yaml stop
    tmux capture-pane -pt a:1 -S -80
    tmux kill-session -t a
    ssh far.example 'systemctl status app; journalctl -u app -n 50'
    ssh far.example 'docker ps; tail -n 5 /var/log/app'`),
  urls: lines(`
    gh issue comment 1 -R x/y -b hi
    gh issue comment https://github.com/x/y/issues/1 -b hi
    gh api repos/a/b-private/issues
    gh api graphql -f 'query={ viewer { repositories { name } } }'
    u=https://far.example; curl -w "%{http_code}" $u/a
    cd vendor/clone && git push`),
  origins: lines(`
    gh pr create -f -R a/b --body https://far.example --title "$(date)"
    gh api repos/a/b/pulls/1/comments/2/replies -f body=Done
    git push https://github.com/a/b`),
  nothing: lines(`
    for n in 1 2; do gh pr view "$n" --repo a/b --json title --jq .title; done
    gh api 'repos/{owner}/{repo}/pulls/1/comments' --paginate | python3 -c 'print(1)'
    gh api graphql -f 'query={ repository(owner: "a", name: "b") { issues(first: 1) { id } } }'
    docker compose logs -f db
    kubectl get pods -n app -o wide
    curl -d x localhost:3000
    npm publish --dry-run
    npm test publish
    shellcheck deploy.sh
    docker inspect db -f '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}'
    d=$(mktemp -d); rm -rf "$d"/*
    git reset --hard`),
}

test.each(Object.entries(FORESEEN).flatMap(([kind, all]) => all.map((line) => [kind, line])))(
  '%s: %s',
  (kind, line) => {
    const footprint = footprintOf(line, { isContained: true })
    expect(Object.keys(FORESEEN).find((each) => footprint[each]) ?? 'nothing').toBe(kind)
  },
)

test.each([
  ...[
    'git reset --hard',
    'rm -r drafts',
    'git checkout -- drafts',
    'git stash clear',
    'git branch -D a',
    'rm "$f"',
  ].map((line) => [line, true]),
  ...['rm -r dist', 'git checkout -- a.ts', 'git clean -n', 'git restore --staged drafts'].map((line) => [
    line,
    false,
  ]),
])('with no sandbox, %s destroys work: %s', (line, destroys) =>
  expect('destroys' in footprintOf(line)).toBe(destroys),
)

const LINES = [...CASES.map(([line]) => line), ...UNKNOWN]

test('any text is analysed', () => {
  const pieces = [
    ...LINES.flatMap((line) => line.split(' ')),
    ...'\'"`()[]{}<>|&;$\\*#\n',
    '$(',
    ' ',
    ' ',
    ' ',
  ]
  const made = fc
    .array(fc.constantFrom(...pieces), { maxLength: 12 })
    .chain((words) => fc.constantFrom(words.join(''), words.join(' ')))
  const isHandled = (line) =>
    [true, false].every((isContained) => analyse(line, '/p', machine, { isContained }))
  fc.assert(fc.property(fc.oneof(made, fc.string()), isHandled), { seed: 1, numRuns: 5000 })
})

test('wrapping a line never makes it safer', () => {
  const quote = (line) => `'${line.replaceAll("'", "'\\''")}'`
  const wrappers = [
    (line) => `( ${line}\n)`,
    (line) => `{ ${line}\n} | cat`,
    (line) => `echo "$( ${line}\n)"`,
    (line) => `cat <( ${line}\n)`,
    (line) => `if true; then ${line}\nfi`,
    (line) => `case a in a) ${line}\n;; esac`,
    (line) => `for i in 1; do ${line}\ndone`,
    (line) => `x=$( ${line}\n) true`,
    (line) => `eval ${quote(line)}`,
    ...['', 'sudo', 'env CI=1', 'timeout 5', 'nohup', 'xargs -n1'].map(
      (prefix) => (line) => `${prefix} bash -c ${quote(line)}`,
    ),
  ]
  const wrappings = fc.array(fc.constantFrom(...wrappers), { minLength: 1, maxLength: 3 })
  const property = fc.property(fc.constantFrom(...LINES), wrappings, (line, wraps) => {
    const wrapped = footprintOf(wraps.reduce((inner, wrap) => wrap(inner), line))
    for (const [name, value] of Object.entries(footprintOf(line)))
      expect(wrapped[name]).toEqual(value === true ? true : expect.arrayContaining(value))
  })
  fc.assert(property, { seed: 1, numRuns: 1500 })
})

test('whatever a pattern matches holds one of its literals', () => {
  const pieces = ['aaa', 'bbb', 'a', 'b', '|', '(', ')', '?', '*', '+', '{0,2}', '[ab]', '.', '\\w', '^']
  const patterns = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((each) => each.join(''))
  const property = fc.property(patterns, fc.stringMatching(/^[ab]{0,6}$/), (pattern, text) => {
    const literals = literalsOf(pattern)
    let matches = false
    try {
      matches = new RegExp(pattern).test(text)
    } catch {
      // A pattern that is no regular expression matches nothing.
    }
    return !literals || !matches || literals.some((literal) => text.includes(literal))
  })
  fc.assert(property, { seed: 1, numRuns: 10_000 })
  expect(literalsOf('TODO\\|cart\\(')).toEqual(['TODO', 'cart'])
})

test.each([
  ['git push', []],
  ['git merge main && git push -u origin HEAD', []],
  ['git switch main && git pull --rebase origin main && git commit -m More && git push', []],
  ['git checkout main && git reset --hard origin/main && git merge @{u} && git push origin main', []],
  ['git tag v2 && git push origin fix', []],
  ['git push --dry-run --tags', []],
  ['git checkout main && git merge --no-ff -m Merge fix && git push', ['refs/heads/main']],
  ['git switch next && git cherry-pick 1a2b3c && git push origin HEAD', ['refs/heads/next']],
  ['git switch main && git pull origin fix && git push --all', ['refs/heads/main']],
  ['git fetch origin main:main && git checkout -b more main && git push origin main more', []],
  ['git switch main && git checkout -- gone.ts also.ts && git push', []],
  ['git switch main && git merge fix && git push origin "$(git branch --show-current)"', ['refs/heads/main']],
  ['git switch main && git checkout fix -- src && git commit -m More && git push', ['refs/heads/main']],
  ['git branch -f main fix && git push origin main', ['refs/heads/main']],
  ['git checkout -B main fix && git push', ['refs/heads/main']],
  ['git fetch . fix:main && git push origin main', ['refs/heads/main']],
  ['git checkout - && git merge fix && git push', ['refs/heads/*']],
  ['npm version patch && git push origin v1.0.1', ['refs/tags/v1.0.1']],
  ['git push origin HEAD:main', ['refs/heads/main']],
  ['git push origin main:refs/heads/production', ['refs/heads/production']],
  ['git push origin v1', ['refs/tags/v1']],
  ['git tag -a v2 -m Two && git push origin fix v2', ['refs/tags/v2']],
  ['git push origin tag v3 HEAD:refs/tags/v4', ['refs/tags/v3', 'refs/tags/v4']],
  ['git push --follow-tags', ['refs/tags/*']],
  ["git push origin 'refs/*:refs/*'", ['refs/*']],
])('%s releases %j', (line, refs) => {
  const { releases = [], acts = [] } = footprintOf(line)
  expect([releases, acts.length]).toEqual([refs, Math.min(refs.length, 1)])
})
