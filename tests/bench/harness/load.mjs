// Runs wrk against a server, and reads what that cost the server.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { required } from "../../e2e/harness/program.mjs";
import { options } from "./options.mjs";
import { figure, median, progress } from "./report.mjs";
import { cpuMicros, familyCpuMicros, rssMegabytes } from "./usage.mjs";
import { verify } from "./workloads.mjs";

const CONNECTIONS = 32;
/** wrk leaves its last calls unanswered, and the rows of reads are stored up to a second later. */
const PAUSE_MS = 1200;

export const METHOD =
  `wrk with ${CONNECTIONS} connections; after a warm-up run, the median of ${options.rounds} × ` +
  `${options.seconds} s. CPU is the server's user and system time. RSS is the highest seen. ` +
  "Every answer equalled, byte for byte, one that was checked before the run.";

async function wrk({ url, request, tokens }, bodies, seconds) {
  const args = [
    ...["--threads", "1", "--connections", `${CONNECTIONS}`, "--timeout", "30s"],
    ...["--duration", `${seconds}s`],
    ...["--script", path.join(import.meta.dirname, "load.lua")],
    ...Object.entries(request.headers).flatMap((pair) => ["--header", pair.join(": ")]),
    ...[url, "--", request.body, ...tokens.flatMap((token, place) => [token, bodies[place]])],
  ];
  const { stdout, stderr } = await promisify(execFile)("wrk", args).catch((error) => {
    // Its own message would repeat every token.
    throw new Error(`wrk ended with ${error.code ?? error.signal}: ${error.stderr}`);
  });
  const summary = JSON.parse(stdout.trim().split("\n").at(-1));
  assert.equal(summary.failures, 0, `Calls to ${url} failed.\n${stderr}${stdout}`);
  return summary;
}

async function run(load, seconds) {
  const { bodies } = await verify(load);
  const postgres = Number(required("POSTGRES_PID"));
  const before = { database: familyCpuMicros(postgres), server: cpuMicros(load.pid) };
  let rss = rssMegabytes(load.pid);
  const sampler = setInterval(() => (rss = Math.max(rss, rssMegabytes(load.pid))), 250);
  const running = wrk(load, bodies, seconds);
  const { calls, micros, p50, p99 } = await running.finally(() => clearInterval(sampler));
  await sleep(PAUSE_MS);
  return {
    calls,
    cpu: (cpuMicros(load.pid) - before.server) / calls,
    databaseCpu: (familyCpuMicros(postgres) - before.database) / calls,
    rate: (calls / micros) * 1e6,
    p50: p50 / 1000,
    p99: p99 / 1000,
    rss,
  };
}

function summarize(runs) {
  const all = (key) => runs.map((one) => one[key]);
  return {
    ...Object.fromEntries(Object.keys(runs[0]).map((key) => [key, median(all(key))])),
    cpuRange: [Math.min(...all("cpu")), Math.max(...all("cpu"))],
    rss: Math.max(...all("rss")),
  };
}

/**
 * Takes `{name: () => load}` and returns `{name: result}`. They take turns round by round, so that
 * a slow spell of the machine falls on all of them. Every other round goes backwards, so that what
 * one leaves for PostgreSQL to do does not always fall on the same other.
 */
export async function measure(contenders, seconds = options.seconds) {
  const runs = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= options.rounds; round++) {
    const turns = Object.entries(contenders);
    for (const [name, prepare] of round % 2 === 0 ? turns : turns.toReversed()) {
      const result = await run(await prepare(), seconds);
      progress(`  ${round ? `run ${round}` : "warm-up"}, ${name}: ${figure(result.cpu)} µs`);
      if (round === 0) continue;
      assert.ok(result.calls > 0, `${name} answered no call. Raise BENCH_SECONDS.`);
      runs[name].push(result);
    }
  }
  return Object.fromEntries(Object.entries(runs).map(([name, all]) => [name, summarize(all)]));
}
