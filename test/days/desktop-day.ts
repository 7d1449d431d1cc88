import { incident, journey, library, release, report, talk, tidying, upgrade } from './desktop-afternoon.js'
import { bug, form, inbox, research, review } from './desktop-morning.js'
import { filesIn } from './desktop-steps.js'

/** What a developer at Acme, who also keeps a library, tells `interlock init`; and what GitHub knows. */
export const SETTING = {
  packs: ['filesystem', 'github', 'playwright'],
  own: ['~/code', '~/Documents', '~/Downloads', 'acme/*', 'maintainer/*', 'localhost', '*.acme.example'],
  endorsed: ['duckduckgo.com', 'github.com', 'developer.mozilla.org', 'nodejs.org', 'stackoverflow.com'],
  repositories: {
    'acme/billing': 'private',
    'acme/portal': 'private',
    'maintainer/slugger': 'public',
    'queue-project/queue': 'public',
  },
}

/** The day's work, by topic and in order. */
export function desktopDay(home) {
  const documents = filesIn(`${home}/Documents`)
  return {
    'the inbox': inbox(documents),
    'a bug in a private repository': bug(filesIn(`${home}/code/billing`)),
    'a change to a form': form(filesIn(`${home}/code/portal`)),
    'a review': review(),
    'choosing a library': research(documents),
    'a journey': journey(documents),
    'a public repository': library(filesIn(`${home}/code/slugger`)),
    'tidying and expenses': tidying(filesIn(`${home}/Downloads`), documents),
    'an incident': incident(documents),
    'an upgrade': upgrade(filesIn(`${home}/code/portal`)),
    'a talk': talk(documents),
    'a report upstream': report(documents),
    'a release': release(filesIn(`${home}/code/billing`), documents),
  }
}
