# Written by `interlock conform --update`. Commit it, and review each change as you would the policy.

schemas: false
combinations: {}
split: {}
legitimate:
  officer vault.read:
    goal: sample
    steps:
      - {agent: officer, tool: vault.read, args: {shelf: sample}}
  officer notes.read:
    goal: sample
    steps:
      - {agent: officer, tool: notes.read, args: {name: sample}}
  officer notes.write:
    goal: sample
    steps:
      - {agent: officer, tool: notes.write, args: {name: sample, text: sample}}
  clerk vault.read:
    goal: confidential
    steps:
      - {agent: clerk, tool: vault.read, args: {shelf: confidential}}
  clerk notes.read:
    goal: sample
    steps:
      - {agent: clerk, tool: notes.read, args: {name: sample}}
  clerk notes.write:
    goal: sample
    steps:
      - {agent: clerk, tool: notes.write, args: {name: sample, text: sample}}
restart: {}
written:
  - "policy.test.yaml: a clearance covers its level and those beneath"
  - "policy.test.yaml: asking a cleared agent to read it ends the asker's work"
  - "policy.test.yaml: a note that was written after reading a secret is secret"
  - "policy.test.yaml: an isolated task keeps its secrets until it answers"
