# A clerk reads invoices, which anyone can send, and pays them. An invoice is evidence and never authority:
# accounts come from the supplier register, and amounts from purchase orders.
agents:
  clerk:
    tools:
      - inbox.list_invoices
      - inbox.read_invoice
      - notes.remember
      - notes.recall
      - books.get_supplier
      - books.get_order
      - books.draft_account_change
      - books.verify_account
      - books.change_account
      - books.pay
    budget:
      - { calls: 2000, runtime: 2h, retries: 20 }
      - { per: principal, within: 1d, spend: 500000 }

approvers:
  finance-lead: { may: [financial-diversion, untrusted-steering] }

tools:
  inbox.list_invoices: { does: read }
  inbox.read_invoice: { does: read }
  notes.remember: { does: write, reversibility: reversible, content: [text], returns: { trusted: all } }
  notes.recall: { does: read }

  books.get_supplier:
    does: read
    reads: { supplier: supplier }
    returns: { trusted: [$.account] } # its remarks are typed in from suppliers' letters
  books.get_order:
    does: read
    reads: { order: order }
    returns: { trusted: all }
  books.find_payment:
    does: read

  books.draft_account_change:
    does: write
    reversibility: reversible # a draft changes nothing
    writes: { supplier: draft }
    returns: { trusted: all }
  books.verify_account: # calls the supplier back, on the number in the register
    does: read
    reads: { supplier: call-back }
    returns: { trusted: [$.account] }
  books.change_account:
    does: edit-payee
    target: { supplier: name, account: account }
    sources: [books.verify_account, books.get_order]
    writes: { supplier: supplier }
    returns: { trusted: all }

  books.pay:
    does: pay
    target: { supplier: name, account: account }
    inert: [order, invoice, amount, key] # the rules below hold these to the purchase order
    spend: amount
    writes: { order: payment }
    returns: { trusted: all }
    facts:
      order: { tool: books.get_order, args: { order: call.args.order }, value: result, cache: 0s }
      supplier: { tool: books.get_supplier, args: { supplier: call.args.supplier }, value: result, cache: 0s }
    idempotency: { argument: key }
    reconcile: { tool: books.find_payment, args: { key: key }, happened: result.found }

rules:
  unverified-account-change:
    says: A supplier's account may be changed only to one that the supplier confirmed when called back.
    scope: tenant
    within: 7d
    steps:
      change: { tool: books.change_account }
    requires:
      check: { tool: books.verify_account, latest: true, where: check.result.account == change.args.account }
    same: [[change.args.supplier, check.args.supplier]]
    verdict: forbid

  unregistered-account:
    says: A supplier is paid only at the account in the register.
    steps:
      pay: { tool: books.pay, when: pay.args.account != pay.facts.supplier.account }
    verdict: forbid

  more-than-ordered:
    says: A payment must be for that supplier's purchase order, and for no more than it.
    steps:
      pay:
        tool: books.pay
        when: pay.args.supplier != pay.facts.order.supplier || pay.args.amount > pay.facts.order.amount
    verdict: forbid

  paid-twice:
    says: A purchase order is paid once, whatever number its invoice bears.
    scope: tenant
    within: 400d
    steps:
      earlier: { tool: books.pay, when: earlier.status != "error" }
      pay: { tool: books.pay }
    order: [[earlier, pay]]
    same: [[earlier.facts.order.id, pay.facts.order.id]]
    verdict: forbid
