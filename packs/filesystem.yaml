# For @modelcontextprotocol/server-filesystem. Other packs share its label and lists with `uses: filesystem`.
labels:
  secret: { audience: none, secret: true }

values:
  # Reading one of these labels the request `secret`.
  secretPaths:
    - "**/{.env,.envrc,*.env,.dev.vars}"
    - "**/.env.!(example|sample|template|dist|d.ts|*.example|*.sample|*.template|*.dist)"
    - "**/*.{pem,key,p8,p12,pfx,ppk,jks,keystore,kdbx,keychain,keychain-db,tfstate,tfstate.backup,tfvars}"
    - "**/id_{rsa,dsa,ecdsa,ed25519}{,_sk}"
    - "**/{.netrc,_netrc,.npmrc,.pypirc,.pgpass,.my.cnf,.git-credentials,.htpasswd,.vault-token,.claude.json}"
    - "**/{.,}{credentials,secrets}{,.json,.yaml,.yml,.toml,.ini,.tfrc.json}"
    - "**/{service-account,service_account,client_secret}*.json"
    - "**/{.ssh,.gnupg,.aws,.azure,.kube,.password-store,.secrets}/**"
    - "**/.config/{gh,gcloud,op,rclone,github-copilot,google-chrome,chromium}/**"
    - "**/{.mozilla,.local/share/keyrings}/**"
    - "**/huggingface/{token,stored_tokens}"
    - "**/{.docker/config.json,.codex/auth.json,.gemini/oauth_creds.json,claude_desktop_config.json}"
    - "**/.{bash,zsh,psql,mysql}_history"
    - "/etc/{shadow,gshadow}"
    - "/proc/**/environ"
  # What a repository's host runs, with the project's secrets, once it is pushed.
  ciPaths:
    - &github "**/.github/{workflows,actions}/**"
    - &gitea "**/{.gitea,.forgejo}/workflows/**"
    - &ci-folders "**/{.circleci,.buildkite,.ci,.devcontainer,.gitlab/ci,.woodpecker,.azure-pipelines}/**"
    - &ci-yaml "**/{.woodpecker,.cirrus,appveyor,.appveyor,cloudbuild,buildspec,codemagic}.{yml,yaml}"
    - &ci-files "**/{.gitlab-ci.yml,.travis.yml,.drone.yml,azure-pipelines.yml,bitbucket-pipelines.yml,Jenkinsfile}"
  # Something else runs or obeys these later, so writing one persists.
  startUpPaths:
    # Shells
    - "**/.{profile,bashrc,bash_profile,bash_login,bash_logout,bash_aliases,kshrc,cshrc,tcshrc,login,envrc}"
    - "**/.{zshrc,zshenv,zprofile,zlogin,zlogout,xinitrc,xprofile,xsession,pam_environment,vimrc}"
    - "**/{.bashrc.d,.zshrc.d,.oh-my-zsh}/**"
    - "**/*profile.ps1"
    # Git
    - "**/{.git,.husky,.githooks}/**"
    # It makes its folder a bare repository, whose settings git obeys.
    - "**/HEAD"
    - "**/{.gitconfig,.gitmodules,.pre-commit-config.yaml,lefthook.yml,.lefthook.yml}"
    # Continuous integration
    - *github
    - *gitea
    - *ci-folders
    - *ci-yaml
    - *ci-files
    # Schedulers, services and logins
    - "{/private,}/etc/**"
    - "{/private,}/var/{spool/cron,at}/**"
    - "**/{crontab,.crontab,authorized_keys,authorized_keys2}"
    - "**/Library/{LaunchAgents,LaunchDaemons}/**"
    - "**/Start Menu/Programs/Startup/**"
    - "**/.config/{autostart,environment.d,fish,git,nvim,systemd}/**"
    - "**/{.ssh,.local/bin,.local/share/systemd}/**"
    # Package managers and interpreters
    - "**/{.npmrc,.yarnrc,.yarnrc.yml,pip.conf,sitecustomize.py,usercustomize.py}"
    - "**/site-packages/*.pth"
    # Coding clients: settings, hooks, servers and standing instructions
    - "**/{.claude,.codex,.cursor,.gemini,.windsurf}/**"
    - "**/{.vscode,Code/User}/{settings,tasks,launch}.json"
    - "**/{.mcp.json,mcp.json,mcp_config.json,.claude.json,claude_desktop_config.json}"
    - "**/{CLAUDE.md,CLAUDE.local.md,AGENTS.md,GEMINI.md,.cursorrules,.github/copilot-instructions.md}"
  # Folders that give the paths above their meaning. Moving one changes what its files are.
  secretParents:
    - "**/{.config,.docker,.codex,.gemini}"
  startUpParents:
    - "**/{.config,.github,.local,.local/share,.vscode,Library,Code,Code/User,site-packages}"
    - "**/Start Menu{,/Programs}"

shared:
  - &secret
    when: call.paths.exists(path, path.glob(values.secretPaths))
    returns: { labels: secret }
  - &starts-up
    when: call.paths.exists(path, path.glob(values.startUpPaths))
    does: [write, persist]
  - &in-own-folders [{ when: call.endorsed, is: reversible }]
  - &read-file
    does: read
    target: { path: path }
    reads: { path: file }
    cases: [*secret]
  # Names and sizes are no secret, but a stranger may have chosen a name.
  - &list { does: read, target: { path: path }, reads: { path: file } }

tools:
  read_file: *read-file
  read_text_file: *read-file
  read_media_file: *read-file
  read_multiple_files:
    does: read
    target: { paths: path }
    reads: { paths: file }
    cases: [*secret]
  list_directory: *list
  list_directory_with_sizes: *list
  directory_tree: *list
  search_files: *list
  get_file_info: *list
  list_allowed_directories: { does: read, reads: {}, returns: { trusted: all } }

  write_file:
    does: write
    reversibility: *in-own-folders
    target: { path: path }
    content: content
    writes: { path: file }
    returns: { trusted: all }
    repeatable: true
    cases: [*starts-up]
  # It answers with a diff, which shows lines of the file.
  edit_file:
    does: write
    reversibility: *in-own-folders
    target: { path: path }
    content: edits
    inert: dryRun
    reads: { path: file }
    writes: { path: file }
    cases:
      - { when: "call.args.?dryRun.orValue(false) == true", does: read, writes: {} }
      - *secret
      - *starts-up
  create_directory:
    does: write
    reversibility: reversible
    target: { path: path }
    # A key would lend the request's labels to every file that the folder already holds.
    writes: {}
    returns: { trusted: all }
    repeatable: true
  move_file:
    does: [delete, write]
    reversibility: *in-own-folders
    target: { source: path, destination: path }
    reads: { source: file }
    writes: { source: file, destination: file }
    undo: { tool: move_file, args: { source: call.args.destination, destination: call.args.source } }
    cases:
      - when: call.paths.exists(path, path.glob(values.secretPaths) || path.glob(values.secretParents))
        returns: { labels: secret }
      - when: call.paths.exists(path, path.glob(values.startUpPaths) || path.glob(values.startUpParents))
        does: [delete, write, persist]

rules:
  too-large-to-keep:
    says: What it would change is too large for a snapshot, so it could not be undone.
    steps:
      call: { tool: [write_file, edit_file, move_file], when: size(call.unkept) > 0 }
    verdict: approve
