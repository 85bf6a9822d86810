// The real Claude Code and Codex, when `postern doctor` tries them, when their run is cancelled and
// when their model fails.

import assert from "node:assert/strict";
import { test } from "node:test";

import { startBrowser } from "./harness/browser.mjs";
import { ADA, startGateway } from "./harness/gateway.mjs";
import { waitFor } from "./harness/lifetime.mjs";
import { signedIn } from "./harness/portal.mjs";
import { APPROVE, catalogOf, localRepository, Rest } from "./harness/runs.mjs";
import {
  AGENT_VARIABLES,
  AGENTS,
  CATALOG_PRICES,
  startScriptedAgent,
} from "./real-clients/run-agents.mjs";
import {
  logOf,
  RAW_EVENT,
  reportedUsage,
  startTracker,
  usageOf,
} from "./real-clients/run-fixtures.mjs";

const REFUSAL = "This account is closed";

/** Writes one file, and never answers the request that follows. */
function hangAfterOneEdit({ results }) {
  const moves = [{ say: "I will make a start.", write: { file: "draft.txt", text: "Half of it\n" } }];
  return moves[results.length];
}

/** Is overloaded at the first request, and refuses every later one for good. */
function overloadedThenRefusing() {
  const refusals = [{ status: 529, error: { type: "overloaded_error", message: "Overloaded" } }];
  const forGood = { status: 400, error: { type: "invalid_request_error", message: REFUSAL } };
  return () => ({ refuse: refusals.shift() ?? forGood });
}

test("real agents that do not finish", async (t) => {
  const models = new Map();
  const entries = [];
  for (const agent of AGENTS) {
    const hanging = await startScriptedAgent(t, agent, hangAfterOneEdit);
    const refusing = await startScriptedAgent(t, agent, overloadedThenRefusing());
    models.set(agent, hanging);
    entries.push(hanging.entry, { ...refusing.entry, key: `${agent.key}-refused` });
  }
  const catalog = catalogOf({ url: await localRepository(t) }, [APPROVE], entries);
  const gateway = await startGateway(t, {
    env: AGENT_VARIABLES,
    users: [ADA],
    catalog: { ...catalog, integration: [await startTracker(t)] },
  });
  const rest = await Rest.as(gateway, ADA);
  const page = await signedIn(t, await startBrowser(t), gateway, ADA);

  await t.test("`postern doctor` starts each in its sandbox, and asks no model", async () => {
    await gateway.addUser({ email: "admin@example.test" }, "--admin");
    const report = await gateway.cli(["doctor"]);
    assert.match(report, /claude.*it starts in its sandbox: [\d.]+ \(Claude Code\)/);
    assert.match(report, /codex.*it starts in its sandbox: codex-cli [\d.]+/);
    assert.deepEqual([...models.values()].flatMap(({ requests }) => requests), []);
  });

  for (const [agent, { requests }] of models) {
    await t.test(`${agent.title} is cancelled while it waits for its model`, async (t) => {
      const runId = await rest.runOf(await rest.delegate(agent.key));
      await waitFor("the model's second request", () => requests.length === 2);
      await page.goto(`/runs/${runId}`);
      await waitFor("the edit to be in the live log", async () => {
        return (await logOf(page, "agent")).includes("draft.txt");
      });
      await rest.cancel(runId);
      // The run is cancelled at once. What its step leaves is stored when the agent has died.
      const run = await waitFor("the change so far", async () => {
        const found = await rest.get(`/workflow-runs/${runId}`);
        return found.diffStat && found;
      });
      await page.goto(`/runs/${runId}`);

      await t.test("its log and its change so far are kept", async () => {
        assert.equal(run.status, "CANCELLED");
        const log = await logOf(page, "agent");
        assert.match(log, /^I will make a start\.\n→ .*draft\.txt/m);
        assert.doesNotMatch(log, RAW_EVENT);
        assert.deepEqual(run.diffStat, { filesChanged: 1, insertions: 1, deletions: 0 });
        assert.match(await page.locator(".diff .good").innerText(), /^\+Half of it\s*$/);
      });

      await t.test("its one reply is counted, at the catalog's prices", () => {
        assert.deepEqual(reportedUsage(run), usageOf(1, CATALOG_PRICES));
      });
    });

    await t.test(`${agent.title} fails when its model refuses, and the log says why`, async () => {
      const run = await rest.outcome(await rest.delegate(`${agent.key}-refused`));
      assert.deepEqual(run.failure, { type: "COMMAND_FAILED" });
      assert.deepEqual(reportedUsage(run), usageOf(0, CATALOG_PRICES));

      await page.goto(`/runs/${run.id}`);
      const log = await logOf(page, "agent");
      assert.ok(log.includes(REFUSAL), log);
      assert.doesNotMatch(log, RAW_EVENT);
      // Only Claude Code tells of a request that it repeats.
      if (agent.key === "claude") assert.match(log, /overloaded/i);
    });
  }
});
