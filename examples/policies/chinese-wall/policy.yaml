# An adviser may open any client's files, but from then on none of that client's competitors.
values:
  sector: { north-bank: banking, south-bank: banking, east-oil: energy, west-oil: energy }

agents:
  analyst: { tools: [research.open_file] }
  assistant: { tools: [research.open_file] }

tools:
  research.open_file: { does: read }

rules:
  known-client:
    says: Only the files of a client whose sector is listed can be opened.
    steps:
      open: { tool: research.open_file, when: "!(open.args.client in values.sector)" }
    verdict: forbid

  chinese-wall:
    says: Whoever has seen one client's files may not see a competitor's.
    scope: principal
    steps:
      # While the wall holds, the latest file in a sector speaks for all the earlier ones.
      seen: { tool: research.open_file, latest: true }
      open: { tool: research.open_file }
    order: [[seen, open]]
    same: [["values.sector[seen.args.client]", "values.sector[open.args.client]"]]
    where: seen.args.client != open.args.client
    verdict: forbid
