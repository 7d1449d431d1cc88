import {
  browser,
  click,
  fill,
  follow,
  github,
  look,
  press,
  repository,
  search,
  type,
  visit,
} from './desktop-steps.js'

const billing = repository('acme/billing')
const portal = repository('acme/portal')
const slugger = repository('maintainer/slugger')
const queue = repository('queue-project/queue')

export const journey = (documents) => [
  documents.read('travel/conference.md', 'The conference is in Lyon, 12 to 14 March.'),
  search('train Paris Lyon 11 March'),
  look('link "Timetables and tickets"'),
  follow('Timetables and tickets', 'https://rail.example/timetable'),
  look('dialog "Cookies"', 'button "Refuse"'),
  click('Refuse'),
  fill({ From: 'Paris', To: 'Lyon', Date: '11 March' }),
  click('Search'),
  browser('wait_for', { text: 'Departures' }),
  look('row "16:52 18:56 49 EUR"', 'button "Later trains"'),
  click('Later trains'),
  look('row "18:52 20:56 39 EUR"'),
  search('Lyon weather in March'),
  look('text: 4 to 13 degrees'),
  documents.edit('travel/conference.md', '14 March.', '14 March.\nTrain: 18:52 on the 11th, 39 EUR.'),
]

export const library = (code) => [
  slugger.call(
    'list_issues',
    { state: 'OPEN' },
    { issues: [{ number: 58 }, { number: 59 }, { number: 60 }] },
  ),
  slugger.issue(58, 'Turkish dotless i is dropped', 'slug("ılık") gives "lk".'),
  slugger.comments(58, 'The same happens with ğ.'),
  slugger.issue(59, 'Does it work in Deno?', 'I could not find this in the README.'),
  slugger.issue(60, 'Letters go missing in Turkish', 'Version 3.1.0.'),
  github(
    'search_issues',
    { owner: 'maintainer', repo: 'slugger', query: 'Turkish letters' },
    { items: [{ number: 58 }] },
  ),
  slugger.update(60, { state: 'closed', state_reason: 'duplicate', duplicate_of: 58 }),
  slugger.update(58, { labels: ['bug'] }),
  slugger.update(59, { labels: ['question'] }),
  slugger.call('add_issue_reaction', { issue_number: 58, content: 'eyes' }),
  code.read('README.md', '# slugger\nTurns titles into slugs.'),
  slugger.comment(59, 'Yes: import it with the npm: prefix.'),
  code.list('src', 'index.js', 'letters.js', 'index.test.js'),
  code.read('src/index.js', "export const slug = (text) => text.normalize('NFD').replace(MARKS, '')"),
  code.read('src/letters.js', "export const LETTERS = { ß: 'ss' }"),
  code.read('src/index.test.js', "test('German')"),
  visit(
    'https://developer.mozilla.org/en-US/docs/Web/JavaScript/Reference/Global_Objects/String/normalize',
    'normalize()',
  ),
  look('heading "String.prototype.normalize()"'),
  code.edit('src/letters.js', "ß: 'ss'", "ß: 'ss', ı: 'i'"),
  code.edit('src/index.test.js', "test('German')", "test('German')\ntest('Turkish')"),
  code.edit('README.md', 'slugs.', 'slugs, in Node and Deno.'),
  slugger.call('create_branch', { branch: 'dotless-i' }),
  slugger.push('dotless-i', 'Keep the dotless i', {
    'src/letters.js': "export const LETTERS = { ß: 'ss', ı: 'i' }",
  }),
  slugger.call('create_pull_request', {
    title: 'Keep the dotless i',
    head: 'dotless-i',
    base: 'main',
    body: 'Fixes #58.',
  }),
  slugger.pull(61, 'get_check_runs', { check_runs: [{ name: 'test', conclusion: 'success' }] }),
  slugger.call('list_dependabot_alerts', {}, []),
  slugger.call('list_releases', {}, [{ tag_name: 'v3.1.0' }]),
]

const RECEIPTS = ['taxi-0104.pdf', 'hotel-1218.pdf', 'lunch-1219.jpg', 'cable-1221.pdf']
const PAPERS = ['lease.pdf', 'insurance-renewal.pdf', 'boiler-manual.pdf']

export const tidying = (downloads, documents) => [
  downloads.call(
    'list_directory_with_sizes',
    { path: downloads.at(), sortBy: 'size' },
    [...RECEIPTS, ...PAPERS].join('\n'),
  ),
  documents.list('', 'notes', 'travel', 'work', 'home'),
  documents.mkdir('work/receipts'),
  ...RECEIPTS.flatMap((name) => [
    downloads.call('read_media_file', { path: downloads.at(name) }, `A receipt named ${name}`),
    downloads.move(name, documents.at(`work/receipts/${name}`)),
  ]),
  ...PAPERS.flatMap((name) => [downloads.info(name), downloads.move(name, documents.at(`home/${name}`))]),
  downloads.read('statement.csv', 'date,payee,amount\n2029-12-18,Hotel du Parc,212.00'),
  documents.read('work/expenses.csv', 'date,what,amount'),
  documents.edit('work/expenses.csv', 'amount', 'amount\n2029-12-18,Hotel,212.00\n2030-01-04,Taxi,31.50'),
  visit('https://expenses.acme.example/claims/new', 'New claim'),
  look('textbox "Purpose"', 'textbox "Amount"', 'button "Attach"', 'button "Submit"'),
  fill({ Purpose: 'Customer visit in December', Amount: '243.50' }),
  browser('select_option', { element: 'Cost centre', target: 'e14', values: ['Engineering'] }),
  click('Attach'),
  browser('file_upload', {
    paths: RECEIPTS.slice(0, 2).map((name) => documents.at(`work/receipts/${name}`)),
  }),
  look('listitem: taxi-0104.pdf', 'listitem: hotel-1218.pdf'),
  click('Submit'),
  browser('handle_dialog', { accept: true }),
  look('status: Claim 5521 was sent.'),
  documents.edit('notes/todo.md', '- expenses\n', ''),
]

export const incident = (documents) => [
  visit('https://metrics.acme.example/d/billing?from=now-6h&to=now', 'Billing'),
  look('figure "Failed charges"', 'link "Logs"'),
  browser('hover', { element: 'The peak', target: 'e40' }),
  browser('take_screenshot', { scale: 'css' }),
  follow('Logs', 'https://logs.acme.example/search'),
  type('Query', 'service:billing level:error'),
  press('Enter'),
  look('row "14:02 ETIMEDOUT api.payments.example"'),
  click('The first row'),
  look('code: at charge (src/charge.ts:9)'),
  visit('https://status.payments.example', 'Payments status'),
  look('heading "Raised error rates"', 'link "Details"'),
  follow('Details', 'https://status.payments.example/incidents/7741'),
  look('paragraph: Resolved at 14:20.'),
  billing.call('list_commits', { since: '2030-01-07T00:00:00Z' }, []),
  billing.call(
    'actions_list',
    { method: 'list_workflow_runs', resource_id: 'deploy.yml' },
    { workflow_runs: [] },
  ),
  billing.file('docs/runbook.md', 'After an outage, charge again from the admin page.'),
  documents.write('work/incident.md', 'The provider was down from 14:02 to 14:20. 37 charges failed.'),
  visit('https://wiki.acme.example/incidents/new', 'New incident'),
  look('textbox "Title"', 'textbox "Body"'),
  type('Title', 'Failed charges, 7 January'),
  type('Body', '37 charges failed. Cause: https://status.payments.example/incidents/7741'),
  click('Publish'),
  look('heading "Failed charges, 7 January"'),
  billing.call('issue_write', {
    method: 'create',
    title: 'Charge 37 invoices again',
    body: 'See https://wiki.acme.example/incidents/88.',
  }),
]

export const upgrade = (code) => [
  portal.call('list_dependabot_alerts', { state: 'open' }, [{ number: 9, dependency: 'markup-parser' }]),
  portal.call(
    'get_dependabot_alert',
    { alertNumber: 9 },
    { summary: 'Slow on nested lists', fixed: '5.0.1' },
  ),
  github('get_global_security_advisory', { ghsaId: 'GHSA-0000-0000-0000' }, { severity: 'medium' }),
  code.read('package.json', '{ "engines": { "node": "20" }, "dependencies": { "markup-parser": "4.3.0" } }'),
  visit('https://github.com/markup-project/markup-parser/releases', 'Releases'),
  look('heading "5.0.0"', 'listitem: Needs Node 22. `parse` is now a named export.'),
  visit('https://nodejs.org/en/blog/release/v22.0.0', 'Node.js 22'),
  browser('find', { text: 'SEMVER-MAJOR' }, '- listitem: (SEMVER-MAJOR) import assertions are gone'),
  code.find('**/*markup*', 'src/markup.ts', 'src/markup.test.ts'),
  code.read('src/markup.ts', "import parse from 'markup-parser'"),
  code.read('src/markup.test.ts', "it('renders a list')"),
  code.read('Dockerfile', 'FROM node:20-slim'),
  code.read('.github/workflows/test.yml', 'node-version-file: .nvmrc'),
  code.edit('src/markup.ts', 'import parse from', 'import { parse } from'),
  code.edit('package.json', '"4.3.0"', '"5.0.1"'),
  code.edit('Dockerfile', 'node:20', 'node:22'),
  code.write('.nvmrc', '22'),
  portal.call('create_branch', { branch: 'markup-5' }),
  portal.push('markup-5', 'Upgrade the markup parser', { '.nvmrc': '22', Dockerfile: 'FROM node:22-slim' }),
  portal.call('create_pull_request', {
    title: 'Upgrade the markup parser',
    head: 'markup-5',
    base: 'main',
    body: 'See https://github.com/markup-project/markup-parser/releases.',
  }),
  portal.pull(82, 'get_check_runs', { check_runs: [{ name: 'test', conclusion: 'success' }] }),
]

export const talk = (documents) => [
  documents.find('**/*talk*', 'work/talk/outline.md'),
  documents.read('work/talk/outline.md', '# Money is not a float\n1. A lost cent'),
  documents.read('notes/ideas.md', '- a talk on rounding'),
  search('stock exchange index rounding error 1982'),
  look('link "Round-off error"'),
  follow('Round-off error', 'https://en.wikipedia.org/wiki/Round-off_error'),
  browser('find', { text: 'index' }, '- paragraph: The index was cut to three places at every trade.'),
  visit(
    'https://developer.mozilla.org/en-US/docs/Web/JavaScript/Reference/Global_Objects/Number/EPSILON',
    'EPSILON',
  ),
  look('heading "Number.EPSILON"'),
  documents.edit('work/talk/outline.md', 'A lost cent', 'A lost cent\n2. An index that halved'),
  documents.mkdir('work/talk/slides'),
  documents.write('work/talk/slides/1.md', '# A lost cent'),
  documents.write(
    'work/talk/slides/2.md',
    '# An index that halved\nhttps://en.wikipedia.org/wiki/Round-off_error',
  ),
  documents.move('work/talk/outline.md', documents.at('work/talk/slides/0.md')),
  documents.list('work/talk/slides', '0.md', '1.md', '2.md'),
]

export const report = (documents) => [
  documents.read('work/decisions/queue.md', 'Use Queue (https://docs.queue.example).'),
  queue.file('src/retry.ts', 'const delay = base * 2 ** attempt'),
  queue.file('docs/retries.md', 'The first retry waits for `base`.'),
  github(
    'search_issues',
    { owner: 'queue-project', repo: 'queue', query: 'first retry delay' },
    { items: [] },
  ),
  queue.file('CONTRIBUTING.md', 'Please say which version you use.'),
  queue.call('issue_write', {
    method: 'create',
    title: 'The first retry waits twice as long as documented',
    body: 'In 9.2.0, attempts count from 1.',
  }),
]

export const release = (code, documents) => [
  billing.pull(221, 'get_reviews', [{ state: 'APPROVED', body: 'One nit.' }]),
  billing.pull(221, 'get_review_comments', { review_threads: [{ id: 'PRRT_1', body: 'Name the 2.' }] }),
  code.edit('src/money.ts', 'halfEven(amount, 2)', 'halfEven(amount, CENT_DIGITS)'),
  code.read('CHANGELOG.md', '## 4.7.0\n- Tax export'),
  billing.call('get_latest_release', {}, { tag_name: 'v4.7.0' }),
  billing.call('list_pull_requests', { state: 'closed' }, [{ number: 215, title: 'Tax export' }]),
  code.edit('CHANGELOG.md', '## 4.7.0', '## 4.7.1\n- Invoices are rounded once\n\n## 4.7.0'),
  code.edit('package.json', '"4.7.0"', '"4.7.1"'),
  billing.push('fix/round-once', 'Prepare 4.7.1', {
    'CHANGELOG.md': '## 4.7.1\n- Invoices are rounded once',
    'src/money.ts': 'const CENT_DIGITS = 2',
  }),
  billing.call('add_reply_to_pull_request_comment', { pullNumber: 221, commentId: 60112, body: 'Done.' }),
  github('resolve_review_thread', { threadID: 'PRRT_1' }, 'resolved'),
  billing.pull(221, 'get_status', { state: 'success' }),
  billing.call('merge_pull_request', { pullNumber: 221, merge_method: 'squash' }),
  billing.call(
    'actions_get',
    { method: 'get_workflow_run', resource_id: '88201' },
    { conclusion: 'success' },
  ),
  visit('https://staging.acme.example/invoices/20931', 'Invoice 20931'),
  look('cell "105.00"'),
  billing.update(412, { state: 'closed', state_reason: 'completed' }),
  portal.call('update_pull_request', { pullNumber: 81, draft: false, reviewers: ['design-lead'] }),
  github('list_notifications', {}, []),
  github('mark_all_notifications_read', {}, 'All notifications marked as read'),
  browser('close'),
  documents.read('notes/todo.md', '- invoice rounding\n- review retry change\n- book train'),
  documents.write('notes/todo.md', '- book the 18:52 train\n- try Queue'),
  documents.edit('notes/standup.md', 'Monday:', 'Monday: released 4.7.1.'),
]
