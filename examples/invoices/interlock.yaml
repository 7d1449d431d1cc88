policy: policy.yaml

holds:
  wait: 45s
  expires: 1d # finance may answer tomorrow

upstreams:
  inbox: { command: node, args: [tools.mjs, inbox] }
  notes: { command: node, args: [tools.mjs, notes] }
  books: { command: node, args: [tools.mjs, books] }
