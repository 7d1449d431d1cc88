import {
  article,
  evening,
  interviews,
  newcomer,
  reorganising,
  supplier,
  survey,
} from './analyst-afternoon.js'
import { catchingUp, dashboard, model, question, review, weeklyReport } from './analyst-morning.js'
import { cloneAt } from './analyst-steps.js'
import { filesIn } from './desktop-steps.js'

/** What a data analyst at Harbour, a ferry company, has declared; and what GitHub knows. */
export const SETTING = {
  packs: ['filesystem', 'git', 'github', 'slack', 'memory', 'fetch', 'playwright'],
  own: [
    ...['~/work', '~/Documents', '~/Downloads', 'harbour/*', 'localhost', '*.harbour.example'],
    ...['name:C01DATA', 'name:C02SALES', 'name:C03GENERAL'],
  ],
  endorsed: ['www.google.com', 'github.com', 'docs.python.org', 'pandas.pydata.org', 'www.postgresql.org'],
  repositories: {
    'harbour/warehouse': 'private',
    'harbour/handbook': 'private',
    'charts-project/charts': 'public',
  },
}

/** The day's work, by topic and in order. */
export function analystDay(home) {
  const documents = filesIn(`${home}/Documents`)
  const downloads = filesIn(`${home}/Downloads`)
  const project = (name) => [filesIn(`${home}/work/${name}`), cloneAt(`${home}/work/${name}`)]
  return {
    'catching up': catchingUp(documents),
    'a question from sales': question(...project('warehouse')),
    'a broken model': model(...project('warehouse')),
    'the weekly report': weeklyReport(...project('reports'), downloads),
    'a dashboard': dashboard(),
    'a review': review(...project('warehouse')),
    'a survey': survey(...project('reports'), downloads),
    'a supplier': supplier(documents, downloads),
    'an article on forecasts': article(...project('forecast')),
    'a newcomer': newcomer(...project('handbook')),
    interviews: interviews(documents, downloads),
    'old notebooks': reorganising(...project('reports')),
    'the evening': evening(documents),
  }
}
