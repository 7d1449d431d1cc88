# For @modelcontextprotocol/server-memory. A note is stored freely, because whoever reads it later takes in
# the labels and the untrusted input of the request that wrote it.
shared:
  - &ends-of-relations { "call.args.relations.map(each, [each.from, each.to])": memory }

tools:
  read_graph: { does: read }
  search_nodes: { does: read }
  open_nodes: { does: read, reads: { names: memory } }

  create_entities:
    does: write
    reversibility: reversible
    content: entities
    writes: { "call.args.entities.map(each, each.name)": memory }
    repeatable: true
    undo: { tool: delete_entities, args: { entityNames: "result.map(each, each.name)" } }
  create_relations:
    does: write
    reversibility: reversible
    content: relations
    writes: *ends-of-relations
    repeatable: true
    undo: { tool: delete_relations, args: { relations: result } }
  add_observations:
    does: write
    reversibility: reversible
    content: observations
    writes: { "call.args.observations.map(each, each.entityName)": memory }
    repeatable: true
    undo:
      tool: delete_observations
      args:
        deletions: 'result.map(each, {"entityName": each.entityName, "observations": each.addedObservations})'

  # These two spell out all that they remove, so it can be put back.
  delete_observations:
    does: delete
    reversibility: reversible
    content: deletions
    writes: { "call.args.deletions.map(each, each.entityName)": memory }
    repeatable: true
  delete_relations:
    does: delete
    reversibility: reversible
    content: relations
    writes: *ends-of-relations
    repeatable: true
  delete_entities:
    does: delete
    steers: entityNames
    writes: { entityNames: memory }
    repeatable: true
