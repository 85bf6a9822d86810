// What an agent step's token opens, for whom and for how long.

import assert from "node:assert/strict";
import { test } from "node:test";

import { startBilling } from "./harness/billing.mjs";
import { call, connect, ERAS } from "./harness/client.mjs";
import { ENGINES, startWithEngine } from "./harness/engines.mjs";
import { ADA, GRACE } from "./harness/gateway.mjs";
import { startMcpServer } from "./harness/integrations.mjs";
import { startPuppets } from "./harness/puppets.mjs";
import { APPROVE, catalogOf, localRepository, NO_BURST_LIMIT, Rest } from "./harness/runs.mjs";
import { jsonOf, postForm, send, toolCall } from "./harness/wire.mjs";

const UNKNOWN_TOOL = { code: -32602 };
const BILLING_TOOLS = ["billing_invoice", "billing_refund"];
const TRACKER_TOOLS = ["tracker_close_ticket", "tracker_get_ticket"];
const OWN_TOOLS = ["postern_read_result", "postern_wait_for_approval"];

/** A change that is still empty asks a person only if an agent step is yet to come. */
const STEPS = [
  { id: "first", agent: "reader" },
  { id: "second", agent: "everything" },
  APPROVE,
  { id: "last", agent: "toolless" },
];

const RULES = [
  { name: "finance-keeps-tickets", teams: ["finance"], tools: ["tracker_close_*"], effect: "deny" },
  { name: "no-huge-refunds", tools: ["billing_refund"], when: "args.amount > 1000", effect: "deny" },
  { name: "large-refunds", tools: ["billing_refund"], when: "args.amount > 100", effect: "approve" },
  { name: "one-invoice", tools: ["billing_invoice"], limit: { calls: 1, per: "day" } },
];

/**
 * Ada and Grace share a repository, and only Grace is in finance, whose integration is `payroll`.
 * `reached` has the name of each call that reached `tracker` or `payroll`.
 */
async function startCompany(t, engine) {
  const reached = [];
  const tool = (name, readOnlyHint) => ({
    annotations: { readOnlyHint },
    handler() {
      reached.push(name);
      return { content: [{ type: "text", text: JSON.stringify({ answered: name }) }] };
    },
  });
  const trackerUrl = await startMcpServer(t, {
    get_ticket: tool("get_ticket", true),
    close_ticket: tool("close_ticket", false),
  });
  const payrollUrl = await startMcpServer(t, { get_salary: tool("get_salary", true) });
  const { url: billingUrl, refunds } = await startBilling(t);

  const puppets = await startPuppets(t);
  const { command, host } = puppets;
  const agents = [
    { key: "reader", command, tools: ["tracker_get_*"] },
    { key: "enclosed", command, tools: ["tracker_get_*"], network: [host] },
    { key: "everything", command, tools: ["*"] },
    { key: "toolless", command },
  ];
  const catalog = catalogOf({ url: await localRepository(t) }, STEPS, agents);
  catalog.team.push({ slug: "finance", members: [GRACE.email] });
  catalog.integration = [
    { name: "tracker", url: trackerUrl },
    { name: "billing", url: billingUrl },
    { name: "payroll", url: payrollUrl, teams: ["finance"] },
  ];
  catalog.toolset = [{ name: "helpdesk", tools: ["tracker_*"] }];
  catalog.rule = RULES;

  const settings = { ...NO_BURST_LIMIT, "mcp.maxConcurrentRuns": 50 };
  const gateway = await startWithEngine(t, engine, { users: [ADA, GRACE], catalog, settings });
  const ada = await Rest.as(gateway, ADA);

  /** Launches an agent, and returns its run's id and the puppet at its step. */
  async function begin(t, agent, launcher = ada) {
    const runId = await launcher.runOf(await launcher.delegate(agent));
    return { runId, puppet: await puppets.next(t) };
  }
  return { gateway, ada, puppets, begin, reached, refunds };
}

async function namesOf(client) {
  return (await client.listTools()).tools.map(({ name }) => name).sort();
}

function assertUnknown(client, name, args = {}) {
  return assert.rejects(client.callTool({ name, arguments: args }), UNKNOWN_TOOL, name);
}

/** The text of a call that must be refused. */
async function refusalOf(client, name, args) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(result.isError, JSON.stringify(result));
  return JSON.stringify(result.content);
}

/** The HTTP status with which a step's own URL answers its token, from outside the step. */
async function statusOfToken({ url, authorization }) {
  return (await send(url, toolCall(authorization, "tracker_get_ticket"))).status;
}

for (const engine of ENGINES) {
  test(`an agent step's tools, on the ${engine} engine`, async (t) => {
    const { gateway, ada, puppets, begin, reached, refunds } = await startCompany(t, engine);
    t.beforeEach(() => reached.splice(0));

    for (const [agent, title] of [
      ["reader", "without `network`"],
      ["enclosed", "with `network`"],
    ]) {
      await t.test(`${title}, an agent lists and calls only what \`tools\` matches`, async (t) => {
        const { puppet } = await begin(t, agent);
        const headers = { Authorization: `Bearer ${puppet.token}` };
        const server = { type: "http", url: puppet.url, headers };
        assert.deepEqual(puppet.config, { mcpServers: { postern: server } });

        for (const era of ERAS) {
          const client = await puppet.connect(t, era);
          assert.deepEqual(await namesOf(client), ["tracker_get_ticket"]);
          assert.deepEqual(await call(client, "tracker_get_ticket"), { answered: "get_ticket" });
          await assertUnknown(client, "tracker_close_ticket");
          await assertUnknown(client, "billing_invoice", { order: "A-1" });
          assert.deepEqual(reached.splice(0), ["get_ticket"]);
        }
      });
    }

    await t.test("an agent without `tools` gets no token", async (t) => {
      const { puppet } = await begin(t, "toolless");
      for (const given of ["url", "token", "config"]) assert.equal(puppet[given], undefined, given);
    });

    await t.test("`*` matches no run tool and no meta-tool", async (t) => {
      const { runId, puppet } = await begin(t, "everything");
      const client = await connect(t, puppet.url, { token: () => puppet.token });
      const names = await namesOf(client);
      assert.deepEqual(names, [...BILLING_TOOLS, ...OWN_TOOLS, ...TRACKER_TOOLS]);

      for (const name of ["runs_get_run", "get_run", "runs_cancel_run", "cancel_run"]) {
        await assertUnknown(client, name, { runId });
      }
      const executions = [{ tool: "runs_cancel_run", args: { runId } }];
      await assertUnknown(client, "execute_tools", { executions });
      await assertUnknown(client, "curl_session", { integration: "tracker" });
      assert.equal((await ada.get(`/workflow-runs/${runId}`)).status, "RUNNING");
    });

    await t.test("the token opens no other endpoint, no REST route and no form", async (t) => {
      const waitingId = await ada.runOf(await ada.submit("WID-1"));
      (await puppets.next(t)).finish();
      (await puppets.next(t)).finish();
      await ada.asked(waitingId);
      const { puppet } = await begin(t, "everything");
      assert.equal(await statusOfToken(puppet), 200);

      for (const headers of [puppet.authorization, { "x-workbench-api-key": puppet.token }]) {
        for (const route of ["/mcp", "/api/v1/mcp", "/mcp/runs", "/mcp/tracker", "/mcp/helpdesk"]) {
          const { status } = await send(gateway.url + route, toolCall(headers, "tracker_get_ticket"));
          assert.equal(status, 401, route);
        }
        const runUrl = `${gateway.url}/api/v1/workflow-runs/${waitingId}`;
        assert.equal((await send(runUrl, { headers })).status, 401);
        assert.equal((await send(`${runUrl}/cancel`, { method: "POST", headers })).status, 401);

        const page = await send(`${gateway.url}/runs/${waitingId}`, { headers });
        assert.match(page.headers.get("location"), /\/login\b/);
        const fields = { step: APPROVE.id, decision: "approve" };
        const formUrl = `${gateway.url}/runs/${waitingId}/answer`;
        const answered = await postForm(formUrl, fields, { ...headers, origin: gateway.url });
        assert.equal(answered.status, 403);
      }
      assert.deepEqual(reached, ["get_ticket"]);
      assert.equal((await ada.asked(waitingId)).title, APPROVE.human);
      await ada.cancel(waitingId);
    });

    await t.test("the launcher's teams decide what there is", async (t) => {
      const ofAda = await (await begin(t, "everything")).puppet.connect(t);
      const grace = await Rest.as(gateway, GRACE);
      const ofGrace = await (await begin(t, "everything", grace)).puppet.connect(t);

      assert.ok((await namesOf(ofGrace)).includes("payroll_get_salary"));
      await call(ofGrace, "payroll_get_salary");
      await assertUnknown(ofAda, "payroll_get_salary");

      // A rule keeps finance from closing tickets.
      assert.ok(!(await namesOf(ofGrace)).includes("tracker_close_ticket"));
      await assertUnknown(ofGrace, "tracker_close_ticket");
      await call(ofAda, "tracker_close_ticket");
      assert.deepEqual(reached, ["get_salary", "close_ticket"]);
    });

    await t.test("conditions, approvals and the launcher's quota hold", async (t) => {
      const { runId, puppet } = await begin(t, "everything");
      const client = await puppet.connect(t);
      const refund = (amount) => ({ order: "A-1", amount });

      await call(client, "billing_refund", refund(20));
      assert.match(await refusalOf(client, "billing_refund", refund(500)), /APPROVAL_REQUIRED/);
      assert.match(await refusalOf(client, "billing_refund", refund(5000)), /DENIED/);
      assert.deepEqual(refunds, [refund(20)]);

      const ownCall = toolCall({ "x-workbench-api-key": ada.key }, "invoice", { order: "A-1" });
      const { result } = jsonOf(await send(`${gateway.url}/mcp/billing`, ownCall));
      assert.ok(!result.isError, JSON.stringify(result));
      assert.match(await refusalOf(client, "billing_invoice", { order: "A-1" }), /QUOTA_EXCEEDED/);

      const audited = await gateway.cli(["audit", "--action", "billing_refund"]);
      const rows = audited.split("\n").map((line) => JSON.parse(line));
      assert.deepEqual(rows.map(({ target }) => target), [runId, runId, runId]);
    });

    await t.test("a key that is limited to some integrations gains none through a step", async (t) => {
      const limits = ["--integration", "runs", "--integration", "tracker"];
      const key = await gateway.cli(["key", "create", ADA.email, "--write", ...limits]);
      const { puppet } = await begin(t, "everything", new Rest(gateway, key));
      const client = await puppet.connect(t);

      const upstreamTools = (await namesOf(client)).filter((name) => !OWN_TOOLS.includes(name));
      assert.deepEqual(upstreamTools, TRACKER_TOOLS);
      await call(client, "tracker_get_ticket");
      await assertUnknown(client, "billing_refund", { order: "A-2", amount: 20 });
    });

    await t.test("the token is dead once its step has ended, though the run goes on", async (t) => {
      const runId = await ada.runOf(await ada.submit("WID-2"));
      const first = await puppets.next(t);
      assert.equal(await statusOfToken(first), 200);

      first.finish();
      const second = await puppets.next(t);
      assert.equal(await statusOfToken(first), 401);
      assert.equal(await statusOfToken(second), 200);

      second.finish();
      await ada.asked(runId);
      assert.equal(await statusOfToken(second), 401);
    });

    await t.test("the token is dead once its run has ended", async (t) => {
      const { runId, puppet } = await begin(t, "reader");
      assert.equal(await statusOfToken(puppet), 200);
      puppet.finish();
      assert.equal((await ada.ended(runId)).status, "SUCCESS");
      assert.equal(await statusOfToken(puppet), 401);
    });

    await t.test("the token is dead as soon as its run is cancelled", async (t) => {
      const { runId, puppet } = await begin(t, "reader");
      assert.equal(await statusOfToken(puppet), 200);
      await ada.cancel(runId);
      assert.equal(await statusOfToken(puppet), 401);
    });

    await t.test("a sandbox with `network` reaches no other route of Postern", async (t) => {
      const { puppet } = await begin(t, "enclosed");
      const relay = new URL(puppet.url).origin;
      const headers = { "x-workbench-api-key": ada.key };
      const get = (origin, path) => puppet.request({ origin, path, method: "GET", headers });

      // Whatever path the relay is asked for, the step's own endpoint answers.
      const ofOwnEndpoint = await get(relay, "/mcp");
      assert.ok(ofOwnEndpoint.status >= 400, JSON.stringify(ofOwnEndpoint));
      for (const route of ["/healthz", "/login", "/jwks", "/api/v1/repositories"]) {
        assert.equal((await send(gateway.url + route, { headers })).status, 200, route);
        for (const path of [route, `/mcp/../..${route}`, gateway.url + route]) {
          const { status, text } = await get(relay, path);
          assert.deepEqual([status, text], [ofOwnEndpoint.status, ofOwnEndpoint.text], path);
        }
      }

      // The relay's path is `/mcp`, but it does not lead to Postern's `/mcp`, which a key opens.
      const whoami = toolCall(headers, "whoami");
      assert.ok((await send(gateway.mcpUrl, whoami)).text.includes(ADA.email));
      const relayed = await puppet.request({ origin: relay, path: "/mcp", ...whoami });
      assert.ok(!relayed.text.includes(ADA.email), relayed.text);

      assert.deepEqual(await get(gateway.url, "/healthz"), { error: "ECONNREFUSED" });
      assert.equal((await get(puppet.proxy, `${gateway.url}/healthz`)).status, 403);
    });
  });
}
