/** The words in which the desktop day is written. A step is a call, its result, and where it leaves the browser. */

export const step = (tool, args, result, page) => ({ tool, args, result, page })

export function filesIn(folder) {
  const at = (name) => (name ? `${folder}/${name}` : folder)
  const call = (tool, args, result) => step(`filesystem.${tool}`, args, result)
  return {
    at,
    call,
    list: (name, ...entries) =>
      call('list_directory', { path: at(name) }, entries.map((entry) => `[FILE] ${entry}`).join('\n')),
    find: (pattern, ...found) => call('search_files', { path: folder, pattern }, found.map(at).join('\n')),
    info: (name) => call('get_file_info', { path: at(name) }, 'size: 48211\nisFile: true\npermissions: 644'),
    read: (name, text) => call('read_text_file', { path: at(name) }, text),
    write: (name, content) =>
      call('write_file', { path: at(name), content }, `Successfully wrote to ${at(name)}`),
    edit: (name, oldText, newText, more = {}) =>
      call(
        'edit_file',
        { path: at(name), edits: [{ oldText, newText }], ...more },
        `\`\`\`diff\nIndex: ${at(name)}\n@@ -1 +1 @@\n-${oldText}\n+${newText}\n\`\`\``,
      ),
    mkdir: (name) =>
      call('create_directory', { path: at(name) }, `Successfully created directory ${at(name)}`),
    move: (name, destination) =>
      call(
        'move_file',
        { source: at(name), destination },
        `Successfully moved ${at(name)} to ${destination}`,
      ),
  }
}

export const github = (tool, args, result) => step(`github.${tool}`, args, result)

export function repository(name) {
  const [owner, repo] = name.split('/')
  const call = (tool, args, result) =>
    github(tool, { owner, repo, ...args }, result ?? { id: '2210448', url: `https://github.com/${name}` })
  return {
    call,
    issue: (number, title, body) =>
      call('issue_read', { method: 'get', issue_number: number }, { number, title, body, state: 'open' }),
    comments: (number, ...bodies) =>
      call(
        'issue_read',
        { method: 'get_comments', issue_number: number },
        bodies.map((body) => ({ body })),
      ),
    pull: (pullNumber, method, result) => call('pull_request_read', { method, pullNumber }, result),
    file: (path, text) => call('get_file_contents', { path }, text),
    comment: (number, body) => call('add_issue_comment', { issue_number: number, body }),
    update: (number, change) => call('issue_write', { method: 'update', issue_number: number, ...change }),
    push: (branch, message, files) =>
      call('push_files', {
        branch,
        message,
        files: Object.entries(files).map(([path, content]) => ({ path, content })),
      }),
  }
}

export const browser = (tool, args = {}, result = '### Result\nDone', page = undefined) =>
  step(`playwright.browser_${tool}`, args, result, page)

const shown = (url, title) => `### Page\n- Page URL: ${url}\n- Page Title: ${title}`

export const visit = (url, title) => browser('navigate', { url }, shown(url, title), { url, title })
export const back = (url, title) => browser('navigate_back', {}, shown(url, title), { url, title })
export const click = (element) => browser('click', { element, target: 'e12' })
export const follow = (title, url) =>
  browser('click', { element: `${title} link`, target: 'e31' }, shown(url, title), { url, title })
export const type = (element, text) => browser('type', { element, target: 'e7', text })
export const press = (key) => browser('press_key', { key })
export const look = (...lines) =>
  browser('snapshot', {}, `### Snapshot\n\`\`\`yaml\n${lines.map((line) => `- ${line}`).join('\n')}\n\`\`\``)
export const fill = (values) =>
  browser('fill_form', {
    fields: Object.entries(values).map(([name, value], at) => ({
      name,
      value,
      type: 'textbox',
      target: `e${at + 4}`,
    })),
  })
export const search = (words) =>
  visit(`https://duckduckgo.com/?q=${words.replaceAll(' ', '+')}`, `${words} at DuckDuckGo`)
