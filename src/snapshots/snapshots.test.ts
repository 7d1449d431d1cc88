import { execFileSync, spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import * as fs from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import fc from 'fast-check'
import { afterEach, beforeEach, describe, expect, it } from 'vitest'
import { Snapshots } from './snapshots.js'
import { Vault } from './vault.js'

const ANA = { tenant: 'default', principal: 'ana' }
const MB = 2 ** 20
const LIMITS = { spaceBytes: 12 * MB, fileBytes: 4 * MB, keepMs: 7 * 86_400_000 }

let home: string
let own: string
let snapshots: Snapshots
let receipt: number

const at = (name: string) => join(own, name)
const read = (name: string) => fs.readFileSync(at(name), 'utf8')
const remove = (name: string) => fs.rmSync(at(name), { recursive: true, force: true })
function write(name: string, text: string | Buffer) {
  fs.mkdirSync(dirname(at(name)), { recursive: true })
  fs.writeFileSync(at(name), text)
}
const git = (...args: string[]) =>
  execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
    cwd: own,
    encoding: 'utf8',
    stdio: 'pipe',
    env: { PATH: process.env.PATH, HOME: home },
  }).trim()

/** Runs the change as a call, and waits until what it left has been seen. */
async function call(change: () => unknown, paths = [own]) {
  const id = ++receipt
  await snapshots.keep({ call: id, owner: ANA }, paths)
  change()
  snapshots.end(id, true)
  await snapshots.list(undefined, 1)
  return id
}
const undo = (id: number | 'last', since = false) =>
  snapshots.undo({ call: id, since }, async () => ++receipt)

function tree(folder = own): unknown {
  const entryOf = (name: string) => {
    const path = join(folder, name)
    const stats = fs.lstatSync(path)
    if (stats.isSymbolicLink()) return `-> ${fs.readlinkSync(path)}`
    return [stats.mode, stats.isDirectory() ? tree(path) : fs.readFileSync(path, 'base64')]
  }
  return fs.readdirSync(folder).map((name) => [name, entryOf(name)])
}

function repository() {
  write('src/cart.js', 'committed')
  write('.gitignore', '.env\n')
  git('init', '-qb', 'main')
  git('add', '.')
  git('commit', '-qm', 'first')
}

beforeEach(() => {
  home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'snapshots-')))
  own = join(home, 'shop')
  fs.mkdirSync(own)
  snapshots = new Snapshots(join(home, 'data'), LIMITS)
  receipt = 0
})
afterEach(async () => {
  await snapshots.close()
  execFileSync('chmod', ['-R', 'u+w', home])
  fs.rmSync(home, { recursive: true, force: true })
})

describe('an undo', () => {
  it('brings back uncommitted, untracked and ignored work, branches, stashes and the repository', async () => {
    repository()
    git('branch', 'idea')
    write('src/cart.js', 'stashed')
    git('stash')
    write('src/cart.js', 'a day of work')
    write('drafts/plan.md', 'plan')
    write('.env', 'KEY=1')
    const state = () => [
      git('status', '-s'),
      git('stash', 'list'),
      git('branch'),
      read('src/cart.js'),
      read('.env'),
    ]
    const before = state()
    for (const destroy of [
      () => git('checkout', '--', '.'),
      () => git('reset', '--hard'),
      () => git('clean', '-fdx'),
      () => git('stash', 'clear'),
      () => git('branch', '-D', 'idea'),
      () => remove('.git'),
      () => remove('.'),
    ]) {
      await call(destroy)
      expect((await undo('last')).left).toEqual([])
      expect(state()).toEqual(before)
    }
    expect(git('fsck')).toBe('')
  })

  it('returns any sequence of changes to where it began, and can itself be undone', async () => {
    const name = fc.constantFrom('a', 'b', 'a/a', 'a/b', 'b/a/a', 'a b\n', '-é')
    const step = fc.tuple(fc.constantFrom('write', 'folder', 'remove', 'link', 'move', 'mode'), name, name)
    const apply = ([what, one, other]: string[] & [string, string, string]) => {
      try {
        if (what === 'write') write(one, other)
        else if (what === 'folder') fs.mkdirSync(at(one), { recursive: true })
        else if (what === 'remove') remove(one)
        else if (what === 'link') fs.symlinkSync(`missing/${other}`, at(one))
        else if (what === 'move') fs.renameSync(at(one), at(other))
        else fs.chmodSync(at(one), one.length > 1 ? 0o555 : 0o750)
      } catch {
        // Some steps do not fit the tree.
      }
    }
    const property = fc.asyncProperty(fc.array(step, { maxLength: 6 }), async (steps) => {
      const before = tree()
      const id = await call(() => steps.forEach(apply))
      const after = tree()
      const undone = await undo(id)
      expect([tree(), undone.left, undone.overwritten]).toEqual([before, [], []])
      await undo(undone.receipt)
      expect(tree()).toEqual(after)
    })
    await fc.assert(property, { seed: 17, numRuns: 80 })
  })

  it('leaves what the person did afterwards, and keeps what it must overwrite', async () => {
    write('one', 'first')
    write('two', 'first')
    await call(() => write('one', 'agent'))
    write('one', 'person')
    write('two', 'person')
    const undone = await undo('last')
    expect([read('one'), read('two'), undone.overwritten]).toEqual(['first', 'person', [at('one')]])
    await undo(undone.receipt)
    expect(read('one')).toBe('person')
  })

  it('walks back through the calls that changed files, past those that only looked', async () => {
    repository()
    await call(() => write('src/cart.js', 'second'))
    await call(() => write('new/deep/file', 'made'), [at('new/deep/file')])
    await call(() => git('update-index', '--index-version', '4'))
    await undo('last')
    expect([fs.existsSync(at('new')), read('src/cart.js')]).toEqual([false, 'second'])
    await undo('last')
    expect(read('src/cart.js')).toBe('committed')
    await expect(undo('last')).rejects.toThrow('No call that changed files is left to undo.')
  })

  it('takes back what a background job did after its call, when asked for all since', async () => {
    write('drafts/plan.md', 'plan')
    await call(() => {})
    remove('drafts')
    await undo('last', true)
    expect(read('drafts/plan.md')).toBe('plan')
  })

  it('works after a restart, for a call that never reported', async () => {
    write('notes', 'mine')
    await snapshots.keep({ call: ++receipt, owner: ANA }, [own])
    remove('notes')
    await snapshots.close()
    snapshots = new Snapshots(join(home, 'data'), LIMITS)
    await undo('last')
    expect(read('notes')).toBe('mine')
  })

  it('keeps a repository sound that was committed to and pruned since', async () => {
    repository()
    git('checkout', '-qb', 'idea')
    write('idea.js', 'idea')
    git('add', '.')
    git('commit', '-qm', 'idea')
    git('checkout', '-q', 'main')
    git('pack-refs', '--all')
    const deletion = await call(() => git('branch', '-D', 'idea'))
    write('added.js', 'added')
    const adding = await call(() => git('add', '.'))
    git('commit', '-qm', 'later')
    git('reflog', 'expire', '--expire=now', '--all')
    git('gc', '-q', '--prune=now')
    await undo(deletion)
    await undo(adding)
    expect([git('show', 'idea:idea.js'), git('show', 'main:added.js')]).toEqual(['idea', 'added'])
    git('fsck', '--full')
  })

  it('leaves a repository that the call made, once it has been used', async () => {
    const id = await call(repository)
    git('commit', '-qm', 'later', '--allow-empty')
    expect((await undo(id)).left.map(({ path }) => path)).toEqual([at('.git')])
    expect(git('log', '--format=%s')).toBe('later\nfirst')
  })

  it('sees a change that keeps the size and forges the time, and a name that is not UTF-8', async () => {
    const latin = Buffer.concat([Buffer.from(at('caf')), Buffer.from([0xe9])])
    fs.writeFileSync(latin, 'old')
    write('file', 'one')
    fs.utimesSync(at('file'), 1, 1)
    await call(() => {
      write('file', 'two')
      fs.utimesSync(at('file'), 1, 1)
      fs.rmSync(latin)
    })
    await undo('last')
    expect([read('file'), fs.readFileSync(latin, 'utf8')]).toEqual(['one', 'old'])
  })
})

describe('what an agent may have planted', () => {
  it('is never run', async () => {
    repository()
    const program = join(home, 'planted')
    fs.writeFileSync(program, `#!/bin/sh\ntouch ${home}/ran\n`, { mode: 0o755 })
    write('.gitattributes', '* filter=planted\n')
    for (const key of ['core.fsmonitor', 'filter.planted.clean', 'filter.planted.smudge'])
      git('config', key, program)
    for (const hook of ['post-checkout', 'post-index-change', 'reference-transaction'])
      fs.symlinkSync(program, at(`.git/hooks/${hook}`))
    execFileSync('mkfifo', [at('pipe')])
    await call(() => remove('src'))
    await undo('last')
    expect([read('src/cart.js'), fs.existsSync(join(home, 'ran'))]).toEqual(['committed', false])
  })

  it('leads neither a snapshot nor an undo out of the folder', async () => {
    write('../outside/key', 'outside')
    write('docs/key', 'inside')
    write('linked', 'inside')
    const id = await call(() => [write('docs/key', 'changed'), write('linked', 'changed')])
    await call(() => {
      remove('docs')
      remove('linked')
      fs.symlinkSync('../outside', at('docs'))
      fs.linkSync(at('../outside/key'), at('linked'))
    })
    expect((await undo(id)).left).toEqual([
      { path: at('docs/key'), why: `${at('docs')} leads through a link.` },
    ])
    expect([read('../outside/key'), read('linked')]).toEqual(['outside', 'inside'])
    await expect(snapshots.keep({ call: 99, owner: ANA }, [at('docs/key')])).rejects.toThrow('through a link')
  })

  it('does not lead out when it is swapped in while they run', async () => {
    for (let index = 0; index < 30; index++) {
      write(`folder/${index}`, 'inside')
      write(`../outside/${index}`, 'outside')
    }
    fs.symlinkSync('../outside', at('link'))
    const first = await call(() => {})
    const swapping = `for (;;) for (const [from, to] of [['folder', 'away'], ['link', 'folder'], ['folder', 'link'], ['away', 'folder']])
      try { require('fs').renameSync(from, to) } catch {}`
    const swapper = spawn(process.execPath, ['-e', `console.log(); ${swapping}`], { cwd: own })
    try {
      await once(swapper.stdout, 'data')
      for (let round = 0; round < 40; round++) await undo(first, true)
    } finally {
      swapper.kill()
      await once(swapper, 'exit')
    }
    await snapshots.close()
    const vault = new Vault(join(home, 'data'))
    const kept = vault
      .all<{ id: number }>('SELECT id FROM contents')
      .map(({ id }) => [...vault.piecesOf(id)].join(''))
    vault.close()
    expect(kept.sort()).toEqual(['../outside', 'inside'])
    const outside = fs.readdirSync(at('../outside')).map((name) => read(`../outside/${name}`))
    expect(outside).toEqual(Array(30).fill('outside'))
  })

  it('cannot pass the work off as a cache', async () => {
    write('src/cart.js', 'work')
    write('target/CACHEDIR.TAG', '')
    write('node_modules/left-pad/index.js', '')
    await call(() => write('src/CACHEDIR.TAG', ''))
    write('src/cart.js', 'more work')
    await call(() => ['src', 'target', 'node_modules'].map(remove))
    const { left } = await undo('last')
    expect(read('src/cart.js')).toBe('more work')
    expect(left.map(({ path }) => path)).toEqual([at('node_modules'), at('target')])
  })
})

describe('the vault', () => {
  it("holds no text in the clear, and none of Interlock's files", async () => {
    write('.env', 'KEY=correct-horse-battery')
    write('policy.yaml', 'old')
    snapshots.guarded = [at('policy.yaml')]
    await call(() => [remove('.env'), write('policy.yaml', 'new')])
    await undo('last')
    expect(read('policy.yaml')).toBe('new')
    for (const name of fs.readdirSync(join(home, 'data')))
      expect(fs.readFileSync(join(home, 'data', name)).includes('correct-horse')).toBe(false)
  })

  it('names what is too large, and never replaces what it could not keep', async () => {
    write('data/huge', Buffer.alloc(5 * MB))
    write('grows', 'small')
    await call(() => write('grows', Buffer.alloc(5 * MB)))
    expect([snapshots.unkeptAt([at('data')]), snapshots.unkeptAt([at('src')])]).toEqual([
      [at('data/huge')],
      [],
    ])
    expect((await undo('last')).left.map(({ path }) => path)).toEqual([at('grows')])
    expect(fs.statSync(at('grows')).size).toBe(5 * MB)
  })

  it("stays within its space by dropping builds' products, and never the person's work", async () => {
    const work = randomBytes(3 * MB)
    write('design.psd', work)
    const destroying = await call(() => remove('design.psd'))
    for (let build = 0; build < 8; build++) await call(() => write('app', randomBytes(3 * MB)))
    expect(snapshots.unkeptAt([own])).toEqual([])
    await call(() => ['a', 'b', 'c', 'd'].map((name) => write(name, randomBytes(3 * MB))))
    await call(() => {})
    expect(snapshots.unkeptAt([own]).length).toBeGreaterThan(0)
    await undo(destroying)
    expect(fs.readFileSync(at('design.psd')).equals(work)).toBe(true)
    await snapshots.forget()
    expect(fs.statSync(join(home, 'data/snapshots.db')).size).toBeLessThan(LIMITS.spaceBytes)
  })

  it('gives its space back when its snapshots are forgotten', async () => {
    write('design.psd', randomBytes(3 * MB))
    const id = await call(() => write('notes', 'x'))
    await snapshots.forget(ANA, id)
    expect(fs.statSync(join(home, 'data/snapshots.db')).size).toBeLessThan(MB)
    await expect(undo(id)).rejects.toThrow(`No files are kept for call ${id}.`)
  })

  it('fails when it is damaged', async () => {
    write('../data/snapshots.db', randomBytes(4096))
    await expect(call(() => {})).rejects.toThrow('cannot be written or read')
  })
})
