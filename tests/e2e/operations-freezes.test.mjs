// Each store hangs for 30 seconds, with its sockets open, while agents read and write.

import assert from "node:assert/strict";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { startBilling } from "./harness/billing.mjs";
import { ADA, startGateway } from "./harness/gateway.mjs";
import { defer, waitFor } from "./harness/lifetime.mjs";
import { startPostgres, startRedis } from "./harness/services.mjs";
import { Account, bearer, toolCall } from "./harness/wire.mjs";

const FREEZE_MS = 30_000;
const WRITERS = 4;
const MOST_TURNS = 2000;
const NO_LIMITS = { "integrations.writeCallsPerMinute": 60_000, "http.requestsPerMinute": 60_000 };

/** Agents that send each refund again, under its key, until they are told how it ended. */
class Load {
  /** The orders whose refund was acknowledged, and those whose outcome Postern did not know. */
  paid = [];
  inDoubt = [];
  reads = 0;
  /** Every reply, with the times of its request and of its end. */
  replies = [];
  #loops = [];
  #isStopped = false;

  constructor(base, key, tokens) {
    this.base = base;
    for (let writer = 0; writer < WRITERS; writer++) {
      let number = 1;
      this.#repeat(async () => (await this.#refund(key, `${writer}-${number}`)) && number++);
    }
    this.#repeat(() => this.#read(tokens));
    this.#repeat(() => this.#send("/readyz"));
  }

  async stop() {
    this.#isStopped = true;
    await Promise.all(this.#loops);
  }

  async seesService() {
    const [paid, reads] = [this.paid.length, this.reads];
    await waitFor("refunds and reads", () => this.paid.length > paid + 8 && this.reads > reads + 2);
  }

  #repeat(act) {
    const loop = async () => {
      for (let turn = 0; turn < MOST_TURNS && !this.#isStopped; turn++) {
        await act();
        await sleep(100);
      }
    };
    this.#loops.push(loop());
  }

  async #send(route, options) {
    const began = Date.now();
    const response = await fetch(this.base + route, options);
    const text = await response.text();
    const retryAfter = response.headers.get("retry-after");
    this.replies.push({ route, status: response.status, retryAfter, text, began, ended: Date.now() });
    return response.ok ? text : undefined;
  }

  async #execute(headers, execution) {
    const text = await this.#send("/mcp", toolCall(headers, "execute_tools", { executions: [execution] }));
    const content = text && JSON.parse(text).result?.content;
    return content ? JSON.parse(content[0].text).results[0] : {};
  }

  async #refund(key, order) {
    const refund = { tool: "billing_refund", args: { order, amount: 1 }, idempotencyKey: `refund-${order}` };
    const { result, error } = await this.#execute({ "x-workbench-api-key": key }, refund);
    if (result) return this.paid.push(order);
    return error === "OUTCOME_UNKNOWN" && this.inDoubt.push(order);
  }

  async #read(tokens) {
    const { result } = await this.#execute(bearer(tokens), { tool: "billing_invoice", args: { order: "A" } });
    if (result) this.reads++;
  }
}

/** Runs the load before, during and after `freezeDuring`, and returns the replies that fell within it. */
async function endure(t, env, freezeDuring) {
  const billing = await startBilling(t);
  const gateway = await startGateway(t, { env, users: [ADA], catalog: billing.catalog, settings: NO_LIMITS });
  const key = await gateway.cli(["key", "create", ADA.email, "--write"]);
  const account = await Account.signIn(gateway.url, ADA);
  const load = new Load(gateway.url, key, await account.grant());
  defer(t, () => load.stop());
  await load.seesService();

  let frozenAt, thawedAt;
  await freezeDuring(async () => {
    frozenAt = Date.now();
    await sleep(FREEZE_MS);
    thawedAt = Date.now();
  }, gateway);
  await load.seesService();
  await load.stop();

  for (const { status, retryAfter, text } of load.replies) {
    assert.ok(status === 200 || (status === 503 && retryAfter), `${status} ${text}`);
  }
  const outlasting = load.replies.filter(({ began, ended }) => began < frozenAt + 1000 && ended > thawedAt);
  assert.deepEqual(outlasting, []);

  const arrived = billing.refunds.map(({ order }) => order);
  assert.equal(new Set(arrived).size, arrived.length, "a refund was paid twice");
  assert.deepEqual(load.paid.filter((order) => !arrived.includes(order)), []);

  await gateway.server.stop();
  const logged = async (action) => {
    const lines = await gateway.cli(["audit", "--action", action, "--limit", "0"]);
    return lines.split("\n").map((line) => JSON.parse(line));
  };
  const recorded = (await logged("billing_refund")).map((row) => row.arguments.order);
  assert.deepEqual(arrived.filter((order) => !recorded.includes(order)), []);
  assert.equal((await logged("billing_invoice")).filter(({ code }) => !code).length, load.reads);

  const slowestMs = Math.max(...load.replies.map(({ began, ended }) => ended - began));
  t.diagnostic(JSON.stringify({ paid: load.paid.length, inDoubt: load.inDoubt.length, slowestMs }));
  const during = load.replies.filter(({ began, ended }) => began > frozenAt && ended < thawedAt);
  return { during, log: gateway.server.stderr };
}

describe("a frozen store loses no write, doubles none, and refuses no good token", { concurrency: true }, () => {
  test("PostgreSQL", async (t) => {
    const postgres = await startPostgres(t);
    const { during, log } = await endure(t, { DATABASE_URL: postgres.url }, postgres.freezeDuring);
    // Had each of these waited for its own deadline, there would be a few dozen.
    assert.ok(during.filter(({ status }) => status === 503).length > 100);
    assert.ok(during.some(({ route, status }) => route === "/readyz" && status === 503));
    assert.match(log, /the database does not answer[^]*the database answers again/);
  });

  test("Redis", async (t) => {
    const redis = await startRedis(t);
    const { during, log } = await endure(t, { REDIS_URL: redis.url }, redis.freezeDuring);
    assert.ok(during.length > 100);
    assert.deepEqual(during.filter(({ status }) => status !== 200), []);
    assert.match(log, /Redis is down[^]*Redis is back/);
  });

  test("SQLite, which another process keeps locked", async (t) => {
    const lockDuring = async (work, { env }) => {
      const database = new DatabaseSync(path.join(env.POSTERN_DATA_DIR, "postern.db"), { timeout: 10_000 });
      database.exec("BEGIN IMMEDIATE");
      await work().finally(() => database.close());
    };
    const { during } = await endure(t, {}, lockDuring);
    assert.ok(during.some(({ text }) => text.includes("database does not answer")));
    assert.ok(during.filter(({ text }) => text.includes("total")).length > 20, "reads go on");
  });
});
