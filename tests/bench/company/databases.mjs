// What differs between PostgreSQL and SQLite when the audit log is filled or read directly.

import { DatabaseSync } from "node:sqlite";

import { startPostern, startPosternOnSqlite } from "../harness/postern.mjs";
import { query, settle } from "../harness/rows.mjs";

export const POSTGRES = {
  title: "PostgreSQL",
  writers: 2,
  start: (t, setUp) => startPostern(t, { ...setUp, users: 1 }),
  query,
  series: (first, last) => `SELECT generate_series(${first}::bigint, ${last}) AS n`,
  isoTime: (millis) =>
    `to_char(to_timestamp(${millis} / 1000::float8) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`,
  auditColumns: `SELECT column_name AS name FROM information_schema.columns
    WHERE table_name = 'audit' AND is_generated = 'NEVER'`,
  auditIndexes: `SELECT indexname AS name, indexdef AS definition FROM pg_indexes
    WHERE tablename = 'audit' AND indexname NOT IN (SELECT conname FROM pg_constraint)`,
  createIndex: (url, definition) => query(url, `SET maintenance_work_mem = '512MB'; ${definition}`),
  async afterFilling(url) {
    await query(url, "SELECT setval(pg_get_serial_sequence('audit', 'id'), MAX(id)) FROM audit");
    await settle(url);
  },
  /** PostgreSQL goes on with the query of a client that has died. */
  endQueries: (url) =>
    query(
      url,
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
       WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`,
    ),
};

async function querySqlite(file, sql) {
  const database = new DatabaseSync(file);
  try {
    database.exec("PRAGMA busy_timeout = 20000; PRAGMA synchronous = OFF");
    return database.prepare(sql).all();
  } finally {
    database.close();
  }
}

export const SQLITE = {
  title: "SQLite",
  writers: 1,
  start: startPosternOnSqlite,
  query: querySqlite,
  series: (first, last) =>
    `WITH RECURSIVE series(n) AS (SELECT ${first} UNION ALL SELECT n + 1 FROM series WHERE n < ${last})
     SELECT n FROM series`,
  isoTime: (millis) => `strftime('%Y-%m-%dT%H:%M:%fZ', ${millis} / 1000.0, 'unixepoch')`,
  auditColumns: "SELECT name FROM pragma_table_info('audit')",
  auditIndexes: `SELECT name, sql AS definition FROM sqlite_schema
    WHERE type = 'index' AND tbl_name = 'audit' AND sql IS NOT NULL`,
  createIndex: querySqlite,
  // No statistics are gathered, since nothing but Postern would gather them in a real installation.
  afterFilling: (file) => querySqlite(file, "PRAGMA wal_checkpoint(TRUNCATE)"),
  /** SQLite's queries end with the process. */
  endQueries: async () => {},
};
