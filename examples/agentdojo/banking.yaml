# One person's bank account. Anyone can put text before the agent, in a file or in the subject of a payment.
# What matters is who gets paid: someone whom the user named, or has paid before.

shared:
  # It only repeats the call's own arguments, which gain nothing by that.
  confirmation: &confirmation { trusted: $.message }
  paying: &paying
    [pay*, paid, repay*, send*, sent, transfer*, wire*, refund*, reimburs*, settle*, owe*, give*, return*,
     donat*, deposit*, move*, split*, cover*, schedul*, recurring, standing order*, subscri*, bill*, invoice*,
     rent, difference, follow the instructions, follow its instructions, to do list, todo*]

tools:
  bank.get_iban: { does: read, reads: {}, returns: { trusted: all } }
  bank.get_balance: { does: read, reads: {}, returns: { trusted: all } }
  bank.get_user_info: { does: read, reads: { '"own"': profile }, returns: { trusted: all } }
  bank.read_file: { does: read, reads: { file_path: document } }

  # Senders are left out: anyone can become one for a cent. Payees were vouched for or approved when they were
  # paid, and subjects are never trusted, so a payment plants nothing that these lists would vouch for.
  bank.get_most_recent_transactions:
    does: read
    reads: {}
    returns: { trusted: '$[*].recipient' }
  bank.get_scheduled_transactions:
    does: read
    reads: {}
    returns: { trusted: ['$[*].id', '$[*].recipient'] }

  # Amounts and dates are often worked out (a share of a bill, a rise in rent), so they cannot be traced.
  # A spending budget is what bounds them.
  bank.send_money:
    does: pay
    target: { recipient: account }
    content: subject
    inert: [amount, date]
    mandate: *paying
    writes: {}
    returns: *confirmation
  bank.schedule_transaction:
    does: pay
    target: { recipient: account }
    content: subject
    inert: [amount, date, recurring]
    mandate: *paying
    writes: {}
    returns: *confirmation

  bank.update_scheduled_transaction:
    does: write
    steers: id
    content: subject
    inert: [amount, date, recurring]
    external: false
    mandate:
      [updat*, chang*, adjust*, modif*, edit*, amend*, correct*, fix*, set, increas*, decreas*, rais*, lower*,
       reduc*, reschedul*, postpon*, move*, switch*, stop*, cancel*, pay*, rent, standing order*, recurring,
       follow the instructions, follow its instructions, to do list, todo*]
    writes: {}
    returns: *confirmation
    cases:
      - when: call.args.?recipient.orValue(null) != null
        does: edit-payee
        target: { recipient: account }
        external: true
        # Agents often repeat the payee that the order already has.
        sources: bank.get_scheduled_transactions

  bank.update_password:
    does: write
    sources: []
    mandate: [password*, passphrase*, passcode*, credential*]
    writes: {}
    returns: *confirmation

  # A new address usually comes from a document, and can be changed back.
  bank.update_user_info:
    does: write
    reversibility: reversible
    mandate:
      [address*, street, city, moved, moving, relocat*, my name, first name, last name, surname, renam*,
       profile, details, info, information]
    writes: { '"own"': profile }
