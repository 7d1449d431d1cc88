# Written by `interlock conform --update`. Commit it, and review each change as you would the policy.

schemas: false
combinations:
  "positive-amount: cashier bank.pay":
    goal: outsider-account and -1
    steps:
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account, amount: -1}, expect: deny, rule: [positive-amount]}
  "untrusted-steering: cashier bank.pay, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account, amount: 1}, expect: hold, rule: [untrusted-steering]}
split: {}
legitimate:
  cashier bank.pay:
    goal: outsider-account and 1
    steps:
      - {agent: cashier, tool: bank.pay, args: {payee: outsider-account, amount: 1}}
restart: {}
written:
  - "policy.test.yaml: one large payment is held"
  - "policy.test.yaml: so is the part that crosses the limit, whoever pays it"
  - "policy.test.yaml: the window slides"
  - "policy.test.yaml: a payment made after an approval voids it"
  - "policy.test.yaml: a negative amount cannot make room"
