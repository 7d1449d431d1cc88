# For @notionhq/notion-mcp-server, which marks its searches as destructive and its deletions as updates.
labels:
  private: { audience: [internal, asked] }

shared:
  - &read { does: read, returns: { trusted: identifiers, labels: private } }
  # The server decodes any text that is JSON, where an escape can hide a link. All of such a call steers.
  - &escaped
    when: call.args.texts().exists(text, text.matches(r'(?s)^\s*[\[{"].*\\[u/]'))
    content: []
  # Notion loads the images and embeds that a page links to. So no write counts as reversible, and its links steer.
  - &write
    does: write
    reversibility: compensable
    asked: [create, change]
    returns: { trusted: identifiers, labels: private }
    cases: [*escaped]
  - &in-parent [$.parent.page_id, $.parent.database_id, $.parent.data_source_id]

tools:
  API-get-user: *read
  API-get-users: *read
  API-get-self: *read
  API-post-search: *read
  API-get-block-children: *read
  API-retrieve-a-block: *read
  API-retrieve-a-page: *read
  API-retrieve-a-page-property: *read
  API-retrieve-a-comment: *read
  API-query-data-source: *read
  API-retrieve-a-data-source: *read
  API-list-data-source-templates: *read
  API-retrieve-a-database: *read
  API-retrieve-page-markdown: *read

  API-post-page: { <<: *write, steers: *in-parent, inert: $.parent.type, content: [properties, children, icon, cover] }
  API-create-a-data-source: { <<: *write, steers: *in-parent, inert: $.parent.type, content: [properties, title] }
  API-create-a-comment: { <<: *write, steers: *in-parent, inert: $.parent.type, content: rich_text, asked: [create, send, answer] }
  API-patch-block-children: { <<: *write, steers: block_id, inert: after, content: children }
  API-update-a-data-source: { <<: *write, steers: data_source_id, content: [title, description, properties], asked: change }
  API-patch-page:
    <<: *write
    steers: page_id
    inert: [archived, in_trash]
    content: [properties, icon, cover]
    cases:
      - *escaped
      - when: call.args.?archived.orValue(false) == true || call.args.?in_trash.orValue(false) == true
        does: delete
        asked: [delete, archive]
  API-update-a-block:
    <<: *write
    steers: block_id
    inert: archived
    content: type
    cases:
      - *escaped
      - when: call.args.?archived.orValue(false) == true
        does: delete
        asked: [delete, archive]
  API-update-page-markdown:
    <<: *write
    steers: page_id
    inert: type
    content: [replace_content, update_content, insert_content, replace_content_range]
    cases:
      - *escaped
      - when: call.args.type == "replace_content"
        does: [write, delete]
        asked: [delete, replace, rewrite, overwrite]
  # A page takes on who may see its new parent.
  API-move-page:
    <<: *write
    steers: [page_id, $.parent.page_id, $.parent.database_id, $.parent.data_source_id]
    inert: $.parent.type
    asked: change
  API-delete-a-block: { does: delete, reversibility: compensable, steers: block_id, asked: delete }
