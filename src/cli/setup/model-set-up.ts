// `interlock init --from URL`: a deployment that stands between applications and one provider of models.
import { existsSync } from 'node:fs'
import { userInfo } from 'node:os'
import { dirname, join, relative, resolve } from 'node:path'
import { YamlEditor } from '../../analysis/learn/yaml-editor.js'
import { InterlockError } from '../../base/errors.js'
import { writeDurably } from '../../deployment/data-folder.js'
import { DEFAULT_PORT } from '../../server/serve.js'
import { ask, dataFolderOf } from '../access.js'
import { report } from '../output.js'
import { AGENT, approverNameFor, policyText } from './policy-text.js'
import { askPlaces, askYesOrNo } from './questions.js'
import { canAsk, type SetUpOptions } from './set-up.js'
import { placeText } from './written-places.js'
import { section, yamlText } from './yaml-text.js'

/** The agent, its principal, and the upstream of its functions. */
const APP = 'app'

export interface ModelOptions extends SetUpOptions {
  api?: 'openai' | 'anthropic'
  users?: 'staff' | 'strangers'
}

/** Unasked, the answer that trusts less. */
async function usersAreStrangers(options: ModelOptions): Promise<boolean> {
  if (options.users || !canAsk(options)) return options.users !== 'staff'
  return !(await askYesOrNo(
    'Is everyone who types to the application one of your own people? Say no if strangers, such as customers, do: their words then vouch for nothing.',
  ))
}

export async function setUpModel(address: string, options: ModelOptions): Promise<void> {
  const url = URL.parse(address)
  if (!url || url.username || url.password || (options.from?.length ?? 0) > 1)
    throw new InterlockError('invalid', "Give one provider's address, with no credential in it.")
  const config = resolve(options.config)
  const files = [config, join(dirname(config), 'policy.yaml')] as const
  const present = files.filter((file) => existsSync(file))
  if (present.length > 0 && !options.force)
    throw new InterlockError(
      'refused',
      `Already here: ${present.join(', ')}. Add the provider under "models" in interlock.yaml, or add --force to write over them.`,
    )
  if (present.includes(config) && (await dataFolderOf(options).catch(() => undefined))?.address())
    throw new InterlockError(
      'refused',
      'Interlock is running on these files. Run "interlock shutdown" first.',
    )

  const api = options.api ?? (/anthropic/i.test(address) ? 'anthropic' : 'openai')
  const variable = api.toUpperCase()
  const areStrangers = await usersAreStrangers(options)
  const question = 'Which mail domains and hosts are your own? Your data may go there.'
  const own =
    options.own?.map(placeText) ?? (canAsk(options) ? await askPlaces(question, 'example.com (or none)') : [])
  const approver = approverNameFor(userInfo().username)
  const policy = new YamlEditor(
    policyText({ approver, own, endorsed: options.endorse?.map(placeText), packs: {} }),
  )
  policy.set(['agents', APP], { tools: [] })
  policy.remove(['agents', AGENT])
  const model = {
    ...{ api, url: url.href.replace(/\/$/, '').replaceAll('$', '$$$$') },
    ...{
      key: `\${${variable}_API_KEY${url.protocol === 'http:' ? ':-' : ''}}`,
      trigger: areStrangers ? 'untrusted' : 'trusted',
    },
  }
  writeDurably(files[1], policy.text(), 0o644)
  const sections = [
    section(
      '"enforce" holds or denies what the rules say. "observe" only records it: see "interlock observed".',
      {
        mode: options.observe ? 'observe' : 'enforce',
        ...(options.data && { data: resolve(options.data) }),
      },
    ),
    section(
      'Served at /models/NAME. With "trigger: untrusted", users are strangers, whose words vouch for nothing.',
      {
        models: { [api]: model },
      },
    ),
    section("The application's own functions.", { upstreams: { [APP]: { local: true } } }),
  ]
  writeDurably(config, yamlText('interlock', sections), 0o600)

  const { token } = await ask(options, 'keys/issue', { agent: APP, principal: APP })
  const version = api === 'openai' && url.pathname === '/' ? '/v1' : ''
  const environment = {
    [`${variable}_BASE_URL`]: `http://127.0.0.1:${DEFAULT_PORT}/models/${api}${version}`,
    [`${variable}_API_KEY`]: token,
  }
  report(options, { files, approver, users: areStrangers ? 'strangers' : 'staff', environment }, () => [
    `Wrote ${files.map((file) => relative('.', file)).join(', ')}. Holds are decided by ${approver}.`,
    areStrangers
      ? 'Users are taken for strangers, so their words vouch for nothing. For your own people, use --users staff.'
      : 'Users are taken for your own people, so their words vouch for the values in them.',
    '',
    `1. Run "interlock serve", with the provider's key in ${variable}_API_KEY.`,
    '2. Run the application once, with these. The key is not shown again.',
    '',
    ...Object.entries(environment).map(([name, value]) => `   export ${name}=${value}`),
    '',
    '3. Run "interlock accept" to review a contract for each tool that it declared. Until then, none is called.',
  ])
}
