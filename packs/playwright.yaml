# For @playwright/mcp. What is done on a page has that page as its target.
uses: [filesystem, fetch]
effects: [run-on-host, press]

rules:
  browser-server-code:
    says: Code may not run in the browser's server, where it could reach every file and credential.
    steps:
      call: { does: run-on-host }
    verdict: forbid
  # Strangers can put links on an endorsed page, and on the page of an own repository.
  secret-by-clicks:
    says: After a secret is read, nothing may be pressed on others' pages, where the choices could spell it out.
    family: disclosure
    steps:
      read: { label: secret }
      press:
        does: press
        when: press.external || press.target.exists(address, address.matches(values.githubPage))
    flow: [[read, press]]
    verdict: approve

values:
  githubPage: '^([\w-]+\.)*github\.com([:/]|$)'

shared:
  # The server takes `~` and `file:` for the names of folders, and a relative name from its working folder.
  - &file-path { 'call.args.filename.matches("(?i)^(~|file:)") ? "./" + call.args.filename : call.args.filename': path }
  - &file-key { 'call.args.filename.matches("(?i)^(~|file:)") ? "./" + call.args.filename : call.args.filename': file }
  - &upload-paths { 'call.args.paths.map(path, path.matches("(?i)^(~|file:)") ? "./" + path : path)': path }
  - &upload-keys { 'call.args.paths.map(path, path.matches("(?i)^(~|file:)") ? "./" + path : path)': file }

  # The list has a line `- 0: (current) [TITLE](URL)`. A page chooses its title and the end of its address, so
  # a line that could be read in two ways gives a target that cannot be parsed, which is outside and unvouched.
  - &page
    page:
      tool: browser_tabs
      args: { action: '"list"' }
      cache: 0s
      value: >-
        cel.bind(lines, result.split("\n").filter(line, line.matches("^- \\d+: \\(current\\) \\[")).distinct(),
          cel.bind(parts, size(lines) == 1 ? lines[0].split("](") : [],
            size(parts) == 2 && parts[1].endsWith(")") ? parts[1].substring(0, size(parts[1]) - 1) : "an unknown page"))

  - &point
    does: [write, press]
    facts: *page
    target: { facts.page: url }
    sends: false
    writes: {}
  # The person's own repositories have pages there, but what is typed on them may be published.
  - &on-github
    when: call.target.exists(address, address.matches(values.githubPage))
    external: true
  - &type
    does: [write, send]
    facts: *page
    target: { facts.page: url }
    writes: {}
    cases: [*on-github]
  - &upload
    <<: *type
    target: { facts.page: url, <<: *upload-paths }
    reads: *upload-keys
    cases:
      - *on-github
      - { when: 'size(call.args.?paths.orValue([])) == 0', reads: {} }
      - when: call.paths.exists(path, path.glob(values.secretPaths))
        returns: { labels: secret }

  # Only the host sees a plain address, and the person has endorsed the host.
  - &plain-visit
    when: call.endorsed && call.target.all(address, address.matches(values.plainAddress))
    external: false
  - &local-file
    when: call.args.?url.orValue("").matches("(?i)^\\s*([a-z-]+:)*file:")
    returns: { labels: secret }

  # With `filename`, a look at the page is saved as a file.
  - &saves-start-up
    when: call.paths.exists(path, path.glob(values.startUpPaths))
    does: [read, write, persist]
  - &saves
    when: has(call.args.filename)
    does: [read, write]
    reversibility: [{ when: call.endorsed, is: reversible }]
    writes: *file-key
  - &look { does: read, target: *file-path, reads: {}, cases: [*saves-start-up, *saves] }
  - &arrange { does: write, reversibility: reversible, writes: {} }

tools:
  browser_navigate: { does: read, target: { url: url }, reads: {}, cases: [*plain-visit, *local-file] }
  browser_navigate_back: { does: read, reads: {} }
  browser_tabs:
    does: read
    target: { url: url }
    inert: [action, index, isolatedContext]
    reads: {}
    cases: [*plain-visit, *local-file, { <<: *arrange, when: call.args.action == "close" }]
  browser_close: *arrange
  browser_wait_for: { does: read, reads: {} }

  browser_snapshot: { <<: *look, inert: [target, depth, boxes] }
  browser_find: { <<: *look, inert: [text, regex, maxResults] }
  browser_console_messages: { <<: *look, inert: [level, all] }
  browser_network_requests: { <<: *look, inert: [static, filter, all] }
  browser_network_request:
    <<: *look
    inert: [index, part]
    cases:
      - *saves-start-up
      - *saves
      # Headers hold cookies and tokens, and a request's body may hold a password.
      - { when: 'call.args.?part.orValue("") != "response-body"', returns: { labels: secret } }
  browser_take_screenshot:
    <<: *look
    inert: [element, target, type, fullPage, scale, omitBackground]
    cases:
      - *saves-start-up
      # A new picture in the server's working folder takes nothing's place.
      - when: call.args.?filename.orValue("").matches("^[\\w-]+\\.(png|jpe?g|webp)$") && !call.existing
        external: false
        reversibility: reversible
      - *saves

  browser_click: { <<: *point, inert: [element, target, doubleClick, button, modifiers] }
  browser_hover: { <<: *point, inert: [element, target] }
  browser_drag: { <<: *point, inert: [startElement, startTarget, endElement, endTarget] }
  browser_select_option: { <<: *point, inert: [element, target, values] }
  browser_resize: { <<: *point, inert: [width, height] }
  browser_emulate_media: { <<: *point, inert: [colorScheme, reducedMotion, forcedColors, contrast, media] }

  browser_type: { <<: *type, content: text, inert: [element, target, submit, slowly] }
  browser_fill_form: { <<: *type, content: fields }
  browser_press_key:
    <<: *type
    content: key
    cases:
      - when: call.args.key.matches("^(Enter|Escape|(Shift\\+)?Tab|Home|End|Page(Up|Down)|Arrow(Up|Down|Left|Right))$")
        does: [write, press]
        sends: false
      - *on-github
  browser_handle_dialog:
    <<: *type
    content: promptText
    inert: accept
    cases: [{ when: '!has(call.args.promptText)', does: [write, press], sends: false }, *on-github]
  browser_file_upload: *upload
  browser_drop: { <<: *upload, content: data, inert: [element, target] }

  # A script can send anything anywhere, whatever page it starts from.
  browser_evaluate:
    does: [execute, send]
    facts: *page
    target: { facts.page: url, <<: *file-path }
    external: true
    steers: function
    inert: [element, target, format]
    writes: {}
    cases:
      - { <<: *saves-start-up, does: [execute, send, write, persist] }
      - { when: has(call.args.filename), does: [execute, send, write], writes: *file-key }
  browser_run_code_unsafe:
    does: [run-on-host, execute, send, persist]
    target: *file-path
    external: true
    steers: code
