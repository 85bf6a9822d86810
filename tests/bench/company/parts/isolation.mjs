// Whether a healthy relayed call stays fast while something else is stuck or busy.

import { setTimeout as sleep } from "node:timers/promises";

import { PATIENCE_MS } from "../../../e2e/harness/lifetime.mjs";
import { Person } from "../../harness/oauth.mjs";
import { FIRST_USER, startPostern } from "../../harness/postern.mjs";
import { figure, percentile } from "../../harness/report.mjs";
import { addUsers } from "../../harness/rows.mjs";
import { ECHO } from "../../harness/workloads.mjs";
import { startWithAuditLog } from "../audit-log.mjs";
import { auditView, readView } from "../audit-pages.mjs";
import { COMMON, RARE } from "../audit-rows.mjs";
import { SQLITE } from "../databases.mjs";
import { millis, report } from "../figures.mjs";
import { counted, execute, Outcomes, reportOutcomes } from "../outcomes.mjs";
import { COMPANY, countsOf, scaled, SECOND, startSecondUpstream } from "../set-up.mjs";
import { SteadyCaller } from "../steady-caller.mjs";

const SECONDS = scaled(5);
const GROWTH_AIM = 2;

const STUCK_CALLS = scaled(500);
/** The default of `integrations.maxCallsInFlight`, so that a person's stuck calls can use it all up. */
const STUCK_CALLS_EACH = 64;
const STICKING_MS = 2000;

const SIGN_INS = scaled(200, 2);

const READERS = scaled(10, 2);
const AUDIT_ROWS = scaled(1_000_000, 1000);
/** Each reader keeps to one of these. The first has to look into every row. */
const VIEWS = [
  auditView("q=no-such-thing", true),
  auditView(""),
  auditView(`actor=${COMMON.actor}`),
  auditView("outcome=failed"),
  auditView(`app=${RARE.app}`),
];

export default {
  "Beside calls that are stuck": besideStuckCalls,
  "Beside password sign-ins": besideSignIns,
  "Beside readers of the audit page": besideAuditReaders,
};

function reportLatency(what, during, before) {
  const baseline = percentile(before.times, 0.99);
  const p99 = percentile(during.times, 0.99);
  const comparison = () => `${figure(p99 / baseline, 1)} times: ${millis(p99)} against ${millis(baseline)}`;
  report({
    what: `${what}: a healthy call's p99`,
    aim: `at most ${GROWTH_AIM} times the baseline`,
    measured: during.times.length > 0 ? comparison() : "no call succeeded",
    met: during.allSucceeded && p99 <= baseline * GROWTH_AIM,
  });
  reportOutcomes(`${what}: the healthy calls`, during);
}

async function besideStuckCalls(t) {
  const upstream = await startSecondUpstream(t);
  const users = Math.ceil(STUCK_CALLS / STUCK_CALLS_EACH) + 1;
  const postern = await startPostern(t, { ...COMPANY, name: "isolation_stuck", users, integration: [upstream] });
  const [bystander, ...stuckPeople] = postern.people;
  const other = await SteadyCaller.start(t, postern, bystander);
  const own = await SteadyCaller.start(t, postern, stuckPeople[0]);
  const otherBefore = await other.baseline(SECONDS);
  const ownBefore = await own.baseline(SECONDS);

  const ended = new Outcomes();
  for (let number = 0; number < STUCK_CALLS; number++) {
    const { token } = stuckPeople[Math.floor(number / STUCK_CALLS_EACH)];
    ended.note(() => execute({ url: postern.mcpUrl, token }, `${SECOND}_hang`, ECHO));
  }
  await sleep(STICKING_MS);
  const otherDuring = await other.during(() => sleep(SECONDS * 1000));
  const ownDuring = await own.during(() => sleep(SECONDS * 1000));
  const { stuck } = await countsOf(upstream);

  const load = `${STUCK_CALLS} calls stuck on another upstream`;
  reportLatency(`${load}, none of them the caller's`, otherDuring, otherBefore);
  reportLatency(`${load}, ${Math.min(STUCK_CALLS, STUCK_CALLS_EACH)} of them the caller's`, ownDuring, ownBefore);
  const endings = `${counted(ended.refusals, "refused")}, ${counted(ended.failures, "failed")}`;
  report({ what: `${load}: those calls`, measured: `${stuck} held by the upstream at the end, ${endings}` });
  // An orderly stop would wait for the stuck calls.
  await postern.stop("SIGKILL");
}

async function besideSignIns(t) {
  const postern = await startPostern(t, { ...COMPANY, name: "isolation_sign_ins", users: 1 });
  const users = await addUsers(postern.database, SIGN_INS);
  const people = users.map((user) => new Person(postern.client, user));
  const caller = await SteadyCaller.start(t, postern, postern.people[0]);
  const before = await caller.baseline(SECONDS);

  const signIns = new Outcomes();
  const signIn = (person) => signIns.note(() => person.signIn(FIRST_USER.password));
  const during = await caller.during(() => Promise.all(people.map(signIn)));

  const load = `${SIGN_INS} password sign-ins at once`;
  reportLatency(load, during, before);
  reportLoad(`${load}: the sign-ins`, signIns);
}

async function besideAuditReaders(t) {
  const postern = await startWithAuditLog(t, SQLITE, AUDIT_ROWS, { name: "isolation_audit" });
  const [admin] = postern.people;
  const caller = await SteadyCaller.start(t, postern, admin);
  const before = await caller.baseline(SECONDS);

  const pages = new Outcomes();
  const end = Date.now() + SECONDS * 1000;
  const keepReading = async (view) => {
    while (Date.now() < end) await pages.note(() => readView(admin, view, AbortSignal.timeout(PATIENCE_MS)));
  };
  const views = Array.from({ length: READERS }, (_, reader) => VIEWS[reader % VIEWS.length]);
  const during = await caller.during(() => Promise.all(views.map(keepReading)));

  const load = `${READERS} readers of the audit page, ${figure(AUDIT_ROWS)} rows on SQLite`;
  reportLatency(load, during, before);
  reportLoad(`${load}: the pages`, pages);
}

/** A healthy call would gain nothing worth having from a load that was turned away. */
function reportLoad(what, outcomes) {
  const slowest = outcomes.times.length > 0 ? `; the slowest took ${millis(percentile(outcomes.times, 1))}` : "";
  report({ what, aim: "none refused or failed", measured: `${outcomes}${slowest}`, met: outcomes.allSucceeded });
}
