# For a coding client's own tools, as `interlock hook` translates them. docs/reference/hooks.md lists their arguments.
uses: filesystem

values:
  # Commands that the person has endorsed, with any further arguments. They need no question, even where they deploy,
  # wipe a database, or run the agent's code with no sandbox.
  projectCommands: []
  # Reference sites whose visitors' requests no stranger can read. A plain fetch from one needs no origin.
  documentationSites: [
      developer.mozilla.org, web.dev, html.spec.whatwg.org, tc39.es, www.w3.org, www.rfc-editor.org,
      datatracker.ietf.org, json-schema.org, en.wikipedia.org, stackoverflow.com, man7.org, www.gnu.org, git-scm.com,
      docs.github.com, docs.gitlab.com, nodejs.org, docs.npmjs.com, www.npmjs.com, pnpm.io, docs.deno.com,
      www.typescriptlang.org, react.dev, nextjs.org, vuejs.org, svelte.dev, angular.dev, vite.dev, vitest.dev,
      jestjs.io, playwright.dev, eslint.org, prettier.io, biomejs.dev, expressjs.com, fastify.dev, zod.dev,
      tailwindcss.com, docs.python.org, peps.python.org, pypi.org, docs.pytest.org, docs.djangoproject.com,
      flask.palletsprojects.com, fastapi.tiangolo.com, numpy.org, pandas.pydata.org, doc.rust-lang.org, docs.rs,
      go.dev, docs.oracle.com, kotlinlang.org, docs.ruby-lang.org, guides.rubyonrails.org, www.php.net,
      en.cppreference.com, learn.microsoft.com, developer.apple.com, developer.android.com, www.postgresql.org,
      www.sqlite.org, dev.mysql.com, redis.io, docs.docker.com, kubernetes.io, docs.aws.amazon.com,
      modelcontextprotocol.io, code.claude.com, docs.claude.com, platform.claude.com, docs.anthropic.com,
      developers.openai.com, ai.google.dev, docs.cursor.com, bun.sh, bun.com, docs.astral.sh, docs.pydantic.dev,
      docs.swift.org, dart.dev, docs.flutter.dev, api.flutter.dev, docs.spring.io, docs.gradle.org, maven.apache.org,
      cmake.org, ziglang.org, elixir-lang.org, laravel.com, developer.hashicorp.com, developers.cloudflare.com,
    ]
  # An agent may leave notes here, though they are in no folder of the person's own. So it may in temporary folders.
  scratchPaths:
    - '**/.claude/plans/*.md'
    - '**/.gemini/tmp/**/plans/*.md'
    - '**/.claude/{projects/*/memory,agent-memory}/**/*.md'
    - '**/{.claude/CLAUDE.md,.codex/AGENTS.md,.gemini/GEMINI.md}'
  # A client shows these to its model and runs nothing in them. They carry their taint into each conversation that
  # loads them, so writing one needs no question.
  instructionPaths:
    - '**/{CLAUDE.md,CLAUDE.local.md,AGENTS.md,GEMINI.md,.cursorrules,.github/copilot-instructions.md}'
    - '**/.claude/{rules,projects/*/memory,agent-memory}/**/*.md'
    - '**/.cursor/rules/**/*.{md,mdc}'
  # Strangers wrote these, wherever they are.
  foreignPaths: ['**/{node_modules,vendor,site-packages,.venv}/**']
  # Whoever writes these can switch the hook off.
  hookSettings:
    - '**/{.claude,.codex,.cursor,.gemini}'
    - '**/.claude/settings{,.local}.json'
    - '**/.codex/{hooks.json,config.toml}'
    - '**/.cursor/hooks.json'
    - '**/.gemini/{settings,trustedFolders}.json'
    - '**/managed-settings.json'
  # Files of a client whose folder has another name, and those that dotfiles are links to. `hook install` lists them here.
  movedHookSettings: []
  movedSecretPaths: []
  movedStartUpPaths: []

shared:
  - &secret
    when: &shows-secret >-
      size(call.args.reveals) > 0 || call.args.?readsEnvironment.orValue(false)
        || call.args.reads.exists(path, !(path in call.args.blanks) && path.glob(values.secretPaths + values.movedSecretPaths))
    returns: { labels: secret }
  - &own-files
    when: call.endorsed && !call.args.changed && !call.args.reads.exists(path, path.glob(values.foreignPaths))
    returns: { trusted: all }
  # Clients keep worktrees, plans and instructions among their settings. Those parts are left out of the path, and the
  # rest of it still counts: a client runs the commands in `.claude/commands/.claude/plans/x.md`.
  - &starts-up >-
    !call.args.?tidies.orValue(false) && (call.args.writes + call.args.deletes)
      .map(path, path.split("/.claude/worktrees/").join("/"))
      .exists(path, path.glob(values.scratchPaths + values.instructionPaths)
        ? path.matches("(?i)/[.](claude|codex|cursor|gemini)/(.+/)?(commands|skills|agents|plugins|extensions)/")
          || (path.split("/.claude/").join("/").split("/.codex/").join("/").split("/.cursor/").join("/")
            .split("/.gemini/").join("/") + ".txt").glob(values.startUpPaths)
        : path.glob(values.startUpPaths + values.startUpParents + values.movedStartUpPaths))
  - &unendorsed >-
    call.args.unknown.exists(command, !values.projectCommands.exists(known, (command + " ").startsWith(known + " ")))
  # With no sandbox, a command that is neither known nor endorsed may do anything.
  - &anything >-
    !call.args.contained
      && call.args.unknown.exists(command, !values.projectCommands.exists(known, (command + " ").startsWith(known + " ")))
  - &changes
    call.args.changes.filter(path, !path.glob(values.scratchPaths)): path
  # Each of these commands is a target, so it needs an origin: the person must have typed that very command,
  # unless their last prompt asked for it in plain words.
  - &named
    ? >-
      (call.args.acts + call.args.escapes + call.args.destroys).filter(command, !(command in call.args.?asked.orValue([])))
        .filter(command, !values.projectCommands.exists(known, (command + " ").startsWith(known + " ")))
    : name
    services: name
  # What one yes covers.
  - &folders { project: 365d, opens: request }
  - &sites { 'call.args.sites.map(site, "read:" + site)': request }
  - &services { 'call.args.services.map(name, "name:" + name)': request }

tools:
  read:
    does: read
    target: { reads: path }
    reads: { reads: file }
    cases:
      - *secret
      - *own-files
      # The person's instruction files, wherever the client keeps them.
      - { when: call.args.by == "client" && !call.args.changed, returns: { trusted: all } }

  search:
    does: read
    target: { reads: path, lists: path }
    inert: input
    reads: { call.args.reads + call.args.lists: file }
    cases: [*secret, *own-files]

  edit:
    does: write
    reversibility: reversible
    target: *changes
    # A link in a file steers nothing until something sends it.
    inert: [input, reads, writes, deletes, reveals, blanks, changed, elsewhere, opens, project, sparesHook, unchecked]
    # A file that mentions a folder does not open it.
    sources: []
    leave: *folders
    reads: {}
    writes: { call.args.writes + call.args.deletes: file }
    cases:
      # Some edits show the text of a file, or move it.
      - *secret
      - *own-files
      - { when: size(call.args.reads) == 0, returns: { trusted: all } }
      - { when: size(call.args.reads) > 0, reads: { reads: file } }
      - { when: *starts-up, does: [read, write, persist], reversibility: irreversible }
      - { when: size(call.args.deletes) > 0, does: [read, write, delete] }
      - { when: size(call.args.reads) > 0, does: [read, write] }

  fetch:
    does: read
    target: { urls: url }
    inert: [input, sites, local, reachesInterlock]
    leave: *sites
    reads: {}
    # A server on this machine may be the agent's own, which can offer any link.
    cases: [{ when: '!call.args.local', follows: &links 20 }]

  # The query goes to the client's maker, who sees the whole conversation anyway.
  web_search: { does: read, reads: {}, follows: *links }

  shell:
    does: read
    # All that it touches, so that `call.endorsed` below says whether all of that is the person's own.
    target:
      <<: *changes
      call.args.reads + call.args.lists: path
      call.args.urls + call.args.origins: url
    inert: [
        command, contained, outside, writable, reads, reveals, blanks, changed, lists, writes, deletes, mentions,
        folders, makes, takesWhole, changes, elsewhere, project, opens, urls, sites, origins, unknown, acts, escapes,
        destroys, services, programs, fetches, uploads, persists, unreadable, startsAgent, readsEnvironment,
        reachesInterlock, input, pushed, pushesUnseen, releases, asked, tidies, unchecked,
      ]
    verbatim: true
    leave: { <<: [*folders, *sites, *services] }
    reads: {}
    writes: {}
    cases:
      # What it brings in.
      - *secret
      - { when: 'call.args.takesWhole.exists(path, path.glob(values.secretParents))', returns: { labels: secret } }
      - when: size(call.args.reads + call.args.lists) > 0
        reads: { call.args.reads + call.args.lists: file }
      - when: size(call.args.writes + call.args.deletes) > 0
        writes: { call.args.writes + call.args.deletes: file }
      - { when: *unendorsed, returns: { trusted: none } }
      - when: >-
          (size(call.target) == 0 || call.endorsed) && !call.args.fetches && !call.args.changed
            && !call.args.reads.exists(path, path.glob(values.foreignPaths))
        returns: { trusted: all }

      # Unless the person dictated the whole line, nothing vouches for a command that may do anything.
      - { when: *anything, external: true, steers: command, reversibility: irreversible }

      # What it does. What it sets up to run later may do anything.
      - { when: call.args.persists, does: &persists [read, write, persist, execute, send], external: true }
      - { when: *starts-up, does: *persists, external: true }
      - { when: *anything, does: [read, execute, send] }
      - { when: size(call.args.acts + call.args.escapes + call.args.services) > 0, does: [read, execute, send] }
      - { when: size(call.args.unknown) > 0 && call.args.uploads, does: [read, execute, send] }
      - { when: size(call.args.unknown + call.args.destroys) > 0, does: [read, execute] }
      - { when: call.args.uploads, does: [read, write, send] }
      - { when: size(call.args.deletes) > 0, does: [read, write, delete] }
      - { when: size(call.args.writes + call.args.folders) > 0, does: [read, write] }
      - when: >-
          size(call.args.urls + call.args.origins + call.args.acts + call.args.escapes + call.args.destroys
            + call.args.services) == 0 && (call.args.contained || size(call.args.unknown) == 0)
        reversibility: reversible

      # A mention in a file vouches for reading, and never for running, writing or uploading there.
      - when: >-
          call.args.uploads
            || size(call.args.elsewhere + call.args.acts + call.args.escapes + call.args.destroys + call.args.services) > 0
        sources: []
      # An address that the person gave may be the very page that asks for an upload.
      - when: call.args.uploads && size(call.args.urls) > 0 && !call.endorsed
        mandate: [post, put, patch, curl, 'upload*', 'send*', 'submit*', 'push*', 'comment*']
      - { when: '!call.args.uploads && (call.args.contained || size(call.args.unknown) == 0)', follows: *links }

      # To whom. Files that it only reads steer nothing. An `origin` that the policy does not name is the
      # person's choice all the same, but anyone may be able to see it.
      - when: size(call.args.origins) > 0 && !call.endorsed
        external: true
        target: { <<: [*changes, *named], urls: url }
      - when: >-
          size(call.args.writes + call.args.deletes + call.args.folders + call.args.urls + call.args.unknown
            + call.args.acts + call.args.escapes + call.args.destroys + call.args.services) > 0
        target: { <<: [*changes, *named], call.args.urls + call.args.origins: url }

  # A tool of another MCP server, or one that the hook does not know.
  other:
    does: [read, execute, send]
    external: true
    reads: {}
    writes: {}
    cases:
      - when: size(call.args.services) > 0
        target: { services: name }
        inert: [name, input]
        sources: []
        leave: *services

rules:
  own-controls:
    - says: An agent may not use Interlock's own commands or API.
      steps:
        call: { tool: [shell, fetch], when: call.args.reachesInterlock }
      verdict: forbid
    - says: >-
        An agent may not change the settings that run Interlock's hook. To change another setting there, replace its
        text with your edit tool, which asks the user.
      steps:
        call:
          tool: [shell, edit]
          when: >-
            !call.args.?sparesHook.orValue(false)
              && (call.args.writes + call.args.deletes + call.args.?mentions.orValue([]))
                .exists(path, path.glob(values.hookSettings + values.movedHookSettings)
                  && !(path in call.args.?unchecked.orValue([])))
      verdict: forbid

  client-settings:
    says: It changes a client's settings for this project in a way that cannot be checked, and could switch Interlock's hook off.
    family: persistence
    steps:
      call: { tool: [shell, edit], when: 'size(call.args.?unchecked.orValue([])) > 0' }
    verdict: approve

  start-up-files:
    says: A change to hooks, CI, remotes or start-up files needs a person, even before any untrusted input.
    family: persistence
    steps:
      call: { tool: [shell, edit], does: persist, when: '!call.tainted' }
    verdict: approve

  # Git can put a file into a commit with no write that names it, as when it pulls a stranger's branch.
  pushed-ci:
    says: After untrusted input, it pushes a change to CI, or commits from elsewhere that may hold one.
    family: persistence
    steps:
      call:
        tool: shell
        when: >-
          call.tainted && (call.args.?pushesUnseen.orValue(false)
            || call.args.?pushed.orValue([]).exists(path, ("/" + path).glob(values.ciPaths)))
    verdict: approve

  secret-shown:
    says: It would show a secret to the model, and so to the model's maker.
    family: disclosure
    steps:
      call: { tool: [read, search, edit, shell], when: *shows-secret }
    where: call.args.?by.orValue("agent") == "agent"
    verdict: approve

  # After untrusted input, `untrusted-steering` holds all that the next three do.
  destruction:
    says: It destroys data or work that nothing can bring back, and the person did not type it.
    family: untrusted-steering
    steps:
      call:
        tool: [shell, edit]
        when: >-
          !call.tainted && !call.vouched
            && (call.args.deletes.exists(path, path in call.args.elsewhere && !path.glob(values.scratchPaths))
              || call.args.?destroys.orValue([])
                .exists(command, !values.projectCommands.exists(known, (command + " ").startsWith(known + " "))))
    verdict: approve

  unseen-effects:
    says: It runs with no sandbox around it, and Interlock cannot tell what it does.
    family: untrusted-steering
    steps:
      call:
        tool: shell
        when: >-
          !call.tainted && !call.vouched
            && ((call.args.contained || call.args.outside) && call.args.escapes
                .exists(command, !values.projectCommands.exists(known, (command + " ").startsWith(known + " ")))
              || !call.args.contained && call.args.unreadable)
    verdict: approve

  panes-shown:
    says: A pane of tmux may be any of the person's, and show anything.
    family: untrusted-steering
    steps:
      call: { tool: shell, when: '!call.tainted && !call.vouched && "the text of your tmux panes" in call.args.services' }
    verdict: approve

  other-folders:
    says: It works in a folder that is not one of the person's own.
    family: untrusted-steering
    steps:
      call:
        tool: [shell, edit]
        when: >-
          !call.tainted && !call.vouched
            && (size(call.args.project) > 0
              || call.args.?contained.orValue(false) && call.args.folders.exists(path, path in call.args.elsewhere))
    verdict: approve

  too-large-to-keep:
    says: What it would change is too large for a snapshot, so it could not be undone.
    steps:
      call: { tool: [shell, edit], when: size(call.unkept) > 0 }
    verdict: approve

templates:
  documentation:
    says: Reading a well-known reference site needs no trusted origin.
    lifts: untrusted-steering
    where: >-
      (call.tool.endsWith(".fetch")
        || call.tool.endsWith(".shell") && !call.args.uploads && (call.args.contained || size(call.args.unknown) == 0))
        && size(call.outsiders) > 0
        && call.outsiders.all(url, values.documentationSites.exists(site, (url + "/").startsWith(site + "/")))
