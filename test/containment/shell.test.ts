import { describe, expect, test } from 'vitest'
import { needsProgram } from '../support/needs.js'
import { deskFor } from './desk.js'

const desk = deskFor({ env: { GREETING: 'hello' } })

describe("a contained command feels like the person's own shell", () => {
  test('it has their environment, streams and exit code', async () => {
    const line = `echo "$GREETING $SANDBOX_RUNTIME" 'it'\\''s'; echo problem > /dev/stderr; cat; exit 7`
    expect(await desk.shell(line, (run) => `echo typed | { ${run}; }`)).toEqual({
      code: 7,
      stdout: "hello 1 it's\ntyped\n",
      stderr: 'problem\n',
    })
  })

  test('it runs in zsh where the client does', async (context) => {
    needsProgram(context, 'zsh')
    const { stdout } = await desk.shell(
      'echo $ZSH_NAME; cd src',
      (run) => `export SHELL=$(which zsh); ${run} && pwd -P`,
    )
    expect(stdout).toBe(`zsh\n${desk.path('src')}\n`)
  })

  test("it cannot write a project that the client's own sandbox keeps read-only", async () => {
    const readOnly = (run) => {
      desk.write('../../line.sh', run)
      return 'bwrap --dev-bind / / --ro-bind . "$PWD" --chdir "$PWD" bash ../../line.sh'
    }
    expect((await desk.shell('touch made', readOnly)).stderr).toContain('Read-only file system')
    expect(desk.has('made')).toBe(false)
  })

  test('large output arrives whole, and output and errors keep their order', async () => {
    const { stdout } = await desk.shell(
      'seq 400000; echo a >&2; echo b; echo c >&2',
      (run) => `{ ${run}; } 2>&1 | (sleep 0.2; tail -n 4)`,
    )
    expect(stdout).toBe('400000\na\nb\nc\n')
  })

  test('output streams while it runs, and a signal reaches it', async () => {
    const command = 'trap "echo caught; exit 9" TERM; echo ready; sleep 50 & wait'
    const signalled = (run) =>
      `${run.replace(/ && cd .*/, '')} > ../../out & until grep -q ready ../../out; do sleep 0.05; done; kill $!; wait $!`
    expect((await desk.shell(command, signalled)).code).toBe(9)
    expect(desk.read('../../out')).toBe('ready\ncaught\n')
  })

  test('a signal reaches a leading git pull, and the rest of the line does not run', async () => {
    await desk.sh(`git remote add origin ssh://git.example/shop.git
      git config core.sshCommand 'sh -c "touch $HOME/pulling; cat > /dev/null"' && git config ssh.variant simple`)
    const signalled = (run) =>
      `${run.replace(/ && cd .*/, '')} & until [ -e ../pulling ]; do sleep 0.05; done; kill $!; wait $!`
    desk.write('script.sh', 'touch went-on')
    const { code } = await desk.shell('git pull origin; sh script.sh', signalled)
    await desk.sh('git remote remove origin; git config --unset core.sshCommand')
    expect([code, desk.has('went-on')]).toEqual([143, false])
  })

  test('it ends when the client kills it', async () => {
    const killed = (run) =>
      `${run.replace(/ && cd .*/, '')} & until [ -s pid ]; do sleep 0.05; done; kill -9 $!`
    await desk.shell('echo $$ > pid; exec sleep 50', killed)
    await desk.quietly('while kill -0 $(cat pid) 2>&-; do sleep 0.05; done; rm pid')
  })

  test('cd moves the client’s shell', async () => {
    expect((await desk.shell('cd src', (run) => `${run} && pwd -P`)).stdout).toBe(`${desk.path('src')}\n`)
  })

  test('it has a terminal when the client gives it one', async () => {
    const onTerminal = (run) => {
      desk.write('../../line.sh', run)
      return 'sleep 3 | script -qec "bash ../../line.sh" /dev/null'
    }
    expect(await desk.shell('test -t 0 && test -t 1 && echo yes; exit 3', onTerminal)).toMatchObject({
      code: 3,
      stdout: 'yes\r\n',
    })
  })

  test('a server that one command starts is called, and killed, by the next', async () => {
    desk.write('server.js', "require('http').createServer((_, r) => r.end('served')).listen(3000)")
    await desk.quietly('node server.js > /tmp/server.log 2>&1 & echo $! > /tmp/server.pid')
    expect(await desk.quietly('curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:3000')).toBe(
      'served',
    )
    await desk.quietly(
      'kill $(cat /tmp/server.pid); while curl -s localhost:3000; do sleep 0.05; done; rm server.js',
    )
  })

  test("after one yes, the person's browser reaches a server inside, until it ends", async () => {
    desk.write(
      'server.js',
      "require('http').createServer((q, r) => q.pipe(r)).listen(3004, () => console.log('Local: http://localhost:3004'))",
    )
    const browse = async () => (await desk.run(['curl', '-s', '-d', 'page', 'localhost:3004'])).stdout
    const { stderr } = await desk.script(
      'node server.js > $TMPDIR/log 2>&1 & echo $! > $TMPDIR/pid; until grep Local $TMPDIR/log; do sleep 0.05; done',
    )
    expect(stderr).toContain('interlock reveal localhost:PORT')
    const held = await desk.shell('interlock reveal localhost:3004')
    expect(await browse()).toBe('')
    await desk.approve(held.stderr)
    await desk.quietly('interlock reveal localhost:3004')
    expect([await browse(), await browse(), await desk.quietly('curl -s -d in localhost:3004')]).toEqual([
      'page',
      'page',
      'in',
    ])
    await desk.quietly('kill $(cat $TMPDIR/pid); rm server.js')
    await desk.sh('until curl -s localhost:3004; [ $? = 7 ]; do sleep 0.05; done')
  })

  test('Node programs speak to each other by the path of a socket', async () => {
    const client = `require('net').connect(process.argv[1]).pipe(process.stdout)`
    desk.write(
      'pipe.cjs',
      `const path = require('os').tmpdir() + '/1.pipe'
      const server = require('net').createServer((socket) => socket.end('heard')).listen(path, () =>
        require('child_process').spawn('node', ['-e', ${JSON.stringify(client)}, server.address()], { stdio: 'inherit' })
          .on('exit', () => server.close()))`,
    )
    expect(await desk.quietly('node pipe.cjs && node pipe.cjs; rm pipe.cjs')).toBe('heardheard')
  })

  test("Node's fetch goes through the edge", async () => {
    const script = `fetch(process.argv[1]).then((answer) => answer.text()).then(console.log)`
    expect(await desk.quietly(`node --no-warnings -e '${script}' https://registry.npmjs.org/pad`)).toBe(
      'registry.npmjs.org answers\n',
    )
    expect(desk.world.take()).toEqual(['GET https://registry.npmjs.org/pad'])
  })

  test("so do Java's requests", async (context) => {
    for (const program of ['java', 'javac']) needsProgram(context, program)
    desk.write(
      'Get.java',
      `class Get { public static void main(String[] args) throws Exception {
        java.net.URI.create("https://repo1.maven.org/maven2/").toURL().openStream().transferTo(System.out); } }`,
    )
    expect(await desk.quietly('java Get.java && rm Get.java')).toBe('repo1.maven.org answers')
    expect(desk.world.take()).toEqual(['GET https://repo1.maven.org/maven2/'])
  }, 180_000)

  test('a job is found by its name', async () => {
    const id = await desk.quietly('sleep 51 >&- 2>&- & echo $!')
    expect(await desk.quietly('pgrep -x sleep')).toBe(id)
    await desk.quietly(`kill ${id}`)
  })

  test('caches are written, and files in /tmp are shared with the client’s own tools', async () => {
    await desk.sh('echo written > /tmp/note.txt')
    await desk.script(
      'mkdir -p ~/.cache/tool && tr a-z A-Z | tee ~/.cache/tool/kept',
      '< /tmp/note.txt > /tmp/loud.txt',
    )
    expect(await desk.sh('cat /tmp/loud.txt ~/.cache/tool/kept')).toBe('WRITTEN\nWRITTEN\n')
  })

  test('git shows no placeholder, inside or outside, and commits no stand-in', async () => {
    await desk.sh('echo PASSWORD=not-ignored > src/local.env && git add policy.yaml && git commit -qm Policy')
    const outside = await desk.sh('git status --short')
    expect(outside).not.toMatch(/\.(?:bashrc|gitconfig|mcp|codex|cursor|gemini|vscode)/)
    expect(await desk.quietly('git status --short')).toBe(outside.replace('?? src/local.env\n', ''))
    await desk.quietly('echo 2 > two.txt && git add -A && git commit -qm Two')
    expect(await desk.script('git clean -fdq')).toMatchObject({ code: 0, stderr: '' })
    expect(await desk.sh('git ls-files src; cat src/local.env')).toBe('src/cart.js\nPASSWORD=not-ignored\n')
  })

  test('a ticket starts its own command, once', async () => {
    const swapped = (run) => `${run.replace('echo one', 'echo two')}; ${run}`
    expect(await desk.shell('echo one', swapped)).toMatchObject({
      code: 126,
      stdout: 'one\n',
      stderr: expect.stringContaining('has been used'),
    })
  })
})
