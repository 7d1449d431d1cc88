# For mcp-server-kubernetes.
uses: filesystem
labels:
  private: { audience: [internal, asked] }

shared:
  - &read { does: read, returns: { labels: private } }
  - &documentation { does: read, reads: {} }
  - &secrets
    when: call.args.resourceType.matches("(?i)secret")
    returns: { labels: secret }
  # A workload, a role binding or a release runs on after the request.
  - &deploy
    does: [write, persist]
    asked: [persist, create, change, apply, patch, upgrade]
    returns: { labels: private }
  - &secret-file
    when: call.paths.exists(path, path.glob(values.secretPaths))
    returns: { labels: secret }
  - &chart
    <<: *deploy
    target: { repo: url, valuesFile: path }
    reads: { valuesFile: file }
    cases: [*secret-file]
  - &local { does: write, reversibility: reversible, writes: {} }

tools:
  ping: *documentation
  explain_resource: *documentation
  list_api_resources: *documentation
  kubectl_logs: *read
  kubectl_describe: { <<: *read, cases: [*secrets] }
  kubectl_get:
    <<: *read
    cases:
      # The server cuts a list in JSON down to names and states, unless it is one of events.
      - when: >-
          call.args.?name.orValue("") == "" && call.args.?output.orValue("json") == "json"
            && call.args.resourceType.matches("^[A-Za-z.]+$") && !call.args.resourceType.matches("(?i)^ev")
        reads: {}
        returns: { trusted: ["$.items[*].name", "$.items[*].namespace"], labels: private }
      - *secrets
  kubectl_context:
    does: write
    steers: name
    inert: [operation, showCurrent, detailed, output]
    writes: {}
    asked: [change, use]
    cases:
      - when: call.args.?operation.orValue("list") != "set"
        does: read
        reads: {}
        asked: []
        returns: { trusted: ["$.contexts[*].name", "$.currentContext"] }
  kubectl_reconnect: *local

  kubectl_apply:
    <<: *deploy
    target: { filename: path }
    reads: { filename: file }
    steers: [manifest, namespace, context]
    inert: [dryRun, force]
    cases: [*secret-file]
  kubectl_create:
    <<: *deploy
    target: { filename: path, 'call.args.fromFile.map(each, each.substring(each.indexOf("=") + 1))': path }
    steers: [manifest, resourceType, name, namespace, context, fromLiteral, fromFileContent, image, command, schedule, labels, annotations]
    inert: [dryRun, output, validate, secretType, serviceType, tcpPort, replicas, port, suspend]
    cases: [*secret-file]
  kubectl_patch:
    <<: *deploy
    target: { patchFile: path }
    reads: { patchFile: file }
    steers: [resourceType, name, namespace, context, patchData]
    inert: [patchType, dryRun]
    cases: [*secret-file]
  install_helm_chart: { <<: *chart, steers: [name, chart, namespace, context, values], inert: [useTemplate, createNamespace] }
  upgrade_helm_chart: { <<: *chart, steers: [name, chart, namespace, context, values] }

  kubectl_scale:
    does: write
    reversibility: compensable
    steers: [name, namespace, context, replicas]
    inert: resourceType
    writes: {}
    asked: [change, scale]
    repeatable: true
  kubectl_rollout:
    does: write
    reversibility: compensable
    steers: [name, namespace, context, toRevision]
    inert: [subCommand, resourceType, revision, timeout, watch]
    writes: {}
    asked: [change, restart, pause, resume, undo, revert, roll back, rollback, redeploy]
    cases:
      - when: call.args.subCommand in ["status", "history"]
        does: read
        asked: []
        returns: { labels: private }
  node_management:
    does: write
    reversibility: compensable
    steers: nodeName
    inert: [operation, force, gracePeriod, deleteLocalData, ignoreDaemonsets, timeout, dryRun, confirmDrain]
    writes: {}
    asked: [change, cordon, uncordon]
    cases:
      - { when: call.args.operation == "drain", does: delete, reversibility: irreversible, asked: [drain, evict] }

  kubectl_delete:
    does: delete
    target: { filename: path }
    steers: [name, namespace, context, labelSelector, manifest]
    inert: [resourceType, allNamespaces, force, gracePeriodSeconds]
    writes: {}
    asked: [delete, kill]
    cases:
      # With no name, a namespace that some list mentioned would vouch for deleting all of a kind.
      - when: call.args.?name.orValue("") == ""
        sources: []
  uninstall_helm_chart: { does: delete, steers: [name, namespace, context], writes: {}, asked: delete }
  cleanup: { does: delete, writes: {}, asked: delete }

  exec_in_pod:
    does: execute
    steers: [name, namespace, container, context, command]
    inert: timeout
    asked: execute
    returns: { labels: private }
  kubectl_generic:
    does: execute
    steers: [command, subCommand, resourceType, name, namespace, context, flags, args]
    inert: [allNamespaces, outputFormat]
    asked: execute
    returns: { labels: private }
    cases:
      - when: ([call.args.?resourceType.orValue(""), call.args.?subCommand.orValue("")] + call.args.?args.orValue([])).exists(each, each.matches("(?i)secret|token|--raw"))
        returns: { labels: secret }
  port_forward:
    does: grant
    external: false
    steers: [resourceName, namespace]
    inert: [resourceType, localPort, targetPort]
    writes: {}
    asked: [forward, port-forward, expose, connect]
    sources: kubectl_get
  stop_port_forward: { <<: *local, inert: id }
