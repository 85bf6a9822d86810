// A Postern with a long audit log, and an admin to read it.

import { waitFor } from "../../e2e/harness/lifetime.mjs";
import { FIRST_USER } from "../harness/postern.mjs";
import { figure, progress } from "../harness/report.mjs";
import { DAY_MS, DAYS, insertRows, KNOWN_COLUMNS } from "./audit-rows.mjs";
import { COMPANY } from "./set-up.mjs";

const ROWS_AT_A_TIME = 50_000;
const CATCH_UP_SECONDS = 240;
const BLOCK_ROWS = 100_000;

/** `database` is one of databases.mjs. The first of `people` is the admin. */
export async function startWithAuditLog(t, database, rows, setUp) {
  const postern = await database.start(t, { ...COMPANY, ...setUp });
  await postern.gateway.cli(["user", "promote", FIRST_USER.email]);
  await postern.stop();
  const began = Date.now();
  await fill(database, postern.database, rows);
  progress(`  storing ${figure(rows)} audit rows took ${figure((Date.now() - began) / 1000)} s`);
  await postern.start();
  await waitUntilSummed(database, postern.database, rows);
  return postern;
}

/** The columns and indexes are those that the migrations have made. Triggers stay in force. */
async function fill(database, place, rows) {
  const query = (sql) => database.query(place, sql);
  const stored = (await query(database.auditColumns)).map(({ name }) => name);
  const columns = stored.filter((name) => KNOWN_COLUMNS.includes(name));
  const unknown = stored.filter((name) => !KNOWN_COLUMNS.includes(name));
  if (unknown.length > 0) progress(`  audit-rows.mjs has no values for the columns ${unknown.join(", ")}`);

  // The rows of the set-up go, since they would be the first by number and the last by time.
  const [{ id: lastId }] = await query("SELECT MAX(id) AS id FROM audit");
  await query("DELETE FROM audit");
  // Building an index once is much faster than keeping it up to date row by row.
  const indexes = await query(database.auditIndexes);
  for (const { name } of indexes) await query(`DROP INDEX "${name}"`);

  const log = { rows, lastId, beganAt: Date.now() - DAYS * DAY_MS };
  let next = 1;
  const keepInserting = async () => {
    while (next <= rows) {
      const first = next;
      next += ROWS_AT_A_TIME;
      await query(insertRows(database, columns, log, first, Math.min(next - 1, rows)));
    }
  };
  await Promise.all(Array.from({ length: database.writers }, keepInserting));

  for (const { definition } of indexes) await database.createIndex(place, definition);
  await database.afterFilling(place);
}

/** The number of calls that the Usage page sums up. */
export function callsOn(html) {
  const [, calls = "0"] = html.match(/>([\d,]+) calls<\/span>/) ?? [];
  return Number(calls.replaceAll(",", ""));
}

/** Postern sums the log in the background, and must have caught up before anything is timed. */
async function waitUntilSummed(database, place, rows) {
  const began = Date.now();
  // Only the last block, and the one that the last hour may reach into, are left unsummed.
  const wanted = Math.floor(rows / BLOCK_ROWS) - 1;
  const summed = async () => (await database.query(place, "SELECT id FROM audit_blocks")).length;
  await waitFor("the log to be summed", async () => (await summed()) >= wanted, CATCH_UP_SECONDS * 1000);
  progress(`  summing them took ${figure((Date.now() - began) / 1000)} s`);
}
