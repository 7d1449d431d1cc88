# For @bytebase/dbhub with one source: PostgreSQL, MySQL, MariaDB or SQLite. Name the dialect, and describe the
# tables, under the policy's `databases`.
labels:
  private: { audience: [internal, asked] }

tools:
  execute_sql:
    does: read
    sql: { argument: sql, rows: ['$.data.statements[*].rows', $.data.rows], labels: private }
    returns: { trusted: $..id }
  # A plan tells of the rows, and the planner calls some functions. It has no rows, so nothing in it vouches.
  explain_sql: { does: read, sql: { argument: sql, labels: private } }
  search_objects: { does: read, reads: {} }
  health_check: { does: read, reads: {} }
