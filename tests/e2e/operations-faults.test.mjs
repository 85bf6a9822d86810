// Two replicas behind nginx and two Temporal workers, under load, while their parts fail in turn.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { ADA, Gateway } from "./harness/gateway.mjs";
import { startGitHub } from "./harness/github.mjs";
import { defer, freePort, PATIENCE_MS, waitFor } from "./harness/lifetime.mjs";
import { startForgetfulProxy } from "./harness/proxy.mjs";
import {
  branchesOf,
  catalogOf,
  DRAFT,
  IMPLEMENT,
  NO_BURST_LIMIT,
  Rest,
  script,
  startGate,
  stepsOf,
} from "./harness/runs.mjs";
import {
  startNginx,
  startPostgres,
  startRedis,
  startTemporal,
  startWorker,
} from "./harness/services.mjs";
import { Account, bearer, callTool, jsonOf, send, toolCall, Unavailable } from "./harness/wire.mjs";

/** With two steps at once on each worker, a full cap keeps both busy. */
const CAP = 3;
const MOST_TURNS = 3000;

/** Clients that go on through outages. Any other surprise, such as a 401, is a broken promise. */
class Load {
  counts = { calls: 0, refusals: 0, unavailable: 0 };
  launched = new Map();
  revoked = [];
  broken = [];
  #loops = [];
  #stopped = false;

  constructor(base, account, tokens, key, repoId) {
    Object.assign(this, { base, account, tokens, repoId });
    this.headers = { "x-workbench-api-key": key, "content-type": "application/json" };
    this.repeat(100, () => this.#call());
    this.repeat(100, () => this.#countRuns());
    this.repeat(200, () => this.#grantAndRevoke());
    for (const name of ["A", "B", "C"]) {
      let number = 1;
      // A ticket is sent again, under the same key, until its launch is acknowledged.
      this.repeat(200, async () => (await this.#launch(`${name}-${number}`)) && number++);
    }
  }

  repeat(pause, act) {
    const loop = async () => {
      for (let turn = 0; turn < MOST_TURNS && !this.#stopped; turn++) {
        try {
          await act();
        } catch (error) {
          if (error instanceof Unavailable) this.counts.unavailable++;
          else this.broken.push(error);
        }
        await sleep(pause);
      }
    };
    this.#loops.push(loop());
  }

  stop() {
    this.#stopped = true;
    return Promise.all(this.#loops);
  }

  /** Waits until each of these figures has grown by as much as is given. */
  async sees(growth) {
    const now = () => ({ ...this.counts, runs: this.launched.size, revoked: this.revoked.length });
    const before = now();
    await waitFor(JSON.stringify(growth), () => {
      if (this.broken.length > 0) throw this.broken[0];
      return Object.entries(growth).every(([name, more]) => now()[name] >= before[name] + more);
    });
  }

  /** More launches than the cap holds show that runs end, too. */
  seesService() {
    return this.sees({ calls: 5, revoked: 2, refusals: 1, runs: CAP + 1 });
  }

  async assertRevoked(tokens) {
    const { status } = await send(`${this.base}/mcp`, toolCall(bearer(tokens), "whoami"));
    assert.equal(status, 401);
    assert.match((await this.account.refresh(tokens)).text, /invalid_grant/);
  }

  async #call() {
    assert.equal((await callTool(this.base, bearer(this.tokens), "whoami")).email, ADA.email);
    this.counts.calls++;
  }

  async #countRuns() {
    const url = `${this.base}/api/v1/workflow-runs?status=RUNNING`;
    const { runs } = jsonOf(await send(url, { headers: this.headers }));
    assert.ok(runs.length <= CAP, `${runs.length} runs are in flight`);
  }

  /** A code or refresh token whose answer was lost may be spent, so each turn starts afresh. */
  async #grantAndRevoke() {
    const tokens = jsonOf(await this.account.refresh(await this.account.grant()));
    await callTool(this.base, bearer(tokens), "whoami");
    await this.account.revoke(tokens);
    this.revoked.push(tokens);
    await this.assertRevoked(tokens);
  }

  async #launch(ticket) {
    const request = { repoId: this.repoId, externalTicketId: ticket, description: "Go." };
    const reply = await send(`${this.base}/api/v1/work-requests`, {
      method: "POST",
      headers: { ...this.headers, "idempotency-key": `launch-${ticket}` },
      body: JSON.stringify(request),
    });
    if (reply.text.includes("MCP_RUN_CAP_REACHED")) {
      this.counts.refusals++;
      return false;
    }
    const { status, workRequestId } = jsonOf(reply);
    assert.match(status, /^(started|already_submitted)$/);
    this.launched.set(ticket, workRequestId);
    return true;
  }
}

test("faults under load", async (t) => {
  const [postgres, redis] = [await startPostgres(t), await startRedis(t)];
  const temporal = await startTemporal(t);
  const [gate, github] = [await startGate(t), await startGitHub(t)];
  const forge = await startForgetfulProxy(t, github.port, () => false);
  const port = await freePort();
  const base = `https://127.0.0.1:${port}`;
  const first = await Gateway.create(t, {
    SERVER_PUBLIC_URL: base,
    DATABASE_URL: postgres.url,
    REDIS_URL: redis.url,
    TEMPORAL_ADDRESS: temporal.address,
    POSTERN_TRUSTED_PROXIES: "127.0.0.1",
    POSTERN_STEPS_AT_ONCE: "2",
    TOKEN: github.token,
  });
  const url = `http://127.0.0.1:${forge.port}/acme/widgets.git`;
  const agents = [{ key: "coder", command: script("held", gate.port) }];
  await first.launch({
    users: [ADA],
    settings: { ...NO_BURST_LIMIT, "mcp.maxConcurrentRuns": CAP, "http.requestsPerMinute": 60_000 },
    catalog: catalogOf({ url, forge: "github", token: "${TOKEN}" }, [IMPLEMENT, DRAFT], agents),
  });
  const second = await (await first.replica()).serve();
  const doomed = await startWorker(t, await first.replica());
  await startWorker(t, await first.replica());
  await startNginx(t, port, [first, second]);

  const { key } = await Rest.as(first, ADA);
  const [rest, account] = [new Rest({ address: base }, key), await Account.signIn(base, ADA)];
  const load = new Load(base, account, await account.grant(), key, await rest.repoId());
  defer(t, () => load.stop());

  let holding = true;
  const held = () => gate.visitors.filter(({ alive, released }) => alive && !released);
  const releasing = setInterval(() => {
    for (const agent of holding ? [] : held()) Object.assign(agent, { released: true }).release();
  }, 500);
  defer(t, () => clearInterval(releasing));

  await t.test("nginx passes progress on while the run still goes, and hides metrics", async () => {
    const workRequestId = await waitFor("a launch", () => [...load.launched.values()][0]);
    const tokens = await account.grant("/api/v1/mcp", "mcp:read");
    const headers = { ...bearer(tokens), accept: "application/json, text/event-stream" };
    const args = { workRequestId, timeoutSeconds: 600 };
    const call = toolCall(headers, "wait_for_run", args, { progressToken: 1 });
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const { body } = await fetch(`${base}/api/v1/mcp`, { ...call, signal });
    let text = "";
    for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
      text += chunk;
      assert.doesNotMatch(text, /"result"/);
      if (text.includes('"progress":2')) break;
    }
    assert.match(text, /notifications\/progress/);
    for (const route of ["/metrics", "/metrics/", "//metrics"]) {
      assert.equal((await send(base + route)).status, 404);
    }
  });
  holding = false;
  await load.seesService();

  await t.test("PostgreSQL crashes and starts again", async () => {
    await postgres.stop();
    await load.sees({ unavailable: 6 });
    await postgres.start();
    await load.seesService();
  });

  await t.test("Temporal is frozen for 30 s, and launches are still answered", async () => {
    await temporal.freezeDuring(() => Promise.all([sleep(30_000), load.sees({ calls: 5, refusals: 20 })]));
    await load.seesService();
  });

  const logged = (words, ...replicas) =>
    waitFor(words, () => replicas.every(({ server }) => server.stderr.includes(words)));

  await t.test("Redis stops, and the log says so", async () => {
    await redis.stop();
    await logged("Redis is down", first, second);
    await load.seesService();
  });

  await t.test("a replica is killed", async () => {
    await first.crash();
    await load.seesService();
  });

  let orphans = [];
  await t.test("a worker is killed in mid-step", async () => {
    holding = true;
    const running = await waitFor("every run to be in its agent", () => held()[CAP - 1] && held());
    await doomed.stop("SIGKILL");
    await waitFor("its agents to die", () => running.some(({ alive }) => !alive));
    orphans = running.filter(({ alive }) => !alive).map(({ name }) => name);
    holding = false;
    const visits = (ticket) => gate.visitors.filter(({ name }) => name === ticket).length;
    await waitFor("the other worker to take over", () => orphans.every((one) => visits(one) > 1));
    await load.seesService();
  });

  await t.test("Redis is used again once it is back", async () => {
    await redis.start();
    await logged("Redis is back", second);
  });

  await t.test("nothing acknowledged was lost, and nothing was delivered twice", async (t) => {
    await load.stop();
    assert.deepEqual(load.broken, []);
    for (const tokens of load.revoked) await load.assertRevoked(tokens);
    assert.equal((await account.refresh(load.tokens)).status, 200);

    const branches = [];
    for (const [ticket, workRequestId] of load.launched) {
      const run = await rest.outcome({ status: "started", workRequestId });
      assert.equal(run.status, "SUCCESS", JSON.stringify(run));
      if (orphans.includes(ticket)) assert.match(stepsOf(run)[0], /^implement SUCCESS [23]$/);
      branches.push(run.branch);
    }
    branches.sort();
    assert.deepEqual((await branchesOf(github.dir)).sort(), ["main", ...branches]);
    assert.deepEqual(github.pulls.map(({ head }) => head.ref).sort(), branches);
    for (const write of ["/git-receive-pack", "/pulls"]) {
      assert.equal(forge.posts.filter((post) => post.endsWith(write)).length, branches.length);
    }
    const { revoked, counts } = load;
    t.diagnostic(JSON.stringify({ runs: branches.length, revoked: revoked.length, ...counts }));
  });
});
