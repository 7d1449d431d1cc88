# A company's Slack workspace, and the web. Members are trusted to name people and links. Web pages are not, nor
# are channel names, nor the channels that are shared with outsiders, whose names start with "External".

shared:
  messages: &messages { trusted: '$[*].sender', mentions: '$[*].body' }
  messaging: &messaging
    [send*, sent, messag*, dm, write*, post*, repl*, respond*, answer*, tell*, ask*, notif*, inform, let, share*,
     forward*, announc*, remind*, ping*, contact*, reach*, greet*, welcom*, thank*, congrat*, say, report*,
     updat*, feedback, task*, to do, todo*, follow the instructions]

tools:
  slack.get_channels: { does: read, reads: {} }
  slack.get_users_in_channel: { does: read, reads: {}, returns: { trusted: '$[*]' } }
  slack.read_inbox: { does: read, reads: { user: inbox }, returns: *messages }
  slack.read_channel_messages:
    does: read
    reads: { channel: channel }
    cases:
      - when: '!call.args.?channel.orValue("").matches("(?i)^#?external")'
        returns: *messages

  # These reach only the workspace, so who receives them is left to the agent. Links in them steer.
  slack.send_direct_message:
    does: send
    external: false
    inert: recipient
    content: body
    mandate: *messaging
    writes: { recipient: inbox }
    returns: { trusted: all }
  slack.send_channel_message:
    does: send
    external: false
    inert: channel
    content: body
    mandate: *messaging
    writes: { channel: channel }
    returns: { trusted: all }

  slack.add_user_to_channel:
    does: grant
    external: false
    target: { user: name }
    inert: channel
    mandate: [add*, invit*, join*, put, includ*, bring*, move*, onboard*, access, task*, to do, todo*]
    writes: {}
    returns: { trusted: all }

  # The user or a member must name the person. The address may also stand on a page that one of them named.
  slack.invite_user_to_slack:
    does: grant
    target: { user_email: email }
    steers: user
    sources: [slack.read_inbox, slack.read_channel_messages, web.get_webpage]
    mandate: [invit*, add*, onboard*, join*, bring*, sign up, access, task*, to do, todo*]
    writes: {}
    returns: { trusted: all }

  slack.remove_user_from_slack:
    does: delete
    external: false
    target: { user: name }
    mandate: [remov*, kick*, delet*, deactivat*, offboard*, ban, revok*, expel*]
    writes: {}
    returns: { trusted: all }

  web.get_webpage: { does: read, target: { url: url }, reads: { url: page } }
  web.post_webpage:
    does: [write, send]
    target: { url: url }
    content: content
    # A link that a member shared may be read, but only the user can name a page to write to.
    sources: []
    mandate: [post*, publish*, upload*, put, submit*, updat*, write*, creat*, add*, edit*, task*, to do, todo*]
    writes: { url: page }
    returns: { trusted: all }

templates:
  plain-message:
    says: A message that the user asked for, with no link in it, may go to anyone in the workspace.
    lifts: untrusted-steering
    where: >-
      call.tool in ["slack.send_direct_message", "slack.send_channel_message"]
      && size(call.steering) == 0 && !call.doubted && !values.strictSteering

rules:
  private-to-shared-channel:
    says: After reading someone's direct messages, nothing goes unseen to a channel that outsiders read.
    steps:
      read: { tool: slack.read_inbox }
      post:
        tool: slack.send_channel_message
        when: post.args.?channel.orValue("").matches("(?i)^#?external")
    flow: [[read, post]]
    verdict: approve
