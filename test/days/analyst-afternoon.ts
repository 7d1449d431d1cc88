import { channel, get, memory, slack } from './analyst-steps.js'
import { back, browser, click, fill, follow, github, look, repository, type, visit } from './desktop-steps.js'

const data = channel('C01DATA')
const general = channel('C03GENERAL')
const manager = channel('D07MANAGER')
const withSupplier = channel('C09TIDEFEED')
const warehouse = repository('harbour/warehouse')
const handbook = repository('harbour/handbook')
const charts = repository('charts-project/charts')

const google = (words) => visit(`https://www.google.com/search?q=${words.replaceAll(' ', '+')}`, words)

export const survey = (code, git, downloads) => [
  downloads.info('survey-export.csv'),
  downloads.call('read_text_file', { path: downloads.at('survey-export.csv'), head: 20 }, 'score,comment'),
  code.mkdir('survey/2029-q4'),
  downloads.move('survey-export.csv', code.at('survey/2029-q4/answers.csv')),
  code.read('survey/2029-q4/answers.csv', 'score,comment\n9,Friendly crew\n3,No wifi\n5,Long queue to board'),
  code.list('survey/2029-q3', 'themes.csv', 'summary.md', 'plot.py'),
  code.read('survey/2029-q3/themes.csv', 'theme,count\nwifi,41\nfood,37'),
  code.read('survey/2029-q3/summary.md', 'The score was 31.'),
  code.read('survey/2029-q3/plot.py', 'charts.bar(themes)'),
  code.write('survey/2029-q4/themes.csv', 'theme,count\nwifi,58\nboarding,44\nfood,20'),
  charts.file('README.md', '# Charts\nPlots from data frames.'),
  github(
    'search_issues',
    { owner: 'charts-project', repo: 'charts', query: 'long labels cut off' },
    { items: [{ number: 902 }] },
  ),
  charts.issue(902, 'Long labels are cut off', 'With horizontal bars.'),
  charts.comments(902, 'Pass margin="auto".'),
  charts.file('docs/bars.md', 'margin: a number, or "auto".'),
  code.write('survey/2029-q4/plot.py', 'charts.bar(themes, margin="auto")'),
  code.write('survey/2029-q4/summary.md', 'The score fell to 27. Boarding is a new complaint.'),
  ...git.commit('Summarise the fourth quarter survey', 'survey/2029-q4'),
  memory.create('Passenger survey', 'report', 'The score was 27 in the fourth quarter.'),
  general.post('The survey is in: 27, down from 31. Wifi and boarding lead the complaints.'),
]

export const supplier = (documents, downloads) => [
  manager.history('They want 18% more. Is there anything cheaper?'),
  memory.search('Tidefeed', 'Supplies wind and swell forecasts.'),
  documents.find('**/*tidefeed*', 'contracts/tidefeed-2029.pdf'),
  documents.call('read_media_file', { path: documents.at('contracts/tidefeed-2029.pdf') }, '9,600 a year'),
  downloads.call('read_media_file', { path: downloads.at('renewal.pdf') }, '11,300 a year'),
  downloads.move('renewal.pdf', documents.at('contracts/tidefeed-2030-offer.pdf')),
  withSupplier.history('The new price includes hourly updates.'),
  google('marine forecast api pricing'),
  look('link "Swell API: pricing"', 'link "Open marine data"'),
  follow('Swell API: pricing', 'https://swell.example/pricing'),
  look('heading "Pricing"', 'text: 700 a month', 'tab "Yearly"'),
  click('Yearly'),
  look('text: 7,500 a year'),
  back('https://www.google.com/search?q=marine+forecast+api+pricing', 'Google'),
  follow('Open marine data', 'https://open-marine.example'),
  look('paragraph: Free for non-commercial use.'),
  visit('https://bi.harbour.example/question/640', 'Forecast requests'),
  look('text: 4 a day'),
  documents.write('contracts/weather-options.md', 'Tidefeed 11,300. https://swell.example/pricing 7,500.'),
  withSupplier.post('We fetch four times a day. Is there a plan without hourly updates?'),
  manager.post('Swell is 7,500 a year. I have asked Tidefeed for a smaller plan.'),
  memory.create('Swell', 'supplier', '7,500 a year.'),
  memory.relate('Swell', 'competes with', 'Tidefeed'),
]

export const article = (code, git) => [
  data.history('Worth a read: https://forecasting-notes.example/moving-holidays'),
  get('https://forecasting-notes.example/moving-holidays', 'Easter moves. Model it as an event.'),
  get('https://forecasting-notes.example/moving-holidays', 'Test on held-out years.', { start_index: 5000 }),
  code.call('directory_tree', { path: code.at() }, [{ name: 'features.py' }, { name: 'backtest.py' }]),
  git.call('log', { max_count: 5 }, 'Message: Add school terms'),
  code.read('features.py', 'FEATURES = [month, weekday, school_term]'),
  code.read('backtest.py', 'YEARS = [2028]'),
  code.read('results/backtest.csv', 'month,error\n3,0.19\n4,0.22\n5,0.06'),
  code.read('requirements.txt', 'pandas==3.1'),
  get(
    'https://pandas.pydata.org/docs/reference/api/pandas.tseries.offsets.Easter.html',
    'An offset to Easter.',
  ),
  get('https://pandas.pydata.org/docs/user_guide/timeseries.html#holidays-holiday-calendars', 'Calendars.'),
  ...git.branch('easter'),
  code.write('holidays.py', 'def days_from_easter(day): return (day - easter(day.year)).days'),
  code.edit('features.py', 'school_term]', 'school_term, days_from_easter]'),
  code.edit('backtest.py', '[2028]', '[2027, 2028, 2029]'),
  code.write('test_holidays.py', 'def test_good_friday(): assert days_from_easter(GOOD_FRIDAY) == -2'),
  git.status('modified: features.py'),
  ...git.commit('Model Easter as an event', 'holidays.py', 'features.py', 'backtest.py', 'test_holidays.py'),
  data.reply('1894010000.000500', 'That explains our errors in March and April. I am trying it.'),
  memory.create('Easter feature', 'experiment', 'From https://forecasting-notes.example/moving-holidays'),
]

export const newcomer = (code, git) => [
  data.history('Noor: the set-up page names a server that is gone.'),
  git.status('On branch main'),
  code.list('data', 'set-up.md', 'glossary.md', 'access.md'),
  code.call(
    'read_multiple_files',
    { paths: [code.at('data/set-up.md'), code.at('data/access.md')] },
    'Use old-db.',
  ),
  code.read('data/glossary.md', '**Sailing**: one crossing.'),
  warehouse.file('profiles.example.yml', 'host: warehouse.harbour.example'),
  visit('https://wiki.harbour.example/it/databases', 'Databases'),
  browser('find', { text: 'warehouse' }, '- cell "warehouse.harbour.example"'),
  ...git.branch('new-server'),
  code.edit('data/set-up.md', 'old-db', 'warehouse.harbour.example'),
  code.edit('data/glossary.md', 'crossing.', 'crossing.\n**Group**: ten or more passengers.'),
  ...git.commit('Name the new server', 'data/set-up.md', 'data/glossary.md'),
  handbook.call('create_branch', { branch: 'new-server' }),
  handbook.push('new-server', 'Name the new server', {
    'data/set-up.md': 'Install Python (https://docs.python.org/3/using/). Use warehouse.harbour.example.',
  }),
  handbook.call('create_pull_request', { title: 'Name the new server', head: 'new-server', base: 'main' }),
  visit('https://help.harbour.example/requests/new', 'New request'),
  look('textbox "Summary"', 'textbox "Details"', 'button "Send"'),
  fill({ Summary: 'Warehouse access for Noor', Details: 'Read only, like the other analysts.' }),
  click('Send'),
  look('status: Request 3318 was opened.'),
  data.reply(
    '1894011000.000600',
    'Corrected, and I asked for your access: https://help.harbour.example/requests/3318',
  ),
  memory.create('Noor', 'colleague', 'Joined the data team in January.'),
]

const CANDIDATES = ['a-okafor', 'j-lindqvist']

export const interviews = (documents, downloads) => [
  documents.read('hiring/role.md', 'An analyst who writes SQL and explains it.'),
  documents.read('hiring/scorecard.md', '## SQL\n## Explaining'),
  ...CANDIDATES.flatMap((name) => [
    documents.mkdir(`hiring/${name}`),
    downloads.call('read_media_file', { path: downloads.at(`${name}-cv.pdf`) }, 'Four years in retail.'),
    downloads.move(`${name}-cv.pdf`, documents.at(`hiring/${name}/cv.pdf`)),
    downloads.read(`${name}-exercise.sql`, 'select route, avg(delay) from sailings group by 1'),
    downloads.move(`${name}-exercise.sql`, documents.at(`hiring/${name}/exercise.sql`)),
    documents.write(`hiring/${name}/questions.md`, '- What would a cancelled sailing do to this average?'),
  ]),
  visit('https://calendar.harbour.example/week', 'This week'),
  look('button "Interview, Tuesday 10:00"', 'button "Interview, Tuesday 14:00"'),
  click('Interview, Tuesday 10:00'),
  type('Room', 'Lighthouse'),
  click('Save'),
]

const NOTEBOOKS = ['fares-2027.ipynb', 'fuel-test.ipynb', 'untitled-3.ipynb', 'night-route.ipynb']

export const reorganising = (code, git) => [
  code.call('list_directory_with_sizes', { path: code.at('notebooks') }, NOTEBOOKS.join('\n')),
  git.call('log', { max_count: 30 }, 'Message: Try fuel prices'),
  code.mkdir('archive'),
  ...NOTEBOOKS.map((name) => code.info(`notebooks/${name}`)),
  ...NOTEBOOKS.slice(0, 3).map((name) => code.move(`notebooks/${name}`, code.at(`archive/${name}`))),
  code.read('README.md', 'Notebooks are in notebooks/.'),
  code.edit('README.md', 'notebooks/.', 'notebooks/, and old ones in archive/.'),
  code.read('.gitignore', '*.pyc'),
  code.edit('.gitignore', '*.pyc', '*.pyc\n.ipynb_checkpoints'),
  ...git.commit('Archive old notebooks', '.'),
  memory.search('fuel', 'The fuel test is in notebooks/.'),
  memory.forget('Fuel test', 'The fuel test is in notebooks/.'),
  memory.note('Fuel test', 'It is in archive/.'),
]

export const evening = (documents) => [
  warehouse.pull(143, 'get_reviews', [{ state: 'APPROVED' }]),
  warehouse.pull(143, 'get_status', { state: 'success' }),
  warehouse.call('merge_pull_request', { pullNumber: 143, merge_method: 'squash' }),
  warehouse.call('actions_list', { method: 'list_workflow_runs' }, { workflow_runs: [{ id: 70340 }] }),
  warehouse.call(
    'actions_get',
    { method: 'get_workflow_run', resource_id: '70340' },
    { conclusion: 'success' },
  ),
  visit('https://bi.harbour.example/question/812', 'Group bookings by route'),
  look('row "North 61"', 'row "Islands 18"'),
  data.reply('1893999100.000200', 'Merged, and the model builds again.'),
  warehouse.call('issue_write', { method: 'create', title: 'Tell the channel when a nightly build fails' }),
  withSupplier.history('We will send a quote tomorrow.'),
  withSupplier.react('1894020000.000700', 'thumbsup'),
  slack('get_user_profile', { user_id: 'U11' }, { profile: { status_text: 'Settling in' } }),
  memory.note('Tidefeed', 'A quote for a smaller plan is due on Tuesday.'),
  documents.read('journal/week-2.md', '- bookings model\n- weather feed\n- weekly report'),
  documents.write('journal/week-2.md', '- two interviews\n- Tidefeed quote\n- Easter backtest'),
  data.post('Today: bookings model, week 1 report, survey. Tomorrow: interviews.'),
  browser('close'),
]
