// What a relayed call costs, beside the same call through a gateway on the TypeScript SDK.

import assert from "node:assert/strict";

import { toolCall } from "../../harness/calls.mjs";
import { timePairs } from "../../harness/latency.mjs";
import { measure } from "../../harness/load.mjs";
import { startPostern } from "../../harness/postern.mjs";
import { figure, median } from "../../harness/report.mjs";
import { query } from "../../harness/rows.mjs";
import { START } from "../../harness/servers.mjs";
import { aim, ECHO, verifyRefusals, WORKLOADS } from "../../harness/workloads.mjs";
import { millis, report, reportMemory } from "../figures.mjs";
import { COMPANY, scaled } from "../set-up.mjs";

const RUN_SECONDS = scaled(2);
const LATENCY_SECONDS = scaled(4);
const LATENCY_AIM = 5;
const CPU_AIM = 20;
const RSS_AIM_MB = 60;

const TOOLSET_ECHO = {
  request: toolCall("echo", ECHO),
  check: (result) => assert.deepEqual(result.content, [{ type: "text", text: ECHO.text }]),
};

export default { "A relayed call beside the TypeScript SDK's": compare };

async function compare(t) {
  const postern = await startPostern(t, { ...COMPANY, name: "relay", users: 1 });
  const rival = await START.typescript(t, postern);
  await verifyRefusals(postern, postern);
  await verifyRefusals(rival, postern);
  // The refusals were checked with further grants, and one was revoked.
  postern.people[0].token = await postern.people[0].authorize(postern.mcpUrl);

  const loads = {
    execute: () => aim(WORKLOADS.execute_tools, postern, postern),
    toolset: () => throughToolset(postern),
    rivalExecute: () => aim(WORKLOADS.execute_tools, rival, postern),
    whoami: () => aim(WORKLOADS.whoami, postern, postern),
    rivalWhoami: () => aim(WORKLOADS.whoami, rival, postern),
  };
  const results = await measure(loads, RUN_SECONDS);
  const { execute, toolset, rivalExecute, whoami, rivalWhoami } = results;
  const [{ reads }] = await query(postern.database, "SELECT COUNT(*)::int AS reads FROM audit WHERE is_read");
  assert.ok(reads > execute.calls + toolset.calls, "The reads were not recorded.");

  // The rival has no toolsets, so its `execute_tools` is the measure for both of Postern's ways.
  const addedByRival = await addedMillis(loads.rivalExecute, postern);
  const addedByExecute = await addedMillis(loads.execute, postern);
  const addedByToolset = await addedMillis(loads.toolset, postern);
  reportLatency("Latency added by `execute_tools`", addedByExecute, addedByRival);
  reportLatency("Latency added by a toolset", addedByToolset, addedByRival);
  reportCpu("CPU for a call through `execute_tools`", execute, rivalExecute);
  reportCpu("CPU for a call through a toolset", toolset, rivalExecute);
  reportCpu("CPU for `whoami`", whoami, rivalWhoami);
  reportMemory("Highest RSS under those loads", Math.max(execute.rss, toolset.rss, whoami.rss), RSS_AIM_MB);
}

async function throughToolset(postern) {
  const url = `${postern.mcpUrl}/upstream`;
  const token = await postern.people[0].authorize(url);
  return { ...TOOLSET_ECHO, pid: postern.pid, people: postern.people, url, tokens: [token] };
}

async function addedMillis(prepare, postern) {
  const { direct, through } = await timePairs(await prepare(), postern.upstream, LATENCY_SECONDS);
  return median(through) - median(direct);
}

function reportLatency(what, ours, theirs) {
  reportShare(what, ours, theirs, LATENCY_AIM, millis);
}

function reportCpu(what, ours, theirs) {
  reportShare(what, ours.cpu, theirs.cpu, CPU_AIM, (micros) => `${figure(micros)} µs`);
}

function reportShare(what, ours, theirs, divisor, format) {
  report({
    what,
    aim: `at most 1/${divisor} of the TypeScript SDK's`,
    measured: `1/${figure(theirs / ours, 1)}: ${format(ours)} against ${format(theirs)}`,
    met: ours * divisor <= theirs,
  });
}
