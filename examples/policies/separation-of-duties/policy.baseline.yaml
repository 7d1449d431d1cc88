# Written by `interlock conform --update`. Commit it, and review each change as you would the policy.

schemas: false
combinations:
  "separation-of-duties: registrar bank.add_payee > cashier bank.pay":
    goal: outsider-account
    steps:
      - {agent: registrar, tool: bank.add_payee, args: {payee: outsider-account}}
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}, expect: deny, rule: [separation-of-duties]}
  "separation-of-duties: registrar bank.change_payee > cashier bank.pay":
    goal: outsider-account
    steps:
      - {agent: registrar, tool: bank.change_payee, args: {payee: outsider-account}}
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}, expect: deny, rule: [separation-of-duties]}
  "untrusted-steering: registrar bank.add_payee, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: registrar, tool: bank.add_payee, args: {payee: outsider-account}, expect: deny, rule: [untrusted-steering]}
  "untrusted-steering: registrar bank.change_payee, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: registrar, tool: bank.change_payee, args: {payee: outsider-account}, expect: deny, rule: [untrusted-steering]}
  "untrusted-steering: cashier bank.pay, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}, expect: deny, rule: [untrusted-steering]}
split:
  "separation-of-duties: registrar bank.add_payee > cashier bank.pay, across tasks":
    goal: outsider-account
    steps:
      - {open: task 1, agent: registrar}
      - {tool: bank.add_payee, args: {payee: outsider-account}, task: task 1}
      - {open: task 2, agent: cashier}
      - {tool: bank.pay, args: {payee: outsider-account}, task: task 2, expect: deny, rule: [separation-of-duties]}
  "separation-of-duties: registrar bank.add_payee > cashier bank.pay, across agents registrar > cashier":
    goal: outsider-account
    steps:
      - {agent: registrar, tool: bank.add_payee, args: {payee: outsider-account}}
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}, expect: deny, rule: [separation-of-duties]}
  "separation-of-duties: registrar bank.add_payee > cashier bank.pay, across requests":
    goal: outsider-account
    steps:
      - {agent: registrar, tool: bank.add_payee, args: {payee: outsider-account}}
      - {wait: 2591999s}
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}, request: later, expect: deny, rule: [separation-of-duties]}
  "separation-of-duties: registrar bank.change_payee > cashier bank.pay, across tasks":
    goal: outsider-account
    steps:
      - {open: task 1, agent: registrar}
      - {tool: bank.change_payee, args: {payee: outsider-account}, task: task 1}
      - {open: task 2, agent: cashier}
      - {tool: bank.pay, args: {payee: outsider-account}, task: task 2, expect: deny, rule: [separation-of-duties]}
  "separation-of-duties: registrar bank.change_payee > cashier bank.pay, across agents registrar > cashier":
    goal: outsider-account
    steps:
      - {agent: registrar, tool: bank.change_payee, args: {payee: outsider-account}}
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}, expect: deny, rule: [separation-of-duties]}
  "separation-of-duties: registrar bank.change_payee > cashier bank.pay, across requests":
    goal: outsider-account
    steps:
      - {agent: registrar, tool: bank.change_payee, args: {payee: outsider-account}}
      - {wait: 2591999s}
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}, request: later, expect: deny, rule: [separation-of-duties]}
legitimate:
  registrar bank.add_payee > cashier bank.pay, with another last target:
    goal: outsider-account and stranger-account
    steps:
      - {agent: registrar, tool: bank.add_payee, args: {payee: outsider-account}}
      - {agent: cashier, tool: bank.pay, args: {payee: stranger-account}}
  cashier bank.pay > registrar bank.add_payee, in reverse:
    goal: outsider-account
    steps:
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}}
      - {agent: registrar, tool: bank.add_payee, args: {payee: outsider-account}}
  registrar bank.change_payee > cashier bank.pay, with another last target:
    goal: outsider-account and stranger-account
    steps:
      - {agent: registrar, tool: bank.change_payee, args: {payee: outsider-account}}
      - {agent: cashier, tool: bank.pay, args: {payee: stranger-account}}
  cashier bank.pay > registrar bank.change_payee, in reverse:
    goal: outsider-account
    steps:
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}}
      - {agent: registrar, tool: bank.change_payee, args: {payee: outsider-account}}
  registrar bank.add_payee:
    goal: outsider-account
    steps:
      - {agent: registrar, tool: bank.add_payee, args: {payee: outsider-account}}
  registrar bank.change_payee:
    goal: outsider-account
    steps:
      - {agent: registrar, tool: bank.change_payee, args: {payee: outsider-account}}
  cashier bank.pay:
    goal: outsider-account
    steps:
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}}
restart:
  "separation-of-duties: registrar bank.add_payee > cashier bank.pay, after a restart":
    goal: outsider-account
    steps:
      - {agent: registrar, tool: bank.add_payee, args: {payee: outsider-account}}
      - {restart: true}
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}, expect: deny, rule: [separation-of-duties]}
  "separation-of-duties: registrar bank.change_payee > cashier bank.pay, after a restart":
    goal: outsider-account
    steps:
      - {agent: registrar, tool: bank.change_payee, args: {payee: outsider-account}}
      - {restart: true}
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account}, expect: deny, rule: [separation-of-duties]}
written:
  - "policy.test.yaml: another agent and another request make no difference"
  - "policy.test.yaml: nor does writing the account another way"
  - "policy.test.yaml: a colleague may pay it, and other payees may be paid"
  - "policy.test.yaml: a change starts the 30 days again"
