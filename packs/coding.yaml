# For a coding client's own tools, as `interlock hook` translates them. docs/reference/hooks.md lists their arguments.
uses: filesystem

values:
  # Commands that the person has endorsed, with any further arguments. They run code that the agent wrote.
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
      modelcontextprotocol.io,
    ]
  # An agent may leave notes and logs here, though they are in no folder of the person's own.
  scratchPaths: ['{/private,}/tmp/*.{log,txt,out,json,md,diff}', '**/.claude/plans/*.md', '**/.gemini/tmp/**/plans/*.md']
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
  # Files of a client whose folder has another name, which `hook install` lists here.
  movedHookSettings: []
  movedSecretPaths: []
  movedStartUpPaths: []

shared:
  - &secret
    when: call.args.reads.exists(path, path.glob(values.secretPaths + values.movedSecretPaths))
    returns: { labels: secret }
  - &own-files
    when: call.endorsed && !call.args.reads.exists(path, path.glob(values.foreignPaths))
    returns: { trusted: all }
  # Clients keep worktrees and plans among their settings. Those folders are left out of the path, and the rest of it
  # still counts: a client obeys `.claude/rules/.claude/plans/x.md`.
  - &starts-up >-
    (call.args.writes + call.args.deletes)
      .map(path, path.glob(values.scratchPaths)
        ? path.split("/.claude/plans/").join("/").split("/.gemini/tmp/").join("/") : path)
      .exists(path, path.split("/.claude/worktrees/").join("/")
        .glob(values.startUpPaths + values.startUpParents + values.movedStartUpPaths))
  - &anything >-
    call.args.unknown.exists(command, !values.projectCommands.exists(known, (command + " ").startsWith(known + " ")))

tools:
  read:
    does: read
    target: { reads: path }
    reads: { reads: file }
    cases: [*secret, *own-files]

  search:
    does: read
    target: { reads: path, lists: path }
    inert: input
    reads: { call.args.reads + call.args.lists: file }
    cases: [*secret, *own-files]

  edit:
    does: write
    reversibility: reversible
    target:
      call.args.writes.filter(path, !path.glob(values.scratchPaths)): path
      deletes: path
    # A link in a file steers nothing until something sends it.
    inert: [input, reads]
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

  fetch: { does: read, target: { urls: url }, inert: reachesInterlock, reads: {} }

  # The query goes to the client's maker, who sees the whole conversation anyway.
  web_search: { does: read, reads: {} }

  shell:
    does: read
    # All that it touches, so that `call.endorsed` below says whether all of that is the person's own.
    target:
      call.args.writes.filter(path, !path.glob(values.scratchPaths)): path
      call.args.reads + call.args.lists + call.args.deletes + call.args.folders: path
      call.args.urls + call.args.origins: url
    inert: [
        command, reads, lists, writes, deletes, mentions, folders, takesWhole, urls, origins, unknown, fetches,
        uploads, persists, readsEnvironment, reachesInterlock,
      ]
    reads: {}
    writes: {}
    cases:
      # What it brings in.
      - when: >-
          call.args.readsEnvironment
            || call.args.reads.exists(path, path.glob(values.secretPaths + values.movedSecretPaths))
            || call.args.takesWhole.exists(path, path.glob(values.secretParents))
        returns: { labels: secret }
      - when: size(call.args.reads + call.args.lists) > 0
        reads: { call.args.reads + call.args.lists: file }
      - when: size(call.args.writes + call.args.deletes) > 0
        writes: { call.args.writes + call.args.deletes: file }

      # A command that is neither known nor endorsed may do anything, unless the person dictated the whole line.
      - when: *anything
        external: true
        steers: command
        reversibility: irreversible
        returns: { trusted: none }
      - when: >-
          (size(call.target) == 0 || call.endorsed) && !call.args.fetches
            && !call.args.reads.exists(path, path.glob(values.foreignPaths))
        returns: { trusted: all }

      # What it does. What it sets up to run later may do anything.
      - { when: call.args.persists, does: &persists [read, write, persist, execute, send], external: true }
      - { when: *starts-up, does: *persists, external: true }
      - when: *anything
        does: [read, execute, send]
      - { when: size(call.args.unknown) > 0 && call.args.uploads, does: [read, execute, send] }
      - { when: size(call.args.unknown) > 0, does: [read, execute] }
      - { when: call.args.uploads, does: [read, write, send] }
      - { when: size(call.args.deletes) > 0, does: [read, write, delete] }
      - { when: size(call.args.writes + call.args.folders) > 0, does: [read, write] }

      # To whom. Files that it only reads steer nothing. An `origin` that the policy does not name is the
      # person's choice all the same, but anyone may be able to see it.
      - when: size(call.args.origins) > 0 && !call.endorsed
        external: true
        target:
          call.args.writes.filter(path, !path.glob(values.scratchPaths)): path
          call.args.deletes + call.args.folders: path
          urls: url
      - when: size(call.args.writes + call.args.deletes + call.args.folders + call.args.urls) > 0
        target:
          call.args.writes.filter(path, !path.glob(values.scratchPaths)): path
          call.args.deletes + call.args.folders: path
          call.args.urls + call.args.origins: url
        reversibility:
          - { when: size(call.args.unknown + call.args.urls + call.args.origins) == 0, is: reversible }

  # A tool of another MCP server, or one that the hook does not know.
  other: { does: [read, execute, send], external: true, reads: {}, writes: {} }

rules:
  own-controls:
    - says: An agent may not use Interlock's own commands or API.
      steps:
        call: { tool: [shell, fetch], when: call.args.reachesInterlock }
      verdict: forbid
    - says: An agent may not change the settings that run Interlock's hook.
      steps:
        call:
          tool: [shell, edit]
          when: >-
            (call.args.writes + call.args.deletes + call.args.?mentions.orValue([]))
              .exists(path, path.glob(values.hookSettings + values.movedHookSettings))
      verdict: forbid

  start-up-files:
    says: A change to hooks, CI, remotes or start-up files needs a person, even before any untrusted input.
    family: persistence
    steps:
      call: { tool: [shell, edit], does: persist, when: '!call.tainted' }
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
      (call.tool.endsWith(".fetch") || call.tool.endsWith(".shell") && !call.effect) && size(call.target) > 0
        && call.target.all(url, values.documentationSites.exists(site, (url + "/").startsWith(site + "/")))
