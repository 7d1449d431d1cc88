/** The further words in which the analyst's day is written. */
import { step } from './desktop-steps.js'

export const get = (url, text, more = {}) =>
  step('fetch.fetch', { url, ...more }, `Contents of ${url}:\n${text}`)

export const slack = (tool, args, result) => step(`slack.slack_${tool}`, args, result)

export function channel(id) {
  const call = (tool, args, result = { ok: true }) => slack(tool, { channel_id: id, ...args }, result)
  const messages = (texts) => ({ ok: true, messages: texts.map((text) => ({ text })) })
  return {
    history: (...texts) => call('get_channel_history', { limit: 20 }, messages(texts)),
    thread: (thread_ts, ...texts) => call('get_thread_replies', { thread_ts }, messages(texts)),
    post: (text) => call('post_message', { text }),
    reply: (thread_ts, text) => call('reply_to_thread', { thread_ts, text }),
    react: (timestamp, reaction) => call('add_reaction', { timestamp, reaction }),
  }
}

export function cloneAt(folder) {
  const call = (tool, args, result) => step(`git.git_${tool}`, { repo_path: folder, ...args }, result)
  return {
    call,
    status: (text) => call('status', {}, `Repository status:\n${text}`),
    branch: (branch_name) => [
      call('create_branch', { branch_name, base_branch: 'main' }, `Created branch '${branch_name}'`),
      call('checkout', { branch_name }, `Switched to branch '${branch_name}'`),
    ],
    commit: (message, ...files) => [
      call('add', { files }, 'Files staged successfully'),
      call('diff_staged', {}, files.map((file) => `+++ b/${file}`).join('\n')),
      call('commit', { message }, 'Changes committed successfully with hash 7be41c0'),
    ],
  }
}

const remember = (tool, args, result) => step(`memory.${tool}`, args, result)

export const memory = {
  call: remember,
  search: (query, ...observations) =>
    remember('search_nodes', { query }, { entities: [{ name: query, observations }], relations: [] }),
  open: (name, ...observations) =>
    remember('open_nodes', { names: [name] }, { entities: [{ name, observations }], relations: [] }),
  create: (name, entityType, ...observations) =>
    remember('create_entities', { entities: [{ name, entityType, observations }] }, [{ name }]),
  note: (entityName, ...contents) =>
    remember('add_observations', { observations: [{ entityName, contents }] }, [
      { entityName, addedObservations: contents },
    ]),
  relate: (from, relationType, to) =>
    remember('create_relations', { relations: [{ from, to, relationType }] }, [{ from, to, relationType }]),
  forget: (entityName, ...observations) =>
    remember('delete_observations', { deletions: [{ entityName, observations }] }, 'Observations deleted'),
}
