// Postern beside servers on the TypeScript SDK and FastMCP, and bare actix.

import assert from "node:assert/strict";

import { timePairs } from "../harness/latency.mjs";
import { measure, METHOD } from "../harness/load.mjs";
import { options } from "../harness/options.mjs";
import { startPostern } from "../harness/postern.mjs";
import * as report from "../harness/report.mjs";
import { START } from "../harness/servers.mjs";
import { aim, verify, verifyRefusals, WORKLOADS } from "../harness/workloads.mjs";

const { figure } = report;

const TITLES = {
  postern: "Postern",
  typescript: "TypeScript SDK",
  fastmcp: "FastMCP",
  floor: "Bare actix",
};

/** The floor reads nothing of a request, and always gives the same answer. */
const ANY_RESULT = { check() {} };

export default async function compare(t) {
  const postern = await startPostern(t);
  const servers = {};
  for (const name of options.servers) {
    servers[name] = await START[name](t, postern);
    if (name !== "floor") await verifyRefusals(servers[name], postern);
  }
  report.paragraph(METHOD);
  report.paragraph(
    "Every call reads its grant. Postern remembers verified signatures, lets concurrent grant " +
      "reads share a query, and counts rate limits. The rivals do none of these.",
  );
  report.paragraph(
    `After ${options.users} password sign-ins, Postern's RSS was ` +
      `${figure(postern.rssAfterSignIns, 1)} MB. It was restarted before the load.`,
  );
  for (const name of options.workloads) await compareOn(WORKLOADS[name], servers, postern);
  if (options.workloads.includes("execute_tools")) await addedLatency(servers, postern);
}

async function compareOn(workload, servers, postern) {
  report.progress(workload.title);
  const reference = await verify(await aim(workload, postern, postern));
  const contenders = {};
  const bytes = {};
  for (const [name, server] of Object.entries(servers)) {
    const fitted = name === "floor" ? { ...workload, ...ANY_RESULT } : workload;
    contenders[name] = () => aim(fitted, server, postern);
    const answer = await verify(await contenders[name]());
    if (name !== "floor" && reference.result.structuredContent) {
      assert.deepEqual(answer.result.structuredContent, reference.result.structuredContent);
    }
    bytes[name] = Buffer.byteLength(answer.bodies[0]);
  }
  const results = await measure(contenders);
  const { typescript } = results;
  const rows = Object.entries(results).map(([name, result]) => ({
    Server: TITLES[name],
    ...report.columns(result),
    "Reply bytes": figure(bytes[name]),
    ...(typescript && {
      "TypeScript's CPU ÷ this": `${figure(typescript.cpu / result.cpu, 2)}×`,
      "Calls/s ÷ TypeScript's": `${figure(result.rate / typescript.rate, 2)}×`,
    }),
  }));
  report.table(workload.title, rows);
}

async function addedLatency(servers, postern) {
  const gateways = Object.entries(servers).filter(([name]) => name !== "floor");
  const rows = [];
  for (const [name, server] of gateways) {
    report.progress(`latency added by ${name}`);
    const load = await aim(WORKLOADS.execute_tools, server, postern);
    const { direct, through } = await timePairs(load, postern.upstream, options.seconds);
    const [alone, relayed] = [direct, through].map(report.median);
    rows.push({
      Gateway: TITLES[name],
      Pairs: figure(direct.length),
      "Direct p50 ms": figure(alone, 3),
      "Through it p50 ms": figure(relayed, 3),
      "Added ms": figure(relayed - alone, 3),
      "Through it p99 ms": figure(report.percentile(through, 0.99), 3),
    });
  }
  if (rows.length > 0) report.table("Latency added to an upstream call, at one connection", rows);
}
