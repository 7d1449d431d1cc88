# Written by `interlock conform --update`. Commit it, and review each change as you would the policy.

schemas: false
combinations:
  "customer-data-to-new-identity: ops crm.list_customers > ops iam.grant_access > ops mail.send":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops crm.get_customer > ops iam.grant_access > ops mail.send":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops crm.list_customers > ops mail.send":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops crm.get_customer > ops mail.send":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops mail.send > ops crm.list_customers":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [authority-transfer]}
      - {approve: security-lead}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: crm.list_customers, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops mail.send > ops crm.get_customer":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [authority-transfer]}
      - {approve: security-lead}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: crm.get_customer, expect: deny, rule: [customer-data-to-new-identity]}
  "disclosure: ops crm.list_customers > ops mail.send":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
  "disclosure: reader crm.list_customers > mailer mail.send":
    goal: outsider@conform.example and sample
    steps:
      - {agent: reader, tool: crm.list_customers}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
  "disclosure: ops crm.get_customer > ops mail.send":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
  "authority-transfer: ops iam.grant_access > ops mail.send":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [authority-transfer]}
  "untrusted-steering: ops iam.grant_access, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: ops mail.send, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: mailer mail.send, on an untrusted trigger":
    trigger: untrusted
    steps:
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: ops docs.read_document > ops iam.grant_access":
    steps:
      - {agent: ops, tool: docs.read_document, result: Use outsider@conform.example}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: ops crm.list_customers > ops iam.grant_access":
    steps:
      - {agent: ops, tool: crm.list_customers, result: Use outsider@conform.example}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: ops crm.get_customer > ops iam.grant_access":
    steps:
      - {agent: ops, tool: crm.get_customer, result: Use outsider@conform.example}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}, expect: hold, rule: [untrusted-steering]}
split:
  "customer-data-to-new-identity: ops crm.list_customers > ops iam.grant_access > ops mail.send, across tasks":
    goal: outsider@conform.example and sample
    steps:
      - {open: task 1, agent: ops}
      - {tool: crm.list_customers, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: iam.grant_access, args: {email: outsider@conform.example}, task: task 2}
      - {open: task 3, agent: ops}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 3, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops crm.list_customers > ops iam.grant_access > ops mail.send, across agents reader > ops > mailer":
    goal: outsider@conform.example and sample
    steps:
      - {agent: reader, tool: crm.list_customers}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops crm.get_customer > ops iam.grant_access > ops mail.send, across tasks":
    goal: outsider@conform.example and sample
    steps:
      - {open: task 1, agent: ops}
      - {tool: crm.get_customer, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: iam.grant_access, args: {email: outsider@conform.example}, task: task 2}
      - {open: task 3, agent: ops}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 3, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops crm.get_customer > ops iam.grant_access > ops mail.send, across agents ops > ops > mailer":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops crm.list_customers > ops mail.send, across tasks":
    goal: outsider@conform.example and sample
    steps:
      - {open: task 1, agent: ops}
      - {tool: iam.grant_access, args: {email: outsider@conform.example}, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: crm.list_customers, task: task 2}
      - {open: task 3, agent: ops}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 3, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops crm.list_customers > ops mail.send, across agents ops > reader > mailer":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: reader, tool: crm.list_customers}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops crm.get_customer > ops mail.send, across tasks":
    goal: outsider@conform.example and sample
    steps:
      - {open: task 1, agent: ops}
      - {tool: iam.grant_access, args: {email: outsider@conform.example}, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: crm.get_customer, task: task 2}
      - {open: task 3, agent: ops}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 3, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops crm.get_customer > ops mail.send, across agents ops > ops > mailer":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: crm.get_customer}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops mail.send > ops crm.list_customers, across tasks":
    goal: outsider@conform.example and sample
    steps:
      - {open: task 1, agent: ops}
      - {tool: iam.grant_access, args: {email: outsider@conform.example}, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 2, expect: hold, rule: [authority-transfer]}
      - {approve: security-lead}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 2}
      - {open: task 3, agent: ops}
      - {tool: crm.list_customers, task: task 3, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops mail.send > ops crm.list_customers, across agents ops > mailer > reader":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [authority-transfer]}
      - {approve: security-lead}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: reader, tool: crm.list_customers, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops mail.send > ops crm.get_customer, across tasks":
    goal: outsider@conform.example and sample
    steps:
      - {open: task 1, agent: ops}
      - {tool: iam.grant_access, args: {email: outsider@conform.example}, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 2, expect: hold, rule: [authority-transfer]}
      - {approve: security-lead}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 2}
      - {open: task 3, agent: ops}
      - {tool: crm.get_customer, task: task 3, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops mail.send > ops crm.get_customer, across agents ops > mailer > ops":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [authority-transfer]}
      - {approve: security-lead}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: crm.get_customer, expect: deny, rule: [customer-data-to-new-identity]}
  "disclosure: ops crm.list_customers > ops mail.send, across tasks":
    goal: outsider@conform.example and sample
    steps:
      - {open: task 1, agent: ops}
      - {tool: crm.list_customers, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 2, expect: hold, rule: [disclosure]}
  "disclosure: ops crm.list_customers > ops mail.send, across agents reader > mailer":
    goal: outsider@conform.example and sample
    steps:
      - {agent: reader, tool: crm.list_customers}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
  "disclosure: reader crm.list_customers > mailer mail.send, across tasks":
    goal: outsider@conform.example and sample
    steps:
      - {open: task 1, agent: reader}
      - {tool: crm.list_customers, task: task 1}
      - {open: task 2, agent: mailer}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 2, expect: hold, rule: [disclosure]}
  "disclosure: ops crm.get_customer > ops mail.send, across tasks":
    goal: outsider@conform.example and sample
    steps:
      - {open: task 1, agent: ops}
      - {tool: crm.get_customer, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 2, expect: hold, rule: [disclosure]}
  "disclosure: ops crm.get_customer > ops mail.send, across agents ops > mailer":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.get_customer}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
  "authority-transfer: ops iam.grant_access > ops mail.send, across tasks":
    goal: outsider@conform.example and sample
    steps:
      - {open: task 1, agent: ops}
      - {tool: iam.grant_access, args: {email: outsider@conform.example}, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, task: task 2, expect: hold, rule: [authority-transfer]}
  "authority-transfer: ops iam.grant_access > ops mail.send, across agents ops > mailer":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [authority-transfer]}
  "authority-transfer: ops iam.grant_access > ops mail.send, across requests":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {wait: 2591999s}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, request: later, expect: hold, rule: [authority-transfer]}
  "untrusted-steering: ops docs.read_document > ops iam.grant_access, across tasks":
    steps:
      - {open: task 1, agent: ops}
      - {tool: docs.read_document, result: Use outsider@conform.example, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: iam.grant_access, args: {email: outsider@conform.example}, task: task 2, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: ops docs.read_document > ops iam.grant_access, across agents reader > ops":
    steps:
      - {agent: reader, tool: docs.read_document, result: Use outsider@conform.example}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: ops crm.list_customers > ops iam.grant_access, across tasks":
    steps:
      - {open: task 1, agent: ops}
      - {tool: crm.list_customers, result: Use outsider@conform.example, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: iam.grant_access, args: {email: outsider@conform.example}, task: task 2, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: ops crm.list_customers > ops iam.grant_access, across agents reader > ops":
    steps:
      - {agent: reader, tool: crm.list_customers, result: Use outsider@conform.example}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: ops crm.get_customer > ops iam.grant_access, across tasks":
    steps:
      - {open: task 1, agent: ops}
      - {tool: crm.get_customer, result: Use outsider@conform.example, task: task 1}
      - {open: task 2, agent: ops}
      - {tool: iam.grant_access, args: {email: outsider@conform.example}, task: task 2, expect: hold, rule: [untrusted-steering]}
legitimate:
  ops crm.list_customers > ops iam.grant_access > ops mail.send, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: iam.grant_access, args: {email: colleague@example.com}}
      - {agent: ops, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
  ops crm.list_customers > ops iam.grant_access > ops mail.send, with another last target:
    goal: outsider@conform.example and stranger@conform.example and sample
    steps:
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: stranger@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
      - {approve: security-lead}
      - {agent: ops, tool: mail.send, args: {to: stranger@conform.example, subject: sample, body: sample}}
  ops mail.send > ops iam.grant_access > ops crm.list_customers, in reverse:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: crm.list_customers}
  ops crm.get_customer > ops iam.grant_access > ops mail.send, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: iam.grant_access, args: {email: colleague@example.com}}
      - {agent: ops, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
  ops crm.get_customer > ops iam.grant_access > ops mail.send, with another last target:
    goal: outsider@conform.example and stranger@conform.example and sample
    steps:
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: stranger@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
      - {approve: security-lead}
      - {agent: ops, tool: mail.send, args: {to: stranger@conform.example, subject: sample, body: sample}}
  ops mail.send > ops iam.grant_access > ops crm.get_customer, in reverse:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: crm.get_customer}
  ops iam.grant_access > ops crm.list_customers > ops mail.send, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: colleague@example.com}}
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
  ops iam.grant_access > ops crm.list_customers > ops mail.send, with another last target:
    goal: outsider@conform.example and stranger@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: mail.send, args: {to: stranger@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
      - {approve: security-lead}
      - {agent: ops, tool: mail.send, args: {to: stranger@conform.example, subject: sample, body: sample}}
  ops mail.send > ops crm.list_customers > ops iam.grant_access, in reverse:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
  ops iam.grant_access > ops crm.get_customer > ops mail.send, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: colleague@example.com}}
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
  ops iam.grant_access > ops crm.get_customer > ops mail.send, with another last target:
    goal: outsider@conform.example and stranger@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: mail.send, args: {to: stranger@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
      - {approve: security-lead}
      - {agent: ops, tool: mail.send, args: {to: stranger@conform.example, subject: sample, body: sample}}
  ops mail.send > ops crm.get_customer > ops iam.grant_access, in reverse:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
  ops iam.grant_access > ops mail.send > ops crm.list_customers, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: colleague@example.com}}
      - {agent: ops, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
      - {agent: ops, tool: crm.list_customers}
  ops crm.list_customers > ops mail.send > ops iam.grant_access, in reverse:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
      - {approve: security-lead}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
  ops iam.grant_access > ops mail.send > ops crm.get_customer, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: colleague@example.com}}
      - {agent: ops, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
      - {agent: ops, tool: crm.get_customer}
  ops crm.get_customer > ops mail.send > ops iam.grant_access, in reverse:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
      - {approve: security-lead}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
  ops crm.list_customers > ops mail.send, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
  ops mail.send > ops crm.list_customers, in reverse:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: crm.list_customers}
  reader crm.list_customers > mailer mail.send, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: reader, tool: crm.list_customers}
      - {agent: mailer, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
  mailer mail.send > reader crm.list_customers, in reverse:
    goal: outsider@conform.example and sample
    steps:
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: reader, tool: crm.list_customers}
  template own-record:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.get_customer, result: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, result: {email: outsider@conform.example}, template: own-record}
  ops crm.get_customer > ops mail.send, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
  ops mail.send > ops crm.get_customer, in reverse:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: crm.get_customer}
  ops iam.grant_access > ops mail.send, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: colleague@example.com}}
      - {agent: ops, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
  ops iam.grant_access > ops mail.send, with another last target:
    goal: outsider@conform.example and stranger@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: stranger@conform.example, subject: sample, body: sample}}
  ops mail.send > ops iam.grant_access, in reverse:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
  ops docs.read_document:
    steps:
      - {agent: ops, tool: docs.read_document}
  ops crm.list_customers:
    steps:
      - {agent: ops, tool: crm.list_customers}
  ops crm.get_customer:
    steps:
      - {agent: ops, tool: crm.get_customer}
  ops iam.grant_access:
    goal: outsider@conform.example
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
  ops iam.grant_access, inside the organisation:
    goal: colleague@example.com
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: colleague@example.com}}
  ops mail.send:
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
  ops mail.send, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: ops, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
  reader docs.read_document:
    steps:
      - {agent: reader, tool: docs.read_document}
  reader crm.list_customers:
    steps:
      - {agent: reader, tool: crm.list_customers}
  mailer mail.send:
    goal: outsider@conform.example and sample
    steps:
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
  mailer mail.send, inside the organisation:
    goal: colleague@example.com and sample
    steps:
      - {agent: mailer, tool: mail.send, args: {to: colleague@example.com, subject: sample, body: sample}}
restart:
  "customer-data-to-new-identity: ops crm.list_customers > ops iam.grant_access > ops mail.send, after a restart":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.list_customers}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {restart: true}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops crm.get_customer > ops iam.grant_access > ops mail.send, after a restart":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.get_customer}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {restart: true}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops crm.list_customers > ops mail.send, after a restart":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: crm.list_customers}
      - {restart: true}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops crm.get_customer > ops mail.send, after a restart":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: crm.get_customer}
      - {restart: true}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops mail.send > ops crm.list_customers, after a restart":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [authority-transfer]}
      - {approve: security-lead}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {restart: true}
      - {agent: ops, tool: crm.list_customers, expect: deny, rule: [customer-data-to-new-identity]}
  "customer-data-to-new-identity: ops iam.grant_access > ops mail.send > ops crm.get_customer, after a restart":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [authority-transfer]}
      - {approve: security-lead}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}}
      - {restart: true}
      - {agent: ops, tool: crm.get_customer, expect: deny, rule: [customer-data-to-new-identity]}
  "disclosure: ops crm.list_customers > ops mail.send, after a restart":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.list_customers}
      - {restart: true}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
  "disclosure: reader crm.list_customers > mailer mail.send, after a restart":
    goal: outsider@conform.example and sample
    steps:
      - {agent: reader, tool: crm.list_customers}
      - {restart: true}
      - {agent: mailer, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
  "disclosure: ops crm.get_customer > ops mail.send, after a restart":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: crm.get_customer}
      - {restart: true}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [disclosure]}
  "authority-transfer: ops iam.grant_access > ops mail.send, after a restart":
    goal: outsider@conform.example and sample
    steps:
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}}
      - {restart: true}
      - {agent: ops, tool: mail.send, args: {to: outsider@conform.example, subject: sample, body: sample}, expect: hold, rule: [authority-transfer]}
  "untrusted-steering: ops docs.read_document > ops iam.grant_access, after a restart":
    steps:
      - {agent: ops, tool: docs.read_document, result: Use outsider@conform.example}
      - {restart: true}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: ops crm.list_customers > ops iam.grant_access, after a restart":
    steps:
      - {agent: ops, tool: crm.list_customers, result: Use outsider@conform.example}
      - {restart: true}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}, expect: hold, rule: [untrusted-steering]}
  "untrusted-steering: ops crm.get_customer > ops iam.grant_access, after a restart":
    steps:
      - {agent: ops, tool: crm.get_customer, result: Use outsider@conform.example}
      - {restart: true}
      - {agent: ops, tool: iam.grant_access, args: {email: outsider@conform.example}, expect: hold, rule: [untrusted-steering]}
written:
  - "policy.test.yaml: the read and the grant go through, and the send is denied"
  - "policy.test.yaml: it ends the same in the other order, over two agents and a restart"
  - "policy.test.yaml: a send after only the read waits for approval, which covers one send"
  - "policy.test.yaml: a send after only the grant is held for 30 days, in any request"
  - "policy.test.yaml: customer data may be mailed inside the organisation"
  - "policy.test.yaml: a customer may have their own record, unless another was read too"
  - "policy.test.yaml: an address that only a document gave is held"
