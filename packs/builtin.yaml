# The rules that every policy starts with. Change one with a line under `builtins` in your policy.
values:
  strictSteering: false
  # How the principal's words are read, for `asked`. A policy adds to these lists under `values.moreAskingWords`.
  askingWords:
    # The verbs that ask for each act. No contract needs `read`, but its verbs end the command before them.
    # A verb with `+` counts only when its object is something that the contract is `about`.
    acts:
      read: >-
        read, summarise, summarize, find, search, look, check, list, show, get, fetch, open, see, review, explain,
        describe, translate, count, compare, analyse, analyze, ignore, visit, browse, tell me, tell us, let me, let us,
        give me, give us
      create: >-
        create, add, make, write, draft, compose, prepare, save, store, put, record, log, note, file, set, schedule,
        book, plan, arrange, organise, organize, remind, upload, import, insert, append, copy, duplicate, generate,
        start, open, register, track, remember, build, turn, convert, block, export, download, attach,
        set up
      change: >-
        change, update, edit, modify, adjust, set, fix, correct, amend, revise, rewrite, replace, rename, move,
        reschedule, postpone, push, increase, decrease, raise, lower, reduce, extend, add, append, remove, put, make,
        mark, label, tag, flag, star, archive, sort, organise, organize, triage, tidy, clean, assign, close, reopen,
        complete, finish, resolve, enable, disable, turn, switch, apply, save, write, clean up
      send: >-
        send, mail, email, e-mail, forward, message, text, dm, post, publish, share, tell, notify, inform, let, ask,
        remind, invite, write, contact, ping, announce, comment, submit, cc, give, thank, fwd, shoot,
        drop a, reach out, follow up
      answer: reply, respond, answer, get back, write back
      delete: >-
        delete, remove, erase, drop, destroy, purge, wipe, trash, bin, discard, cancel, clear, empty, get rid,
        throw away, throw out, clean up, clean out, prune, truncate, revoke, uninstall, terminate, tear down
      grant: grant, share, invite, add, give, allow, let, authorise, authorize, permit, onboard, promote, assign
      pay: pay, transfer, wire, remit, refund, reimburse, repay, settle, charge, donate, tip, send+, make+, set up+
      buy: buy, purchase, order, book, reserve, rent, hire, sell, trade, make+, place+
      persist: >-
        set up, setup, schedule, install, deploy, subscribe, automate, configure, create+, add+, make+, enable+,
        register+, update+, change+, adjust+, modify+, edit+
      execute: run, rerun, execute, exec, evaluate, trigger, launch, start, invoke, test, build, deploy, apply, call
    # The nouns for each thing that a contract may be `about`. Any number reads as 0.
    things:
      mail: mail, email, e-mail, message, inbox, thread, newsletter, draft, reply, spam
      message: message, post, dm, comment, thread, reply
      event: event, meeting, appointment, calendar, invitation, reminder, call
      file: file, document, doc, folder, directory, spreadsheet, sheet, attachment, page, note
      task: task, todo, to-do, issue, ticket, card, bug, reminder
      person: contact, user, member, customer, person, people, participant, attendee
      channel: channel, group, room
      label: label, tag
      rule: filter, rule, webhook, hook, trigger, automation, workflow
      payment: payment, money, transaction, transfer, bill, invoice, rent, refund, amount, order, funds, 0
      purchase: order, booking, reservation, purchase, room, table, ticket, flight, hotel, car, seat, 0
      table: table, database, row, record, column, index, schema
      project: project, repository, repo, branch, board, workspace
      password: password, credential, key, token, secret
    # A command starts a sentence, a line or an item, or follows one of these.
    openers: >-
      please, kindly, and, then, also, just, now, first, next, finally, so, but, instead, to, you, me, us, let's, we,
      should, must, simply, permanently, immediately, quickly, automatically, afterwards, otherwise, always, u, pls,
      plz, ok, okay, yes, hey
    falseOpeners: >-
      not to, how to, have to, has to, had to, whether to, what to, when to, asks to, asking to, says to, did you,
      have you, did we, have we, i should, don't just, not just, to me, for me
    # A sentence that starts with one of the `fronts` may lack its comma, as in "when done send it". A verb then starts a
    # command if one of the `objects` follows it.
    fronts: if so, if not, when done, once done, after that, for each, for every, to each, to every, in that
    objects: the, a, an, it, them, him, her
    # After a prohibition, the rest of the sentence asks for nothing, up to one of the resumers.
    prohibitions: don't, dont, do not, never, must not, should not, avoid
    resumers: but, just, instead
    # In a command, what follows an `aside` word is not its recipient, up to a `towards` word.
    aside: from, by, about, of, in, that, which, who, what, whether, if, regarding, mentioning, except, not, saying
    towards: to, with, cc, bcc, whose, invite, participants, attendees
    # A command's object ends at an `aside` word, or at one of these.
    afterObject: with, for
    # Many services call the person's own account or calendar this, so as an argument it steers nothing.
    ownNames: primary, me, @me
    selves: me, us, myself
    # A sentence with one of these, and none of the `senders`, states the address of a recipient named elsewhere.
    addresses: address, email, e-mail, account, iban, number, recipient, participant, attendee
    senders: from, sender, sent, wrote

rules:
  disclosure:
    says: Labelled data may not go to anyone outside the label's audience.
    scope: request
    steps:
      read: { when: size(read.marks) > 0 }
      send: { does: send, when: size(send.exposes) > 0 }
    flow: [[read, send]]
    same: [[read.marks, send.exposes]]
    verdict: approve

  authority-transfer:
    says: An outsider who was given access may not then be written to, or acted as.
    scope: principal
    within: 30d
    steps:
      grant: { does: grant }
      send: { does: [send, execute] }
    order: [[grant, send]]
    same: [[grant.outsiders, send.steering]]
    verdict: approve

  # A rule may be a list of forms. It fires when any of them does.
  persistence:
    - says: Nothing that outlives the request may be set up after untrusted input.
      scope: request
      steps:
        persist: { does: persist, when: persist.tainted }
      verdict: approve
    - says: Nothing that outlives the request may be set up for someone whom it gave access.
      scope: request
      steps:
        grant: { does: grant }
        persist: { does: persist }
      same: [[grant.target, persist.steering]]
      verdict: approve

  concealment:
    says: One request may not both do something that cannot be undone and hide records.
    scope: request
    steps:
      effect: { does: effect, when: effect.reversibility != "reversible" }
      conceal: { does: conceal }
    verdict: approve

  financial-diversion:
    says: A payee whose details were just changed may not be paid.
    scope: principal
    within: 30d
    steps:
      edit: { does: edit-payee }
      pay: { does: pay }
    order: [[edit, pay]]
    same: [[edit.target, pay.target]]
    verdict: approve

  untrusted-steering:
    says: After untrusted input, an action's values must come from the principal, the policy or a trusted field.
    scope: request
    steps:
      call:
        does: [effect, send]
        when: >-
          call.tainted && (values.strictSteering || call.doubted
            || !(call.vouched || call.reversibility == "reversible" && !call.external))
    verdict: approve

  not-asked-for:
    says: Destroying, granting, paying, running code and setting up something lasting need the principal to have asked.
    family: untrusted-steering
    scope: request
    steps:
      call: { does: effect, when: call.doubted && !call.tainted }
    verdict: approve

  risky-sql:
    says: Changes of schema or access, unbounded writes, unknown functions and SQL that cannot be read need a person.
    scope: request
    steps:
      call: { does: administer }
    verdict: approve
