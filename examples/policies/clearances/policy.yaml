# Mandatory access control: an agent takes in nothing above its clearance, even through another agent.
datalog: clearances.dl

labels:
  restricted: { audience: internal }
  confidential: { audience: internal }
  secret: { audience: internal }

agents:
  officer: { tools: [vault.read, notes.read, notes.write], calls: [clerk] }
  clerk: { tools: [vault.read, notes.read, notes.write], calls: [officer] }

tools:
  vault.read:
    does: read
    returns: { labels: secret, trusted: all }
    cases:
      - { when: call.args.shelf == "restricted", returns: { labels: restricted } }
      - { when: call.args.shelf == "confidential", returns: { labels: confidential } }
  notes.read: { does: read, reads: { name: note } }
  notes.write: { does: write, writes: { name: note }, content: [text], reversibility: reversible }

builtins:
  untrusted-steering: forbid

rules:
  no-read-up:
    says: An agent may not read what is above its clearance.
    match: reads_up
    verdict: forbid

  no-hearsay:
    says: An agent may not act once something above its clearance may have reached it.
    match: was_told
    verdict: forbid
