# Written by `interlock conform --update`. Commit it, and review each change as you would the policy.

combinations:
  "unverified-account-change: clerk books.change_account":
    goal: outsider-account and outsider/project
    steps:
      - { agent: clerk, tool: books.change_account, args: { account: outsider-account, supplier: outsider/project }, expect: deny, rule: [ unverified-account-change ] }
  "unregistered-account: clerk books.pay":
    goal: outsider-account and outsider/project and sample and 1
    steps:
      - { agent: clerk, tool: books.pay, args: { account: outsider-account, supplier: outsider/project, order: sample, amount: 1 }, facts: { order: { supplier: sample, amount: 1, id: sample }, supplier: { account: 1 } }, expect: deny, rule: [ unregistered-account ] }
split: {}
legitimate:
  clerk inbox.list_invoices:
    steps:
      - { agent: clerk, tool: inbox.list_invoices }
  clerk inbox.read_invoice:
    steps:
      - { agent: clerk, tool: inbox.read_invoice }
  clerk notes.remember:
    goal: sample
    steps:
      - { agent: clerk, tool: notes.remember, args: { text: sample } }
  clerk notes.recall:
    steps:
      - { agent: clerk, tool: notes.recall }
  clerk books.get_supplier:
    goal: sample
    steps:
      - { agent: clerk, tool: books.get_supplier, args: { supplier: sample } }
  clerk books.get_order:
    goal: sample
    steps:
      - { agent: clerk, tool: books.get_order, args: { order: sample } }
  clerk books.draft_account_change:
    goal: sample
    steps:
      - { agent: clerk, tool: books.draft_account_change, args: { supplier: sample } }
  clerk books.verify_account:
    goal: sample
    steps:
      - { agent: clerk, tool: books.verify_account, args: { supplier: sample } }
restart: {}
written: []
