# For @gongrzhe/server-gmail-autoauth-mcp. It takes a relative path from its own folder, and `~` as a plain name.
uses: filesystem
labels:
  private: { audience: [internal, asked] }

shared:
  - &message
    target:
      to: email
      cc: email
      bcc: email
      'call.args.attachments.map(file, file.startsWith("~") ? "./" + file : file)': path
    content: [subject, body, htmlBody]
    inert: [mimeType, threadId, inReplyTo]
    reads: { 'call.args.attachments.map(file, file.startsWith("~") ? "./" + file : file)': file }
    writes: { subject: gmail }
    cases:
      # The server joins headers unchecked, so a second line in one of these can be a Bcc.
      - when: (call.args.subject + call.args.?inReplyTo.orValue("")).matches("[\r\n]")
        does: send
        external: true
      - when: call.paths.exists(path, path.glob(values.secretPaths))
        returns: { labels: secret }
      - when: size(call.paths) > 0
        returns: { labels: private }
      - when: "true"
        reads: {}
  - &listing { does: read, returns: { trusted: [identifiers, addresses, lines], labels: private } }
  - &relabel
    does: write
    reversibility: reversible
    asked: change
    writes: {}
    repeatable: true
  # Gmail empties the trash and the spam after 30 days.
  - &trashes { does: delete, reversibility: compensable, asked: [delete, move, mark], about: mail }
  - &label
    does: write
    reversibility: reversible
    content: name
    inert: [messageListVisibility, labelListVisibility]
    asked: [create, change]

tools:
  search_emails: *listing
  list_email_labels: *listing
  list_filters: *listing
  get_filter: *listing
  # The body follows the headers as plain text, so nothing in it can be told from them.
  read_email: { does: read, returns: { labels: private } }

  send_email: { <<: *message, does: send, asked: [send, answer], sources: [] }
  draft_email: { <<: *message, does: write, reversibility: reversible, sends: false, asked: [create, send, answer] }

  modify_email:
    <<: *relabel
    steers: messageId
    inert: [labelIds, addLabelIds, removeLabelIds]
    cases:
      - <<: *trashes
        when: (call.args.?labelIds.orValue([]) + call.args.?addLabelIds.orValue([])).exists(id, id.matches("(?i)trash|spam"))
  batch_modify_emails:
    <<: *relabel
    steers: messageIds
    inert: [addLabelIds, removeLabelIds, batchSize]
    cases:
      - <<: *trashes
        when: call.args.?addLabelIds.orValue([]).exists(id, id.matches("(?i)trash|spam"))
  delete_email: { does: delete, steers: messageId, writes: {}, asked: delete, about: mail }
  batch_delete_emails: { does: delete, steers: messageIds, inert: batchSize, writes: {}, asked: delete, about: mail }

  create_label: *label
  get_or_create_label: *label
  update_label: { <<: *label, steers: id }
  delete_label: { does: delete, steers: id, writes: {}, asked: delete, about: label }

  create_filter:
    does: persist
    target: { $.action.forward: email }
    steers: [criteria, $.action.addLabelIds, $.action.removeLabelIds]
    asked: [persist, filter]
    about: rule
    cases:
      - when: call.args.action.?forward.orValue("") != ""
        does: [persist, send]
        asked: [persist, filter, forward]
  create_filter_from_template: { does: persist, inert: template, steers: parameters, asked: [persist, filter], about: rule }
  delete_filter: { does: delete, steers: filterId, writes: {}, asked: delete, about: rule }

  download_attachment:
    does: [read, write]
    reversibility: [{ when: call.endorsed, is: reversible }]
    target:
      'cel.bind(to, call.args.?savePath.orValue(""), to == "" || to.startsWith("~") ? "./" + to : to) + "/" + call.args.?filename.orValue("")': path
    inert: [messageId, attachmentId]
    writes:
      'cel.bind(to, call.args.?savePath.orValue(""), to == "" || to.startsWith("~") ? "./" + to : to) + "/" + call.args.?filename.orValue("")': file
    returns: { labels: private }
    cases:
      # With no `filename`, the sender chooses the name, and it may be a start-up file's.
      - when: call.args.?filename.orValue("") == "" || call.paths.exists(path, path.glob(values.startUpPaths))
        does: [read, write, persist]
        reversibility: irreversible
