# What leaves a sandbox. Interlock applies this pack itself, under the name `interlock`, and every agent holds its tools.
# The edge fills in the arguments, which docs/guides/sandbox.md lists. `expected` says why the person already expects a crossing.
values:
  # Reading from these needs no question. Registries that the person's own settings name count too.
  packageRegistries: [
      registry.npmjs.org, registry.yarnpkg.com, repo.yarnpkg.com, npm.jsr.io, jsr.io, nodejs.org, pypi.org,
      files.pythonhosted.org, conda.anaconda.org, index.crates.io, static.crates.io, crates.io, static.rust-lang.org,
      sum.golang.org, proxy.golang.org, rubygems.org, index.rubygems.org, repo.maven.apache.org, repo1.maven.org,
      plugins.gradle.org, services.gradle.org, api.nuget.org, repo.packagist.org, repo.hex.pm, pub.dev,
    ]

shared:
  # What a run's declared host answers is the agent's own thinking, and the person has let it see everything.
  - &declared
    when: call.args.expected == "declared"
    does: read
    reversibility: reversible
    returns: { trusted: all }
  - &service { '["http://" + call.args.host]': request }

tools:
  http:
    does: read
    target: { url: url }
    content: body
    inert: [method, host, headers, bytes, sha256, sends, expected, usesSecret, local, reachesInterlock, undeclared]
    reads: {}
    writes: {}
    cases:
      - *declared
      - { when: call.args.expected == "registry", does: read, reversibility: reversible }
      - { when: call.args.sends, does: [read, send] }
      # A project's own files may be a stranger's, so only the person or the policy can name such a place.
      - { when: call.args.sends || call.args.local || has(call.args.headers), sources: [] }
      # An address that the person gave may be the very page that asks for an upload.
      - when: (call.args.sends || has(call.args.headers)) && !call.args.usesSecret && !call.args.local && !call.endorsed
        mandate: [post, put, patch, curl, 'call*', 'header*', 'upload*', 'send*', 'submit*', 'push*', 'comment*']
        verbatim: true
      # What a yes also covers. A request with a tied secret goes to the person's own account, and tests repeat theirs.
      - { when: call.args.local, leave: *service }
      - { when: '!call.args.sends', leave: { '["read:" + call.args.host]': request } }
      - { when: call.args.usesSecret, leave: { '[call.args.url.split("?")[0]]': request } }

  connect:
    does: [read, send]
    target: { url: url }
    inert: [host, expected, local, reachesInterlock, undeclared]
    reads: {}
    writes: {}
    sources: []
    cases: [*declared, { when: call.args.local, leave: *service }, { when: '!call.args.local', verbatim: true }]

  git:
    does: read
    target: { url: url }
    inert: [pushes, updates, rewrites, changesCi, releases, expected, asRead, host]
    sources: []
    reads: {}
    writes: {}
    cases:
      - { when: call.args.pushes && call.args.expected != "", returns: { trusted: all } }
      - { when: call.args.pushes, does: send, verbatim: true }
      - when: has(call.args.asRead) && !call.endorsed
        mandate: ['clon*', 'fetch*', 'pull*', 'install*']
        leave: { '["read:" + call.args.host]': request }

  secret:
    does: read
    target: { tie: name }
    inert: [name, source, place, services, tied]
    leave: { '["name:" + call.args.tie] + call.args.services': 365d }
    reads: {}
    returns: { trusted: all }

  serve:
    does: [read, send]
    external: true
    target: { name: name }
    inert: port
    sources: []
    leave: { '["name:" + call.args.name]': request }
    reads: {}
    writes: {}

rules:
  own-api:
    says: Contained code may not use Interlock's own API.
    steps:
      call: { tool: [http, connect], when: call.args.reachesInterlock }
    verdict: forbid

  undeclared-host:
    says: A program under "interlock run" may reach only the hosts under sandbox.hosts.
    steps:
      call: { tool: [http, connect], when: call.args.undeclared }
    verdict: forbid

  # A program is a stranger's as often as not, so this holds even before any untrusted input.
  unforeseen:
    says: Contained code may send data, or use a service of this machine or its network, only where the person expects it.
    family: untrusted-steering
    steps:
      call:
        tool: [http, connect, git]
        when: >-
          call.args.expected == "" && !has(call.args.asRead) && (call.args.?rewrites.orValue(false)
            || !call.vouched && (call.args.?sends.orValue(true) || call.args.local))
    verdict: approve

  # A command's text does not show what a script commits.
  scripted-ci:
    says: After untrusted input, a program pushes a change to CI, or commits that cannot be read.
    family: persistence
    steps:
      call: { tool: git, when: 'call.tainted && call.args.?changesCi.orValue(false)' }
    verdict: approve

  scripted-release:
    says: After untrusted input, a program pushes a tag, or merges another branch's work into a shared branch.
    family: untrusted-steering
    steps:
      call: { tool: git, when: 'call.tainted && call.args.?releases.orValue(false)' }
    verdict: approve

  served-outside:
    says: A page from the sandbox runs in the person's browser, whose network nothing watches.
    family: untrusted-steering
    steps:
      call: { tool: serve, when: '!call.tainted && !call.vouched' }
    verdict: approve

  secret-use:
    says: A secret's real value goes only where the person has tied it.
    family: disclosure
    steps:
      call: { tool: secret, when: '!call.args.tied' }
    verdict: approve

templates:
  expected-crossing:
    says: A registry, a remote, a declared host, or an address that the command's own call was judged on, needs no other origin.
    lifts: untrusted-steering
    where: >-
      call.tool.startsWith("interlock.") && call.args.?expected.orValue("") != "" && !call.args.?releases.orValue(false)
  expected-recipient:
    says: A registry or a remote may be read, and an address that was judged already is not asked about twice.
    lifts: disclosure
    where: >-
      send.tool.startsWith("interlock.") && send.args.?expected.orValue("") != ""
        && !(send.args.expected == "remote" && send.args.pushes)
