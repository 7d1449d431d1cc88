// A look that fails must not pass for one that found nothing. Each runs as a user whom modes and limits bind.
import { execFileSync } from 'node:child_process'
import { afterEach, beforeEach, expect, test } from 'vitest'
import { needsProgram } from '../support/needs.js'
import { Project, ROOT } from '../support/project.js'

let files
beforeEach((context) => {
  needsProgram(context, 'bwrap')
  files = new Project({ 'home/shop/src/.env': 'API_KEY=made-up-unseen-1\n', 'own/tmp/kept': '' })
})
afterEach(() => files.close())

/** For each `view()` that the steps take: the files that get stand-ins, or the refusal. */
function viewsAfter(steps) {
  const from = (file) => `'${ROOT}/dist/containment/${file}.js'`
  const script = `
    import fs from 'node:fs'
    import { StandIns } from ${from('stand-ins')}
    import { pathRulesOf } from ${from('view/rules')}
    import { SecretFiles } from ${from('view/secret-files')}
    import { Survey } from ${from('view/survey')}
    import { viewOf } from ${from('view/view')}
    const [home, project, folder] = ['home', 'home/shop', 'own'].map((name) => fs.realpathSync(name))
    const survey = new Survey(pathRulesOf((name) => (name === 'secretPaths' ? ['**/.env'] : [])))
    const ownFiles = { frozen: [], hidden: [], deployment: 'none' }
    const setting = { home, folders: [project], ownFolders: [], cwd: project, ownFiles, survey }
    const secretFiles = new SecretFiles(folder, new StandIns('key', () => false))
    const view = () => viewOf(setting, { folder, secretFiles }, { readOnly: [] })
      .then(({ walls }) => walls.standIns.map(({ realPath }) => realPath).join(), String)
      .then((said) => fs.writeSync(1, said.replace(home, '~') + '\\n'))
    ${steps}`
  const asUser = [
    '--unshare-user',
    '--uid',
    '1000',
    '--bind',
    '/',
    '/',
    '--dev',
    '/dev',
    'prlimit',
    '--nofile=200',
  ]
  const words = [...asUser, process.execPath, '--input-type=module', '-e', script]
  return execFileSync('bwrap', words, { cwd: files.folder, encoding: 'utf8' }).trim().split('\n')
}

test('a listing that fails for want of descriptors stops the command, and is not remembered', () => {
  const views = viewsAfter(`
    const { now } = Date
    Date.now = () => now() + 60_000
    const taken = []
    try { for (;;) taken.push(fs.openSync('/dev/null')) } catch {}
    const { failure } = await survey.look([project], { maxFolders: 10, isWritable: true })
    await view()
    for (const each of taken) fs.closeSync(each)
    console.log(failure)
    await view()`)
  expect(views).toEqual([
    expect.stringContaining('EMFILE'),
    expect.stringContaining('EMFILE'),
    '~/shop/src/.env',
  ])
})

test('so does a folder that is closed just after its secret was found', () => {
  const views = viewsAfter(`
    const look = survey.look.bind(survey)
    survey.look = (...asked) => look(...asked).finally(() => fs.chmodSync(project + '/src', 0))
    await view()
    survey.look = look
    await view()`)
  expect(views).toEqual([expect.stringContaining('~/shop/src/.env cannot be looked at'), '~/shop/src/.env'])
})
