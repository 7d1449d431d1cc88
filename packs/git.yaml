# For mcp-server-git, which works on local repositories and reaches no remote.
uses: filesystem

shared:
  - &read { does: read, target: { repo_path: path }, reads: { repo_path: file } }
  - &change
    does: write
    reversibility: [{ when: call.endorsed, is: reversible }]
    target: { repo_path: path }
    writes: { 'call.args.repo_path + "/.git"': file }

tools:
  git_status: *read
  git_diff: *read
  git_diff_staged: *read
  git_diff_unstaged: *read
  git_log: *read
  git_show: *read
  git_branch: *read

  git_add:
    <<: *change
    target:
      repo_path: path
      'call.args.files.map(file, file.matches("^(/|[A-Za-z]:)") ? file : call.args.repo_path + "/" + file)': path
    repeatable: true
    cases:
      # Once it is staged, a diff shows it.
      - when: call.paths.exists(path, path.glob(values.secretPaths))
        returns: { labels: secret }
  git_reset: { <<: *change, repeatable: true }
  git_commit: { <<: *change, content: message }
  git_create_branch: { <<: *change, steers: [branch_name, base_branch] }
  git_checkout: { <<: *change, steers: branch_name, repeatable: true }
