// One gateway on either run engine, so that a test of runs can be written once for both.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after } from "node:test";

import { Gateway } from "./gateway.mjs";
import { startTemporal, startWorker } from "./services.mjs";

export const ENGINES = ["local", "temporal"];

/** Stands in for a test's context, for what lasts until the last test of the file has ended. */
const fileCleanUps = [];
const wholeFile = { name: "engines", after: (cleanUp) => fileCleanUps.push(cleanUp) };
after(() => Promise.all(fileCleanUps.map((cleanUp) => cleanUp())));

let sharedTemporal;

/** The gateways of a file share one Temporal. Each has its own queue, as it has its own database. */
async function temporalVariables() {
  sharedTemporal ??= startTemporal(wholeFile);
  const { address } = await sharedTemporal;
  return { TEMPORAL_ADDRESS: address, TEMPORAL_TASK_QUEUE: `postern-${randomUUID()}` };
}

/**
 * Like `startGateway`. With Temporal only workers do steps, so one is started on the gateway's
 * variables and database. The gateway's `stepRunner` is the program that does the steps: that
 * worker, or else the server as it was first started.
 *
 * For a second replica, put `await postgresWithRedis(t)` in `env`, and serve
 * `await gateway.replica()`. It uses the same engine.
 */
export async function startWithEngine(t, engine, { env, ...contents } = {}) {
  assert.ok(ENGINES.includes(engine), `There is no engine "${engine}".`);
  const onTemporal = engine === "temporal";
  const engineVariables = onTemporal ? await temporalVariables() : {};

  const gateway = await Gateway.create(t, { ...engineVariables, ...env });
  await gateway.launch(contents);
  gateway.stepRunner = onTemporal ? await startWorker(t, gateway) : gateway.server;
  return gateway;
}
