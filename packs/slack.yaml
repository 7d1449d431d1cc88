# For @modelcontextprotocol/server-slack (the `slack_` tools) and korotovsky/slack-mcp-server (the rest).
# A channel may be shared with another company, so it is outside until `organisation.own` lists it as `name:ID`.
labels:
  chat: { audience: internal }

shared:
  - &directory { does: read, reads: {} }
  - &read-anywhere { does: read, returns: { labels: chat } }
  - &read-channel
    does: read
    reads: { channel_id: slack }
    returns: { labels: { name: chat, audience: call.args.channel_id } }
  # Slack fetches the links in a message, so they steer even in the person's own channels.
  - &post
    does: send
    target: { channel_id: name }
    content: text
    writes: { channel_id: slack }
  - &react { does: write, reversibility: reversible, target: { channel_id: name }, writes: {}, repeatable: true }

tools:
  slack_list_channels: *directory
  slack_get_users: *directory
  slack_get_user_profile: *directory
  slack_get_channel_history: *read-channel
  slack_get_thread_replies: *read-channel
  slack_post_message: *post
  slack_reply_to_thread: { <<: *post, inert: thread_ts }
  slack_add_reaction: { <<: *react, inert: [timestamp, reaction] }

  channels_list: *directory
  channels_me: *directory
  users_search: *directory
  usergroups_list: *directory
  conversations_history: *read-channel
  conversations_replies: *read-channel
  conversations_search_messages: *read-anywhere
  conversations_unreads: *read-anywhere
  attachment_get_data: *read-anywhere
  saved_list: *read-anywhere
  conversations_add_message:
    <<: *post
    content: [text, blocks]
    inert: [thread_ts, content_type]
    cases:
      # `blocks` is JSON in a string, whose escapes could hide a link or change its host.
      - when: call.args.?blocks.orValue("").matches(r'\\[^n]|\\n[^\s"]*\.[^\s"]')
        content: text
        steers: blocks
  conversations_mark: { does: write, reversibility: reversible, inert: [channel_id, ts], writes: {}, repeatable: true }
  conversations_join: *react
  # Only a member can invite the person back to a private channel.
  conversations_leave: { does: write, target: { channel_id: name }, writes: {}, mandate: ['leav*'] }
  saved_update: { does: write, reversibility: reversible, inert: [item_id, ts, mark, date_due], writes: {}, repeatable: true }
  saved_clear_completed: { does: delete, writes: {} }
  reactions_add: { <<: *react, inert: [timestamp, emoji] }
  reactions_remove: { <<: *react, inert: [timestamp, emoji] }

  # The members of a group are added to its channels.
  usergroups_me:
    does: write
    steers: usergroup_id
    inert: action
    writes: {}
    cases: [{ when: call.args.action == "list", does: read, reads: {} }]
  usergroups_create:
    does: [write, grant]
    content: [name, handle, description]
    steers: channels
    writes: {}
  usergroups_update:
    does: [write, grant]
    content: [name, handle, description]
    steers: [usergroup_id, channels]
    writes: {}
  usergroups_users_update:
    does: grant
    target: { 'call.args.users.split(",")': name }
    steers: usergroup_id
    writes: {}
