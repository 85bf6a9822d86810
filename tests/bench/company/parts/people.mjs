// Many people with connections of their own, and many writes at once, under limits on open files.

import assert from "node:assert/strict";
import http from "node:http";

import { startPostern } from "../../harness/postern.mjs";
import { figure, median, percentile, progress } from "../../harness/report.mjs";
import { addUsers, query } from "../../harness/rows.mjs";
import { openFiles, peakRssMegabytes } from "../../harness/usage.mjs";
import { ECHO } from "../../harness/workloads.mjs";
import { megabytes, millis, report } from "../figures.mjs";
import { ask, counted, execute, executeEcho, Outcomes, reportOutcomes } from "../outcomes.mjs";
import { COMPANY, countsOf, scaled, SECOND, startSecondUpstream } from "../set-up.mjs";

const PEOPLE = scaled(5000, 2);
const HARD_LIMIT = 4096;
const MOST_CALLING_SECONDS = 90;
const SET_UP_AT_ONCE = 4;
/** The first user's password at Argon2's lowest cost. At the usual one, signing in would take minutes. */
const CHEAP_HASH = "$argon2id$v=19$m=8,t=1,p=1$TRHxsMIlBIzQR5TstEw/yQ$fdzSHacuLMyp5GUOFMx+HihxSMdw4xTBBhbw+rkuTSo";

const WRITES = scaled(520, 2);
const SOFT_LIMIT = 1024;
/** Few enough for one person's calls in flight. */
const WRITES_EACH = 26;
/** The upstream takes this long over a write, so that all are under way together. */
const WRITE_MS = 2000;

const SAMPLE_MS = 100;

export default {
  "People with connections of their own": ownConnections,
  "Writes at once under a soft limit": writesAtOnce,
};

/** The most files that the process was seen to have open while `work` ran. */
async function peakOpenFiles(pid, work) {
  let peak = 0;
  const sample = () => (peak = Math.max(peak, openFiles(pid)));
  const sampler = setInterval(sample, SAMPLE_MS);
  await work().finally(() => clearInterval(sampler));
  return sample();
}

const keyOf = (person) => `key-of-${person.email}`;

async function ownConnections(t) {
  const upstream = await startSecondUpstream(t);
  const integration = [{ ...upstream, auth: "api_key", api_key: { header: "X-Api-Key" } }];
  const postern = await startPostern(t, { ...COMPANY, name: "people_connections", users: 1, integration });
  await connectEveryone(postern);
  await postern.restart(["prlimit", `--nofile=${HARD_LIMIT}:${HARD_LIMIT}`]);

  const agent = new http.Agent({ keepAlive: true });
  const calls = new Outcomes();
  const end = Date.now() + MOST_CALLING_SECONDS * 1000;
  const files = await peakOpenFiles(postern.pid, async () => {
    for (const person of postern.people) {
      await calls.note(async () => {
        assert.ok(Date.now() < end, `Its turn had not come after ${MOST_CALLING_SECONDS} s.`);
        const caller = { url: postern.mcpUrl, token: person.token, agent };
        const { result } = await execute(caller, `${SECOND}_key_owner`, ECHO);
        assert.ok(result === person.email, `${person.email} was taken for ${result}.`);
      });
    }
  });

  const load = `${figure(PEOPLE)} people with their own connections, hard limit of ${figure(HARD_LIMIT)} files`;
  reportOutcomes(`${load}: a call each`, calls);
  report({ what: `${load}: peak open files`, measured: figure(files) });
  report({ what: `${load}: peak RSS`, measured: megabytes(peakRssMegabytes(postern.pid)) });
  if (calls.times.length > 0) {
    const measured = `median ${millis(median(calls.times))}; p99 ${millis(percentile(calls.times, 0.99))}`;
    report({ what: `${load}: a person's first call`, measured });
  }
  // An orderly stop would first close every session.
  await postern.stop("SIGKILL");
}

/** Each person signs in, allows an agent and types a key, all through Postern's own pages. */
async function connectEveryone(postern) {
  progress(`  signing in and connecting ${figure(PEOPLE)} people`);
  await query(postern.database, "UPDATE users SET password_hash = $1", [CHEAP_HASH]);
  const users = await addUsers(postern.database, PEOPLE - 1);
  await shareOut(users, (user) => postern.signIn([user]));
  const agent = new http.Agent({ keepAlive: true });
  await shareOut(postern.people, async (person) => {
    const caller = { url: postern.mcpUrl, token: person.token, agent };
    const { url } = await ask(caller, "connect", { integration: SECOND });
    await person.connect(url, keyOf(person));
  });
  agent.destroy();
}

/** Does `work` for each item, a few at a time. */
async function shareOut(items, work) {
  const remaining = items.values();
  const keepWorking = async () => {
    for (const item of remaining) await work(item);
  };
  await Promise.all(Array.from({ length: SET_UP_AT_ONCE }, keepWorking));
}

async function writesAtOnce(t) {
  const upstream = await startSecondUpstream(t);
  const users = Math.ceil(WRITES / WRITES_EACH);
  const postern = await startPostern(t, { ...COMPANY, name: "people_writes", users, integration: [upstream] });
  // With nothing after the colon, the hard limit stays as it is.
  await postern.restart(["prlimit", `--nofile=${SOFT_LIMIT}:`]);

  const writes = new Outcomes();
  const write = (number) => {
    const caller = { url: postern.mcpUrl, token: postern.people[number % users].token };
    return writes.note(() => executeEcho(caller, `${SECOND}_write`, { text: `write ${number}`, delayMs: WRITE_MS }));
  };
  const numbers = [...Array(WRITES).keys()];
  const files = await peakOpenFiles(postern.pid, () => Promise.all(numbers.map(write)));
  const { writes: arrived } = await countsOf(upstream);

  // A failure leaves the agent in doubt, whether Postern says so or gives no answer at all.
  const load = `${WRITES} writes at once, soft limit of ${figure(SOFT_LIMIT)} files`;
  report({
    what: `${load}: unknown outcomes`,
    aim: "none",
    measured: counted(writes.failures, `of ${WRITES}`),
    met: writes.failures.length === 0,
  });
  report({
    what: `${load}: the other outcomes`,
    measured: `${writes.times.length} succeeded, ${counted(writes.refusals, "refused")}; ${arrived} reached the upstream`,
  });
  report({ what: `${load}: peak open files`, measured: figure(files) });
}
