// A healthy caller whose latency is watched while something else goes on.
//
// It calls at a fixed rate whether or not earlier calls have ended, so a stall counts against every
// call that it delays. It has a thread of its own, so the work of making a load does not delay it.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

import { defer } from "../../e2e/harness/lifetime.mjs";
import { ECHO } from "../harness/workloads.mjs";
import { executeEcho, Outcomes } from "./outcomes.mjs";

const PERIOD_MS = 5;
/** Further calls wait in the client, and that wait counts as their latency. */
const MOST_CONNECTIONS = 16;
const WARM_UP_MS = 1000;

export class SteadyCaller {
  #worker;

  /** It executes `tool`, which must return its text, as `person`. */
  static async start(t, postern, person, tool = "upstream_echo") {
    const caller = new SteadyCaller();
    const settings = { url: postern.mcpUrl, token: person.token, tool };
    caller.#worker = new Worker(import.meta.filename, { workerData: settings });
    defer(t, () => caller.#worker.terminate());
    await once(caller.#worker, "online");
    await caller.during(() => sleep(WARM_UP_MS));
    return caller;
  }

  /** The outcomes of the calls that began while `work` ran. */
  async during(work) {
    this.#worker.postMessage("start");
    await work();
    this.#worker.postMessage("stop");
    const [outcomes] = await once(this.#worker, "message");
    return Object.assign(new Outcomes(), outcomes);
  }

  /** The outcomes with nothing else going on, all of which must be successes. */
  async baseline(seconds) {
    const outcomes = await this.during(() => sleep(seconds * 1000));
    assert.ok(outcomes.allSucceeded, `Of the baseline's calls, ${outcomes}.`);
    return outcomes;
  }
}

async function callUntilStopped({ url, token, tool }) {
  const agent = new http.Agent({ keepAlive: true, maxSockets: MOST_CONNECTIONS });
  const outcomes = new Outcomes();
  const calls = [];
  const callOnce = () => executeEcho({ url, token, agent }, tool, ECHO);
  const timer = setInterval(() => calls.push(outcomes.note(callOnce)), PERIOD_MS);
  await once(parentPort, "message");
  clearInterval(timer);
  await Promise.all(calls);
  agent.destroy();
  return outcomes;
}

if (!isMainThread) {
  parentPort.on("message", async (order) => {
    if (order === "start") parentPort.postMessage(await callUntilStopped(workerData));
  });
}
