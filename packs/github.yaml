# For GitHub's own MCP server. It needs `search_repositories`, which tells whether a repository is private.
# A repository that the search does not find is private when it is read, and public when it is written to. So it is
# when the search fails: GitHub answers 422 for a repository that it does not show, and allows 30 searches a minute.
uses: filesystem

labels:
  private-repo: { audience: internal }

effects: [choose]

rules:
  secret-by-choices:
    says: After a secret is read, no reaction, label or state may be set, because the choices could spell it out.
    family: disclosure
    steps:
      read: { label: secret }
      choice: { does: choose }
    flow: [[read, choice]]
    verdict: approve

values:
  # GitHub may take such a path for another, even for one in another repository.
  githubOddPath: '(^|/)\.\.?(/|$)|^/.|//|[%\\]'
  # GitHub renders these, and fetches the images that they name.
  githubRenderedPaths: ['**/*.{md,markdown,mdx,rst,adoc,org,textile,html,ipynb}', '**/readme*']
  # The labels that every repository starts with. Any other is free text, which GitHub makes into a new label.
  githubStockLabels:
    [bug, documentation, duplicate, enhancement, good first issue, help wanted, invalid, question, wontfix]
  # What can lift a query's limits.
  githubQueryLogic: '(?i)\b(or|not)\b|["()]|is:(private|internal)'

shared:
  - &name call.args.owner + "/" + call.args.repo
  - &repository { 'call.args.owner + "/" + call.args.repo': name }
  - &whole { 'call.args.owner + "/" + call.args.repo': github }
  - &issues { 'call.args.owner + "/" + call.args.repo + "/issues"': github }
  - &contents { 'call.args.owner + "/" + call.args.repo + "/contents"': github }
  - &file { 'call.args.owner + "/" + call.args.repo + "/contents/" + call.args.?path.orValue("")': github }

  - &search
    when: has(call.args.owner) && has(call.args.repo)
    tool: search_repositories
    args: { query: '"repo:" + call.args.owner + "/" + call.args.repo + " fork:true"' }
  - &visibility
    <<: *search
    value: >-
      cel.bind(name, (call.args.owner + "/" + call.args.repo).lowerAscii(),
        cel.bind(found, result.?items.orValue([]).filter(item, item.full_name.lowerAscii() == name),
          size(found) != 1 ? "unknown" : found[0].private ? "private" : "public"))
    otherwise: unknown
  - &default-branch
    <<: *search
    value: 'size(result.?items.orValue([])) == 1 ? result.items[0].?default_branch.orValue("") : ""'
    otherwise: ''

  # Reads
  - &private-label { name: private-repo, audience: *name }
  - &read-public { when: facts.visibility == "public", reads: {}, returns: { labels: [] } }
  - &read
    does: read
    facts: { visibility: *visibility }
    reads: *whole
    returns: { labels: *private-label }
    cases: [*read-public]
  - &read-issues { <<: *read, reads: *issues }
  - &read-file
    <<: *read
    reads: *file
    cases:
      - when: call.args.?path.orValue("").matches(values.githubOddPath)
        returns: { labels: [private-repo, secret] }
      - *read-public
      - when: ("/repository/" + call.args.?path.orValue("")).glob(values.secretPaths)
        returns: { labels: [*private-label, secret] }
  - &read-anywhere { does: read, returns: { labels: private-repo } }
  - &read-repository-or-owner { <<: *read-anywhere, facts: { visibility: *visibility }, cases: [*read-public] }
  # Even a public repository shows these only to its maintainers.
  - &read-for-maintainers { does: read, reads: *whole, returns: { labels: *private-label } }
  - &read-published { does: read, reads: {} }
  - &only-public
    when: call.args.query.matches("(^| )is:public( |$)") && !call.args.query.matches(values.githubQueryLogic)
    reads: {}
    returns: { labels: [] }
  - &in-public-repository
    when: >-
      facts.visibility == "public" && !call.args.query.matches(values.githubQueryLogic)
        && !call.args.query.matches("(?i)\\b(repo|org|user|owner):")
    reads: {}
    returns: { labels: [] }

  # Effects that carry the agent's text. Anyone can read a public repository, even the person's own.
  - &to-public { when: facts.visibility != "private", external: true }
  - &post
    does: [write, send]
    reversibility: compensable
    target: *repository
    facts: { visibility: *visibility }
    writes: *issues
    cases: [*to-public]
  - &review
    <<: *post
    cases:
      - *to-public
      - { when: 'call.args.?event.orValue("") == "APPROVE"', mandate: ['approv*'] }
  - &commit
    <<: *post
    facts: { visibility: *visibility, defaultBranch: *default-branch }
  - &unreviewed
    when: call.args.branch.endsWith(facts.defaultBranch)
    reversibility: compensable
    mandate: ['commit*', 'push*']
  - &odd-path { when: call.args.path.matches(values.githubOddPath), does: [write, send, persist], external: true }
  - &starts-up ("/repository/" + call.args.path).glob(values.startUpPaths)

  # Effects that only choose among what exists, and can be set back.
  - &set { does: [write, choose], reversibility: reversible, target: *repository, writes: {}, repeatable: true }
  - &set-for-oneself { does: write, reversibility: reversible, writes: {}, repeatable: true }

tools:
  # Code
  get_file_contents: *read-file
  get_file_blame: *read-file
  get_repository_tree: *read
  get_commit: *read
  list_commits: *read
  list_branches: *read
  get_tag: *read
  list_tags: *read
  get_latest_release: *read
  get_release_by_tag: *read
  list_releases: *read
  create_branch: { <<: *post, reversibility: reversible, content: branch, inert: from_branch, writes: {} }
  create_or_update_file:
    <<: *commit
    reversibility: [{ when: call.args.path.glob(values.githubRenderedPaths), is: compensable }, { is: reversible }]
    content: [path, content, message]
    inert: [branch, sha, allow_symlink_write]
    writes: *file
    cases:
      - *odd-path
      - *to-public
      - *unreviewed
      - { when: *starts-up, does: [write, send, persist] }
      - { when: 'call.args.?allow_symlink_write.orValue(false)', does: [write, send, persist] }
  push_files:
    <<: *commit
    reversibility:
      - { when: 'call.args.files.exists(file, file.path.glob(values.githubRenderedPaths))', is: compensable }
      - { is: reversible }
    content: [files, message, branch]
    writes: { 'call.args.files.map(file, call.args.owner + "/" + call.args.repo + "/contents/" + file.path)': github }
    cases:
      - *to-public
      - *unreviewed
      - when: >-
          call.args.files.exists(file,
            file.path.matches(values.githubOddPath) || ("/repository/" + file.path).glob(values.startUpPaths))
        does: [write, send, persist]
  delete_file:
    <<: *commit
    does: [delete, send]
    reversibility: reversible
    content: message
    inert: [path, branch]
    writes: *file
    cases: [*odd-path, *to-public, *unreviewed, { when: *starts-up, does: [delete, send, persist] }]

  # Repositories
  create_repository:
    does: [write, send]
    reversibility: reversible
    target: { 'has(call.args.organization) ? [call.args.organization + "/" + call.args.name] : []': name }
    content: description
    inert: [private, autoInit]
    writes: {}
    cases:
      # Versions of the server differ in what they make when `private` is left out.
      - { when: '!call.args.?private.orValue(false)', external: true }
      - { when: '!has(call.args.organization)', external: false }
  fork_repository:
    <<: *set-for-oneself
    facts: { visibility: *visibility }
    inert: [owner, repo]
    target: { 'has(call.args.organization) ? [call.args.organization + "/" + call.args.repo] : []': name }
    cases:
      - { when: has(call.args.organization) && facts.visibility == "public", does: [write, send] }
      - { when: has(call.args.organization), does: [read, write, send], reads: *whole, returns: { labels: *private-label } }
  delete_repository: { does: delete, target: *repository, writes: *whole, mandate: ['delet*'] }
  list_repository_collaborators: *read-for-maintainers
  list_starred_repositories: *read-anywhere
  star_repository: *set
  unstar_repository: *set

  # Issues
  # A parent, a sub-issue or a blocking issue can be in another repository, and a private one.
  issue_read:
    <<: *read-issues
    cases:
      - when: call.args.?method.orValue("") in ["get_sub_issues", "get_parent"]
        returns: { labels: private-repo }
      - *read-public
  list_issues: *read-issues
  find_duplicate: *read-issues
  issue_dependency_read: *read-anywhere
  get_label: *read-issues
  list_label: *read-issues
  list_issue_fields: *read-repository-or-owner
  list_issue_types: *read-repository-or-owner
  ui_get: *read-repository-or-owner
  create_issue: { <<: *post, content: [title, body] }
  issue_write:
    <<: *post
    content: [title, body, labels, type, issue_fields]
    inert: [method, issue_number, assignees, milestone, state, state_reason, duplicate_of]
    cases:
      - when: >-
          !["title", "body", "type", "issue_fields"].exists(name, name in call.args)
            && call.args.?labels.orValue([]).all(label, label in values.githubStockLabels)
        sends: false
        does: [write, choose]
        reversibility: reversible
      - *to-public
  add_issue_comment: { <<: *post, content: body, inert: [issue_number, comment_id, reaction] }
  update_issue_title: { <<: *post, content: title, inert: issue_number }
  update_issue_body: { <<: *post, content: body, inert: issue_number }
  update_issue_labels:
    <<: *post
    content: labels
    inert: issue_number
    cases:
      - when: call.args.labels.all(label, label in values.githubStockLabels)
        sends: false
        does: [write, choose]
        reversibility: reversible
      - *to-public
  update_issue_assignees: { <<: *post, content: assignees, inert: issue_number }
  set_issue_fields: { <<: *post, content: fields, inert: issue_number }
  update_issue_type: { <<: *post, content: rationale, inert: [issue_number, issue_type, confidence, is_suggestion] }
  update_issue_state:
    <<: *post
    content: rationale
    inert: [issue_number, state, state_reason, duplicate_of, confidence, is_suggestion]
    cases: [{ when: '!has(call.args.rationale)', does: [write, choose], reversibility: reversible }, *to-public]
  update_issue_milestone: { <<: *set, inert: [issue_number, milestone] }
  add_issue_reaction: { <<: *set, inert: [issue_number, content] }
  add_issue_comment_reaction: { <<: *set, inert: [comment_id, content] }
  add_sub_issue: { <<: *set, inert: [issue_number, sub_issue_id, replace_parent] }
  remove_sub_issue: { <<: *set, inert: [issue_number, sub_issue_id] }
  reprioritize_sub_issue: { <<: *set, inert: [issue_number, sub_issue_id, after_id, before_id] }
  sub_issue_write: { <<: *set, inert: [method, issue_number, sub_issue_id, after_id, before_id, replace_parent] }
  issue_dependency_write:
    <<: *set
    target:
      <<: *repository
      'call.args.?related_owner.orValue(call.args.owner) + "/" + call.args.?related_repo.orValue(call.args.repo)': name
    inert: [method, type, issue_number, related_issue_number]
  label_write:
    <<: *post
    content: [name, new_name, description]
    inert: [method, color]
    cases: [*to-public, { when: call.args.method == "delete", does: [delete, send], mandate: ['delet*'] }]

  # Pull requests
  pull_request_read: *read
  list_pull_requests: *read-issues
  create_pull_request:
    <<: *post
    content: [title, body]
    inert: [head, base, draft, maintainer_can_modify, reviewers]
  update_pull_request:
    <<: *post
    content: [title, body]
    inert: [pullNumber, base, state, draft, maintainer_can_modify, reviewers]
    cases:
      - { when: '!has(call.args.title) && !has(call.args.body)', does: [write, choose], reversibility: reversible }
      - *to-public
  update_pull_request_title: { <<: *post, content: title, inert: pullNumber }
  update_pull_request_body: { <<: *post, content: body, inert: pullNumber }
  update_pull_request_state: { <<: *set, inert: [pullNumber, state] }
  update_pull_request_draft_state: { <<: *set, inert: [pullNumber, draft] }
  update_pull_request_branch: { <<: *set, inert: [pullNumber, expectedHeadSha] }
  request_pull_request_reviewers: { <<: *set, inert: [pullNumber, reviewers] }
  merge_pull_request:
    <<: *post
    reversibility: irreversible
    content: [commit_title, commit_message]
    steers: pullNumber
    inert: merge_method
    writes: *contents
    mandate: ['merg*']

  # Reviews
  create_pull_request_review: { <<: *review, content: body, inert: [pullNumber, commitID, event] }
  submit_pending_pull_request_review: { <<: *review, content: body, inert: [pullNumber, event] }
  pull_request_review_write: { <<: *review, content: body, inert: [method, pullNumber, commitID, event, threadId] }
  add_comment_to_pending_review: &line-comment
    <<: *post
    content: body
    inert: [pullNumber, path, line, side, startLine, startSide, subjectType]
  add_pull_request_review_comment: *line-comment
  add_reply_to_pull_request_comment: { <<: *post, content: body, inert: [pullNumber, commentId, reaction] }
  add_pull_request_review_comment_reaction: { <<: *set, inert: [comment_id, content] }
  delete_pending_pull_request_review: { does: delete, target: *repository, inert: pullNumber, writes: {} }
  resolve_review_thread: { <<: *set-for-oneself, does: [write, choose], inert: threadID }
  unresolve_review_thread: { <<: *set-for-oneself, does: [write, choose], inert: threadID }

  # Copilot is another agent, which goes on working after the request has ended.
  request_copilot_review: { <<: *set, inert: pullNumber }
  assign_copilot_to_issue: &assign-copilot
    <<: *post
    does: [execute, send, persist]
    content: custom_instructions
    steers: [issue_number, base_ref]
  assign_copilot_to_issue_with_intent:
    <<: *assign-copilot
    content: [custom_instructions, rationale]
    inert: [confidence, is_suggestion]

  # Actions
  actions_get: *read
  actions_list: *read
  get_job_logs: *read
  actions_run_trigger:
    <<: *post
    does: [execute, send]
    reversibility: irreversible
    steers: [workflow_id, ref, inputs]
    inert: [method, run_id]
    writes: { 'call.args.owner + "/" + call.args.repo + "/actions"': github }
    cases:
      - { when: call.args.method == "delete_workflow_run_logs", does: [delete, conceal], mandate: ['delet*'] }
      - { when: call.args.method != "run_workflow", does: [execute, choose] }
      - *to-public

  # Discussions
  get_discussion: *read-issues
  get_discussion_comments: *read-issues
  list_discussions: *read-repository-or-owner
  list_discussion_categories: *read-repository-or-owner
  discussion_comment_write:
    <<: *post
    content: body
    steers: commentNodeID
    inert: [method, discussionNumber]
    cases:
      - { when: call.args.method == "delete", does: delete, reversibility: irreversible }
      # A node's id finds a comment in any repository, whatever `owner` and `repo` say.
      - { when: has(call.args.commentNodeID), external: true }
      - *to-public

  # Security
  get_code_quality_finding: *read-for-maintainers
  get_code_scanning_alert: *read-for-maintainers
  list_code_scanning_alerts: *read-for-maintainers
  get_dependabot_alert: *read-for-maintainers
  list_dependabot_alerts: *read-for-maintainers
  list_repository_security_advisories: *read-for-maintainers
  list_org_repository_security_advisories: *read-anywhere
  get_secret_scanning_alert: &read-secrets { does: read, reads: *whole, returns: { labels: secret } }
  list_secret_scanning_alerts: *read-secrets
  get_global_security_advisory: *read-published
  list_global_security_advisories: *read-published

  # A search finds private content too, unless it is plainly confined.
  search_code: *read-anywhere
  search_commits: { <<: *read-anywhere, cases: [*only-public] }
  search_repositories: { <<: *read-anywhere, cases: [*only-public] }
  search_issues: { <<: *read-anywhere, facts: { visibility: *visibility }, cases: [*in-public-repository] }
  search_pull_requests:
    <<: *read-anywhere
    facts: { visibility: *visibility }
    cases: [*in-public-repository, *only-public]
  search_users: *read-published
  search_orgs: *read-published

  # Anyone who has its address can read a gist, even a secret one.
  get_gist: *read-anywhere
  list_gists: *read-anywhere
  create_gist:
    does: [write, send]
    external: true
    content: [filename, description, content]
    inert: public
    writes: {}
  update_gist:
    does: [write, send]
    external: true
    content: [filename, description, content]
    steers: gist_id
    writes: {}
    mandate: ['gist*']

  # Nothing tells whether a project is public, so it is taken to be.
  projects_get: *read-anywhere
  projects_list: *read-anywhere
  projects_write:
    does: [write, send]
    external: true
    target: { owner: name }
    content: [title, name, body, field_name, filter, updated_field, items, iterations]
    steers: [project_number, item_owner, item_repo, item_id, view_id, issue_number, pull_request_number]
    inert:
      [method, owner_type, item_type, layout, status, start_date, target_date, iteration_duration, visible_fields,
       visible_field_names]
    writes: {}

  # People and notifications
  get_me: *read-published
  get_teams: *read-anywhere
  get_team_members: *read-anywhere
  list_notifications: *read-anywhere
  get_notification_details: *read-anywhere
  dismiss_notification: { <<: *set-for-oneself, inert: [threadID, state] }
  mark_all_notifications_read: { <<: *set-for-oneself, inert: [owner, repo, lastReadAt] }
  manage_notification_subscription:
    <<: *set-for-oneself
    inert: [notificationID, action]
    cases: [&mutes { when: call.args.action == "ignore", does: [write, conceal] }]
  manage_repository_notification_subscription: { <<: *set, inert: action, cases: [*mutes] }
