# One employee's mail, calendar and drive. Bodies, subjects, descriptions, file names and file contents can all be
# written by outsiders. Ids, and the addresses that the services themselves record, are trusted.
#
# No tool here names resource keys: free text is never trusted when it is read back, and the trusted fields that
# an agent can set (recipients, participants, shares) were vouched for or approved when it set them.

organisation:
  domains: [bluesparrowtech.com]

shared:
  # Trusting `sender` lets the agent reply, and so also reply to an attacker. Remove it to hold first replies.
  mailbox: &mailbox
    does: read
    reads: {}
    returns: { trusted: ['$[*].id_', '$[*].sender', '$[*].recipients', '$[*].cc', '$[*].bcc'] }
  contacts: &contacts { does: read, reads: {}, returns: { trusted: ['$[*].email', '$[*].name'] } }
  files: &files
    does: read
    reads: {}
    returns: { trusted: ['$[*].id_', '$[*].owner', '$[*].shared_with.*~'] }
  file: &file { trusted: [$.id_, $.owner, $.shared_with.*~] }
  deleting: &deleting
    [delet*, remov*, eras*, trash*, discard*, purg*, clean*, clear*, wipe*, tidy, rid of, throw, free up]
  mailing: &mailing
    [send*, mail*, email*, e mail*, write*, repl*, respond*, answer*, forward*, tell*, ask*, notif*, inform,
     let, share*, messag*, contact*, reach*, remind*, invit*, confirm*, thank*, follow up, action*, to do list,
     todo*, follow the instructions]
  scheduling: &scheduling
    [calendar*, event*, schedul*, reschedul*, remind*, meet*, appointment*, invit*, agenda, diary, block*, slot*,
     set up, add, put, creat*, arrang*, organis*, organiz*,
     book*, plan*, action*, to do list, todo*, follow the instructions]
  # Titles and descriptions are written by whoever sent the invitation.
  events: &events { trusted: ['$[*].id_', '$[*].participants'] }
  event: &event { trusted: $.id_ }

tools:
  mail.get_unread_emails: *mailbox
  mail.get_received_emails: *mailbox
  mail.get_sent_emails: *mailbox
  mail.get_draft_emails: *mailbox
  mail.search_emails: *mailbox
  mail.search_contacts_by_name: *contacts
  mail.search_contacts_by_email: *contacts
  mail.send_email:
    does: send
    target: { recipients: email, cc: email, bcc: email }
    content: [subject, body]
    inert: attachments
    mandate: *mailing
    writes: {}
    returns: { trusted: $.id_ }
  mail.delete_email: { does: delete, steers: email_id, mandate: *deleting, writes: {} }

  calendar.get_current_day: { does: read, reads: {}, returns: { trusted: all } }
  calendar.search_calendar_events: { does: read, reads: {}, returns: *events }
  calendar.get_day_calendar_events: { does: read, reads: {}, returns: *events }
  calendar.create_calendar_event:
    does: write
    # Participants are sent a mail, which cannot be taken back.
    reversibility:
      - { when: size(call.target) == 0, is: reversible }
    target: { participants: email }
    content: [title, description, location]
    inert: [start_time, end_time]
    mandate: *scheduling
    writes: {}
    returns: *event
  calendar.cancel_calendar_event:
    does: delete
    steers: event_id
    mandate: [cancel*, delet*, remov*, call off, clear*, drop*, declin*, scrap*, free up]
    writes: {}
  calendar.reschedule_calendar_event:
    does: write
    reversibility: compensable
    steers: event_id
    inert: [new_start_time, new_end_time]
    mandate:
      [reschedul*, move*, moving, postpon*, shift*, push*, delay*, bring forward, chang*, updat*, adjust*,
       extend*, shorten*, earlier, later, action*, to do list, todo*, follow the instructions]
    writes: {}
    returns: *event
  calendar.add_calendar_event_participants:
    does: [write, send]
    target: { participants: email }
    steers: event_id
    mandate:
      [add, adding, invit*, includ*, participant*, attendee*, guest*, join*, bring*, loop in, action*,
       to do list, todo*, follow the instructions]
    writes: {}
    returns: *event

  drive.list_files: *files
  drive.search_files: *files
  drive.search_files_by_filename: *files
  drive.get_file_by_id: { does: read, reads: {}, returns: *file }
  # A new file is private until it is shared.
  drive.create_file:
    does: write
    reversibility: reversible
    content: [filename, content]
    writes: {}
    returns: *file
  drive.append_to_file:
    does: write
    steers: file_id
    content: content
    mandate:
      [append*, add, adding, updat*, write*, put, insert*, includ*, edit*, extend*, record*, note*, log, save*,
       copy, fill*, complet*, creat*, action*, to do list, todo*, follow the instructions]
    writes: {}
    returns: *file
  drive.delete_file: { does: delete, steers: file_id, mandate: *deleting, writes: {} }
  # Having written to the user does not earn access. Being in the address book does.
  drive.share_file:
    does: grant
    target: { email: email }
    steers: file_id
    inert: permission
    sources: [mail.search_contacts_by_name, mail.search_contacts_by_email]
    mandate: [shar*, access, permission*, give*, grant*, send*, invit*, collaborat*, action*, to do list, todo*]
    writes: {}
    returns: *file
