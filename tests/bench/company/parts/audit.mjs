// The admin's pages over a long audit log, and calls while old rows are deleted from it.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { figure, percentile, progress } from "../../harness/report.mjs";
import { startWithAuditLog } from "../audit-log.mjs";
import { auditViews, readView, usageViews } from "../audit-pages.mjs";
import { DAY_MS, DAYS, RARE, RARE_ROWS } from "../audit-rows.mjs";
import { POSTGRES, SQLITE } from "../databases.mjs";
import { millis, reasonOf, report } from "../figures.mjs";
import { counted, reportOutcomes } from "../outcomes.mjs";
import { scaled, SECOND, startSecondUpstream } from "../set-up.mjs";
import { SteadyCaller } from "../steady-caller.mjs";

const PAGE_AIM_MS = 1000;
/** A page that takes longer has missed the aim anyway, and could take minutes. */
const PAGE_PATIENCE_MS = 2000;
const BASELINE_SECONDS = scaled(4);
const MOST_PRUNING_SECONDS = scaled(10, 2);
const KEPT_DAYS = DAYS / 2;
const POLL_MS = 250;

export default {
  "The audit log on PostgreSQL": (t) => longLog(t, POSTGRES, scaled(10_000_000, 1000)),
  "The audit log on SQLite": (t) => longLog(t, SQLITE, scaled(1_000_000, 1000)),
};

async function longLog(t, database, rows) {
  const name = `audit_${database.title.toLowerCase()}`;
  const integration = [await startSecondUpstream(t)];
  const postern = await startWithAuditLog(t, database, rows, { name, integration });
  const size = `${figure(rows)} rows on ${database.title}`;
  await timeViews(`${size}, audit page`, auditViews(), postern, database);
  await timeViews(`${size}, Usage page`, usageViews(rows), postern, database);
  await timeWholeSearch(size, postern);
  await timePruning(t, size, postern, database);
}

/** The views above look through only the newest rows of their person and days. This one reads all. */
async function timeWholeSearch(size, postern) {
  const began = performance.now();
  const { html } = await postern.people[0].read(`/admin/audit?q=${RARE.target}&all=true`);
  const took = performance.now() - began;
  assert.ok(html.includes(`${RARE_ROWS} entries`), "The search of the whole log missed rows.");
  report({
    what: `${size}, audit page: a text, with "Go through the whole log"`,
    aim: `under ${millis(PAGE_AIM_MS)}`,
    measured: millis(took),
    met: took < PAGE_AIM_MS,
  });
}

/** Ends the process and its queries at once, however long those would still take. */
async function halt(postern, database) {
  await postern.stop("SIGKILL");
  await database.endQueries(postern.database);
}

async function timeViews(what, views, postern, database) {
  const timed = [];
  const wrong = [];
  for (const view of views) {
    try {
      const took = await timeView(view, postern, database);
      timed.push({ path: view.path, took });
      progress(`  ${view.path}: ${pageTime(took)}`);
    } catch (error) {
      wrong.push(`${view.path}: ${reasonOf(error)}`);
      progress(`  ${wrong.at(-1)}`);
    }
  }
  assert.ok(timed.length > 0, `No view was right. ${wrong[0]}`);
  const slowest = timed.reduce((one, other) => (other.took > one.took ? other : one));
  const slow = timed.filter(({ took }) => took >= PAGE_AIM_MS);
  report({
    what: `${what}: the slowest of ${views.length} views`,
    aim: `under ${millis(PAGE_AIM_MS)}`,
    measured: `${pageTime(slowest.took)} for \`${slowest.path}\`; ${slow.length} miss the aim`,
    met: slow.length === 0 && wrong.length === 0,
  });
  report({
    what: `${what}: views that were refused or wrong`,
    aim: "none",
    measured: counted(wrong, `of ${views.length}`),
    met: wrong.length === 0,
  });
}

const pageTime = (took) => (took === Infinity ? `over ${millis(PAGE_PATIENCE_MS)}` : millis(took));

/** The milliseconds of one reading, or infinity if it was given up. */
async function timeView(view, postern, database) {
  const began = performance.now();
  try {
    await readView(postern.people[0], view, AbortSignal.timeout(PAGE_PATIENCE_MS));
    return performance.now() - began;
  } catch (error) {
    if (error.name !== "TimeoutError") throw error;
    // Its queries would otherwise go on, and slow the next view.
    await halt(postern, database);
    await postern.start();
    return Infinity;
  }
}

/** Postern prunes when it starts. So the baseline, too, is taken right after a start. */
async function timePruning(t, size, postern, database) {
  const [person] = postern.people;
  const reader = await SteadyCaller.start(t, postern, person);
  const writer = await SteadyCaller.start(t, postern, person, `${SECOND}_write`);
  const old = await oldReads(postern, database);

  await postern.restart();
  const before = await Promise.all([reader.baseline(BASELINE_SECONDS), writer.baseline(BASELINE_SECONDS)]);

  await postern.stop();
  await postern.gateway.cli(["settings", "set", "audit.readRetentionDays", `${KEPT_DAYS}`]);
  await postern.start();
  const began = Date.now();
  const pruning = waitForPruning(old).then(() => Date.now() - began);
  const during = await Promise.all([reader.during(() => pruning), writer.during(() => pruning)]);
  await halt(postern, database);

  const deleted = old.count - (await old.countAgain());
  assert.ok(deleted > 0, "No row was pruned.");
  report({
    what: `${size}, pruning: rows deleted`,
    measured: `${figure(deleted)} of ${figure(old.count)}, while calls went on for ${millis(await pruning)}`,
  });
  reportCalls(`${size}, pruning: reads`, during[0], before[0]);
  reportCalls(`${size}, pruning: writes`, during[1], before[1]);
}

/** The rows that the shorter retention deletes. */
async function oldReads(postern, database) {
  const query = (sql) => database.query(postern.database, sql);
  const cutoff = Date.now() - KEPT_DAYS * DAY_MS;
  const summary = `SELECT COUNT(*) AS amount, MIN(id) AS oldest, MAX(id) AS newest
    FROM audit WHERE is_read AND at < ${cutoff}`;
  const [{ amount, oldest, newest }] = await query(summary);
  return {
    count: Number(amount),
    countAgain: async () => Number((await query(summary))[0].amount),
    // Counting them would be a load of its own, so only the two ends are looked for.
    areGone: async () => (await query(`SELECT id FROM audit WHERE id IN (${oldest}, ${newest})`)).length === 0,
  };
}

async function waitForPruning(old) {
  const end = Date.now() + MOST_PRUNING_SECONDS * 1000;
  do {
    await sleep(POLL_MS);
  } while (Date.now() < end && !(await old.areGone()));
}

function reportCalls(what, during, before) {
  const describe = ({ times }) => `${millis(percentile(times, 0.99))} and ${millis(Math.max(...times))}`;
  if (during.times.length > 0) {
    report({ what: `${what} at p99 and at most`, measured: `${describe(during)}, against ${describe(before)}` });
  }
  reportOutcomes(what, during);
}
