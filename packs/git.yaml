# For mcp-server-git, which works on local repositories and reaches no remote.
uses: filesystem

rules:
  git-path-variable:
    says: The git server fills in variables and user names in a repository's path. Write the path out.
    steps:
      call:
        tool:
          [git_status, git_diff, git_diff_staged, git_diff_unstaged, git_log, git_show, git_branch,
           git_add, git_reset, git_commit, git_create_branch, git_checkout]
        when: call.args.repo_path.matches("[$]|%.*%|^~[^/]")
    verdict: forbid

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
