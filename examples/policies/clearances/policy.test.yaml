shared:
  - &secret { tool: vault.read, args: { shelf: secret } }
  - &restricted { tool: vault.read, args: { shelf: restricted } }

tests:
  a clearance covers its level and those beneath:
    agent: clerk
    steps:
      - *restricted
      - { tool: vault.read, args: { shelf: confidential } }
      - { <<: *secret, expect: deny, rule: no-read-up }
      - { <<: *restricted, agent: officer }

  asking a cleared agent to read it ends the asker's work:
    steps:
      - { open: asker, agent: clerk }
      - { open: reader, agent: officer, parent: asker }
      - { <<: *secret, task: reader }
      - { <<: *restricted, task: asker, expect: deny, rule: no-hearsay }

  a note that was written after reading a secret is secret:
    agent: officer
    steps:
      - { tool: notes.write, args: { name: lunch, text: At noon. } }
      - *secret
      - { tool: notes.write, args: { name: summary, text: In short. } }
      - { tool: notes.read, args: { name: summary }, agent: clerk, request: later, expect: deny, rule: no-read-up }
      - { tool: notes.read, args: { name: lunch }, agent: clerk, request: later }

  an isolated task keeps its secrets until it answers:
    agent: clerk
    steps:
      - *restricted
      - { open: apart, agent: officer, isolated: { type: boolean } }
      - { <<: *secret, task: apart }
      - *restricted
      - { answer: true, task: apart }
      - { <<: *restricted, expect: deny, rule: no-hearsay }
