// Memory under large replies, and under large requests that are never finished.

import assert from "node:assert/strict";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

import { rpc } from "../../harness/calls.mjs";
import { startPostern } from "../../harness/postern.mjs";
import { peakRssMegabytes, rssMegabytes } from "../../harness/usage.mjs";
import { megabytes, report, reportMemory } from "../figures.mjs";
import { call, execute, Outcomes, reportOutcomes } from "../outcomes.mjs";
import { largeText } from "../samples.mjs";
import { COMPANY, scaled, SECOND, startSecondUpstream } from "../set-up.mjs";

const CALLERS = scaled(32, 2);
const REPLY_BYTES = 8e6;
const LOAD_SECONDS = scaled(6);
const REST_SECONDS = scaled(12);
const PEAK_AIM_MB = 400;
const LEFT_OVER_AIM_MB = 50;

const UNFINISHED = scaled(100, 2);
const ANNOUNCED_BYTES = 4e6;
const WITHHELD_BYTES = 1000;
const STALL_SECONDS = scaled(3);
const UNFINISHED_AIM_MB = 50;

const FORM = { "content-type": "application/x-www-form-urlencoded" };
const OPEN_PATHS = {
  "/token": FORM,
  "/register": { "content-type": "application/json" },
  "/mcp": rpc("tools/list").headers,
  "/login": FORM,
};

export default {
  "Large replies through `execute_tools`": throughExecuteTools,
  "Large replies through a toolset": throughToolset,
  "Unfinished requests": unfinishedRequests,
};

async function startWithLargeReplies(t, name) {
  const integration = [await startSecondUpstream(t)];
  return startPostern(t, { ...COMPANY, name, users: CALLERS, integration });
}

async function throughExecuteTools(t) {
  const postern = await startWithLargeReplies(t, "replies_execute");
  const callers = postern.people.map(({ token }) => ({ url: postern.mcpUrl, token }));
  const expected = largeText(REPLY_BYTES);
  await measureReplies("`execute_tools`", postern, callers, async (caller) => {
    const entry = await execute(caller, `${SECOND}_large`, { text: "all", bytes: REPLY_BYTES });
    // Postern keeps a result of this size, and sends the agent only its outline.
    const kept = entry.result ?? entry;
    assert.equal(kept.size, expected.length, "The result has another size than was sent.");
    assert.ok(kept.resultId, "The result was not kept.");
  });
}

async function throughToolset(t) {
  const postern = await startWithLargeReplies(t, "replies_toolset");
  const url = `${postern.mcpUrl}/${SECOND}`;
  const callers = [];
  for (const person of postern.people) callers.push({ url, token: await person.authorize(url) });
  const expected = largeText(REPLY_BYTES);
  await measureReplies("a toolset", postern, callers, async (caller) => {
    const { content } = await call(caller, "large", { text: "all", bytes: REPLY_BYTES });
    assert.ok(content[0].text === expected, "The result differs from what was sent.");
  });
}

async function measureReplies(way, postern, callers, fetchReply) {
  const before = rssMegabytes(postern.pid);
  const outcomes = new Outcomes();
  const end = Date.now() + LOAD_SECONDS * 1000;
  const keepCalling = async (caller) => {
    while (Date.now() < end) await outcomes.note(() => fetchReply(caller));
  };
  await Promise.all(callers.map(keepCalling));

  const load = `${CALLERS} callers, ${REPLY_BYTES / 1e6} MB replies through ${way}`;
  reportMemory(`${load} for ${LOAD_SECONDS} s: peak RSS`, peakRssMegabytes(postern.pid), PEAK_AIM_MB);
  reportOutcomes(`${load}: the calls`, outcomes);

  await sleep(REST_SECONDS * 1000);
  const after = rssMegabytes(postern.pid);
  report({
    what: `${load}: RSS ${REST_SECONDS} s later`,
    aim: `within ${LEFT_OVER_AIM_MB} MB of before`,
    measured: `${megabytes(after)}, and ${megabytes(before)} before`,
    met: after - before < LEFT_OVER_AIM_MB,
  });
}

async function unfinishedRequests(t) {
  const postern = await startPostern(t, { ...COMPANY, name: "replies_unfinished", users: 1 });
  // Anyone who opens the sign-in page gets this cookie, without which its form is not read at all.
  const signInPage = await fetch(`${postern.url}/login`);
  const cookie = signInPage.headers.getSetCookie().map((line) => line.split(";")[0]);
  const body = Buffer.alloc(ANNOUNCED_BYTES - WITHHELD_BYTES, " ");

  for (const [path, ownHeaders] of Object.entries(OPEN_PATHS)) {
    // A new process has no freed memory in which the bodies could hide.
    await postern.restart();
    const before = rssMegabytes(postern.pid);
    const headers = { ...ownHeaders, cookie, origin: postern.url, "content-length": ANNOUNCED_BYTES };
    const requests = Array.from({ length: UNFINISHED }, () => stall(postern.url + path, headers, body));
    await sleep(STALL_SECONDS * 1000);
    const cost = peakRssMegabytes(postern.pid) - before;
    const states = Map.groupBy(requests, (request) => request.state);
    const summary = [...states].map(([state, some]) => `${some.length} ${state}`).join(", ");
    for (const request of requests) request.abandon();
    report({
      what: `${UNFINISHED} unfinished ${ANNOUNCED_BYTES / 1e6} MB requests to \`${path}\`: added RSS`,
      aim: `under ${UNFINISHED_AIM_MB} MB`,
      measured: `${megabytes(cost)}; ${summary}`,
      met: cost < UNFINISHED_AIM_MB,
    });
  }
}

/** Sends the beginning of a body, and never the rest. `state` says what has become of the request. */
function stall(url, headers, beginning) {
  const request = http.request(url, { method: "POST", headers, agent: false });
  const stalled = { state: "left waiting", abandon: () => request.destroy() };
  request.on("response", (response) => (stalled.state = `answered ${response.statusCode}`));
  request.on("error", () => {
    if (!request.res) stalled.state = "cut off";
  });
  request.write(beginning);
  return stalled;
}
