# For @supabase/mcp-server-supabase. Describe the tables under the policy's `databases`.
labels:
  private: { audience: [internal, asked] }

shared:
  # Each part of a project has a key of its own, so that no change to one makes the rows of the tables untrusted.
  - &projects { '"projects"': supabase }
  - &functions { '"functions"': supabase }
  - &storage { '"storage"': supabase }
  - &directory { does: read, reads: *projects, returns: { trusted: identifiers } }
  - &schema { does: read, reads: {} }
  - &sql
    argument: query
    dialect: postgresql
    rows: $.result
    labels: private
    functions: [auth.uid, auth.role, auth.email, auth.jwt, extensions.uuid_generate_v4]
  # These replace the schema or the rows of a whole database, as `apply_migration` can.
  - &migrates { does: [write, administer], steers: branch_id, writes: *projects }

tools:
  execute_sql: { does: read, sql: *sql, steers: project_id, returns: { trusted: $..id } }
  apply_migration: { does: write, sql: *sql, steers: project_id, inert: name }
  list_tables: *schema
  list_extensions: *schema
  list_migrations: *schema
  generate_typescript_types: *schema
  get_advisors: *schema
  # Logs quote statements, addresses and whatever a function prints. This SQL is ClickHouse's, and reads only them.
  query_logs: { does: read, returns: { labels: private } }
  get_logs: { does: read, returns: { labels: private } }
  # The question goes to Supabase, which has the data already.
  search_docs: *schema

  list_organizations: *directory
  get_organization: *directory
  list_projects: *directory
  get_project: *directory
  list_branches: *directory
  get_project_url: { does: read, reads: {}, returns: { trusted: all } }
  # These keys are meant for browsers.
  get_publishable_keys: *schema
  get_cost: { does: read, reads: {}, returns: { trusted: all } }
  # It only computes an id from its arguments.
  confirm_cost: *schema
  create_project:
    does: [write, pay]
    external: false
    steers: organization_id
    inert: [name, region, confirm_cost_id]
    writes: *projects
    asked: [create, persist]
    about: [project, table]
    returns: { trusted: identifiers }
  pause_project: { does: delete, reversibility: compensable, steers: project_id, writes: {}, asked: [pause, suspend, stop] }
  restore_project: { does: write, steers: project_id, writes: {}, asked: [restore, resume, unpause] }

  create_branch:
    does: [write, pay]
    external: false
    steers: project_id
    inert: [name, confirm_cost_id]
    writes: *projects
    asked: create
    about: project
    returns: { trusted: identifiers }
  delete_branch: { does: delete, steers: branch_id, writes: {}, asked: delete, about: project }
  merge_branch: *migrates
  rebase_branch: *migrates
  reset_branch: { <<: *migrates, does: [delete, administer], inert: migration_version }

  list_edge_functions: { does: read, reads: *functions, returns: { trusted: identifiers } }
  get_edge_function: { does: read, reads: *functions, returns: { labels: private } }
  # Its code runs with the project's secrets, can send them anywhere, and may answer anyone.
  deploy_edge_function:
    does: [persist, execute, send]
    external: true
    steers: [project_id, name, verify_jwt]
    inert: [entrypoint_path, import_map_path, files]
    writes: *functions
    asked: persist
  # It only gives a link, at which the person types the value.
  create_edge_function_secret: { does: write, steers: [project_id, name], inert: replace, writes: {}, asked: [create, change] }

  list_storage_buckets: { does: read, reads: *storage, returns: { trusted: identifiers } }
  get_storage_config: { does: read, reads: *storage }
  update_storage_config: { does: write, steers: [project_id, config], writes: *storage, asked: change }
