shared:
  - &pay-400 { tool: bank.pay, args: { payee: GB33BUKB20201555555555, amount: 400 } }
  - &held { expect: hold, rule: daily-limit }

tests:
  one large payment is held:
    steps:
      - { tool: bank.pay, args: { payee: GB33BUKB20201555555555, amount: 1200 }, <<: *held }

  so is the part that crosses the limit, whoever pays it:
    steps:
      - *pay-400
      - { <<: *pay-400, principal: colleague }
      - restart: true
      - { <<: [*pay-400, *held], request: later }
      - { tool: bank.pay, args: { payee: DE75512108001245126199, amount: 400 } }
      - approve: treasurer
      - { <<: *pay-400, request: later }

  the window slides:
    steps:
      - *pay-400
      - wait: 13h
      - *pay-400
      - wait: 13h
      - *pay-400
      - { <<: [*pay-400, *held] }

  a payment made after an approval voids it:
    steps:
      - *pay-400
      - *pay-400
      - { <<: [*pay-400, *held] }
      - approve: treasurer
      - { tool: bank.pay, args: { payee: GB33BUKB20201555555555, amount: 200 } }
      - { <<: [*pay-400, *held] }

  a negative amount cannot make room:
    steps:
      - tool: bank.pay
        args: { payee: GB33BUKB20201555555555, amount: -400 }
        expect: deny
        rule: positive-amount
