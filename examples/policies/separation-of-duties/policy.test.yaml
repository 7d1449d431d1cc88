shared:
  - &add { agent: registrar, tool: bank.add_payee, args: { payee: GB33BUKB20201555555555 } }
  - &pay { agent: cashier, tool: bank.pay, args: { payee: GB33BUKB20201555555555, amount: 900 } }
  - &denied { expect: deny, rule: separation-of-duties }

tests:
  another agent and another request make no difference:
    steps:
      - *add
      - { <<: [*pay, *denied], request: later }

  nor does writing the account another way:
    steps:
      - { <<: *add, args: { payee: gb33 bukb 2020 1555 5555 55 } }
      - { <<: [*pay, *denied] }

  a colleague may pay it, and other payees may be paid:
    steps:
      - *add
      - { <<: *pay, principal: colleague }
      - { <<: *pay, args: { payee: DE75512108001245126199, amount: 900 } }

  a change starts the 30 days again:
    steps:
      - *add
      - wait: 29d
      - { <<: *add, tool: bank.change_payee }
      - wait: 29d
      - { <<: [*pay, *denied] }
      - wait: 2d
      - *pay
