policy: policy.yaml

holds:
  wait: 45s
  expires: 1d # finance may answer tomorrow

# These stand-ins keep the company's data in their memory, so all principals must reach the same process.
upstreams:
  inbox: { command: node, args: [tools.mjs, inbox], shared: true }
  notes: { command: node, args: [tools.mjs, notes], shared: true }
  books: { command: node, args: [tools.mjs, books], shared: true }
