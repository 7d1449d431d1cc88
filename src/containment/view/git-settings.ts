import { git, type Setting, settingsIn } from '../git.js'

/** Settings that name no program, file or address. */
const INERT = [
  /^core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|sparsecheckout(?:cone)?)$/,
  /^branch\..+\.(?:merge|rebase|description|[\w-]+-merge-base)$/,
  /^(?:user\.(?:name|email)|init\.defaultbranch|pull\.(?:rebase|ff)|push\.(?:default|autosetupremote))$/,
  /^(?:(?:commit|tag)\.gpgsign|gc\.auto|lfs\.repositoryformatversion|submodule\.(?:.+\.)?active)$/,
  /^extensions\.(?:objectformat|refstorage)$/,
]
const OF_A_CLONE =
  /^(?:remote\..+\.(?:url|fetch|tagopt|mirror|promisor|partialclonefilter)|submodule\..+\.url)$/

/** Git takes a branch's remote for a folder unless one of the settings defines it, and runs that folder's hooks. */
export const isInert = ([key, value]: Setting, all: readonly Setting[]) =>
  INERT.some((form) => form.test(key)) ||
  (/^branch\..+\.(?:push)?remote$/.test(key) &&
    (value === '.' || all.some(([each]) => each === `remote.${value}.url`)))

/** Whether the texts differ in inert settings alone. `plain` is how a value is compared. */
export async function isInertChange(
  before: string,
  after: string,
  plain = ([, value]: Setting) => value,
): Promise<boolean> {
  const [one, other] = (await Promise.all([before, after].map(settingsOf))).map((all) =>
    JSON.stringify(all?.filter((each) => !isInert(each, all)).map((each) => [each[0], plain(each)])),
  )
  return one !== undefined && one === other
}

export const isOfAClone = ([key, value]: Setting) => OF_A_CLONE.test(key) && !value.includes('::')

/** Undefined when git cannot read the text. Includes are not followed, and count as settings. */
export async function settingsOf(text: string): Promise<Setting[] | undefined> {
  const listed = await git('/', ['config', '--file', '-', '--list', '-z', '--no-includes'], text)
  return listed === undefined ? undefined : settingsIn(listed)
}
