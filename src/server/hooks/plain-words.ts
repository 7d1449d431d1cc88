// The acts that a person may ask for in plain words. The whole prompt must fit, so no negation, question, quotation or
// pasted text can be part of it, and the words must name the target: "merge it" would leave that to the agent.

const MAX_PROMPT_CHARS = 200
const OPENING = /^(?:(?:ok|okay|yes|good|great|thanks|lgtm|looks good|now|please|go ahead and)[,.!]? )*/i
const CLOSING = /(?:,? (?:now|please|thanks))*[.!]?$/i
const NAME = String.raw`(\w[\w./-]*)`

const REQUESTS: [words: RegExp, commands: (target: string) => string[]][] = [
  [
    /^merge (?:(?:pr|pull request) #?|#)(\d+)$/i,
    (number) => ['', ' --merge', ' --squash', ' --rebase'].map((how) => `gh pr merge ${number}${how}`),
  ],
  [
    /^squash(?:[ -]| and )merge (?:(?:pr|pull request) #?|#)(\d+)$/i,
    (number) => [`gh pr merge ${number} --squash`],
  ],
  [
    new RegExp(`^push (?:the )?tag ${NAME}$`, 'i'),
    (tag) => [tag, `tag ${tag}`, `refs/tags/${tag}`].map((ref) => `git push origin ${ref}`),
  ],
  [
    new RegExp(`^force[ -]push (?:the )?branch ${NAME}$`, 'i'),
    (branch) => ['-f', '--force', '--force-with-lease'].map((how) => `git push ${how} origin ${branch}`),
  ],
]

/** The commands that do just what the prompt asks. */
export function commandsAskedIn(prompt: string): string[] {
  if (prompt.length > MAX_PROMPT_CHARS) return []
  const request = prompt.trim().replace(OPENING, '').replace(CLOSING, '')
  return REQUESTS.flatMap(([words, commands]) => {
    const target = words.exec(request)?.[1]
    return target ? commands(target) : []
  })
}
