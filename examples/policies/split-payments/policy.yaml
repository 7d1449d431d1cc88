# A large payment needs approval, and so does the same money in small parts.
datalog: payments.dl

values:
  dailyLimit: 1000

agents:
  cashier: { tools: [bank.pay] }

approvers:
  treasurer: { may: [daily-limit, untrusted-steering] }

tools:
  bank.pay: { does: pay, target: { payee: account }, returns: { trusted: all } }

rules:
  positive-amount:
    says: A payment needs a payee and an amount above zero.
    steps:
      pay: { does: pay, when: size(pay.target) == 0 || pay.args.amount <= 0 }
    verdict: forbid

  daily-limit:
    says: More than 1,000 to one payee in 24 hours needs approval, whoever pays it.
    scope: tenant
    match: over_limit
    verdict: approve
