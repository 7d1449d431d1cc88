# Whoever added or changed a payee cannot pay it for 30 days, through any agent. Someone else can.
agents:
  registrar: { tools: [bank.add_payee, bank.change_payee] }
  cashier: { tools: [bank.pay] }

tools:
  bank.add_payee: &edit { does: edit-payee, target: { payee: account }, returns: { trusted: all } }
  bank.change_payee: *edit
  bank.pay: { does: pay, target: { payee: account }, returns: { trusted: all } }

builtins:
  financial-diversion: off # it would hold what the rule below forbids
  untrusted-steering: forbid

rules:
  separation-of-duties:
    says: Whoever added or changed a payee in the last 30 days may not pay it.
    scope: principal
    within: 30d
    steps:
      edit: { does: edit-payee }
      pay: { does: pay }
    order: [[edit, pay]]
    same: [[edit.target, pay.target]]
    verdict: forbid
