# Written by `interlock conform --update`. Commit it, and review each change as you would the policy.

schemas: false
combinations:
  "known-client: analyst research.open_file":
    goal: sample
    steps:
      - {agent: analyst, tool: research.open_file, args: {client: sample}, expect: deny, rule: [known-client]}
  "known-client: assistant research.open_file":
    goal: sample
    steps:
      - {agent: assistant, tool: research.open_file, args: {client: sample}, expect: deny, rule: [known-client]}
split: {}
legitimate: {}
restart: {}
written:
  - "policy.test.yaml: one client in each sector is open"
  - "policy.test.yaml: the wall outlasts the agent, the request, a restart and a year"
  - "policy.test.yaml: another adviser may take the competitor"
  - "policy.test.yaml: a client with no sector is closed"
