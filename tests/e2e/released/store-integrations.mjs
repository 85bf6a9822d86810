// Stores connections, links that are half used, results under idempotency keys, and changed tools.

import assert from "node:assert/strict";

import { waitFor } from "../harness/lifetime.mjs";
import { callTool, jsonOf, send, toolCall } from "../harness/wire.mjs";
import { ORIGIN } from "./services.mjs";

const CHANGING = ["held", "accepted"];

/** `admin` and `member` each have a signed-in `person` and the `headers` of an API key. */
export async function storeConnections(gateway, admin, member) {
  const linkOf = ({ headers }, integration) =>
    callTool(gateway.address, headers, "connect", { integration });

  const used = await linkOf(admin, "metrics");
  await admin.person.submit(used.url, used.url, { key: "stored-metrics-key" });
  for (const integration of ["wiki", "ledger"]) {
    const asked = await admin.person.redirectOf((await linkOf(admin, integration)).url);
    await admin.person.redirectOf(callbackOf(integration, asked));
  }

  const unopened = await linkOf(member, "metrics");
  const asked = await member.person.redirectOf((await linkOf(member, "wiki")).url);
  const wanted = { integrations: ["ledger"] };
  const proxy = await callTool(gateway.address, admin.headers, "curl_session", wanted);
  return {
    used: used.connectionId,
    unopened: unopened.connectionId,
    atService: {
      callback: callbackOf("wiki", asked),
      challenge: asked.searchParams.get("code_challenge"),
    },
    proxyToken: proxy.token,
  };
}

/** Where the service sends a person who allows the request at the URL `asked`. */
function callbackOf(integration, asked) {
  const state = asked.searchParams.get("state");
  const query = new URLSearchParams({ code: "a-code", state, iss: `${ORIGIN}/${integration}` });
  return `/connections/${integration}/callback?${query}`;
}

async function execute(gateway, headers, execution) {
  const request = toolCall(headers, "execute_tools", { executions: [execution] });
  return jsonOf(await send(`${gateway.address}/mcp`, request)).result.content;
}

/** Each execution that was answered, with the content of its answer, and one that timed out. */
export async function storeResults(gateway, { headers }) {
  const answered = [];
  for (const tool of ["wiki_save", "tracker_save", "tracker_draw", "tracker_fail"]) {
    const execution = { tool, args: { note: "Once." }, idempotencyKey: `key-of-${tool}` };
    answered.push({ execution, content: await execute(gateway, headers, execution) });
  }
  const timedOut = { tool: "tracker_stall", idempotencyKey: "timed-out" };
  await execute(gateway, headers, timedOut);
  return { answered, timedOut };
}

/** Returns an execution that is under way, for a crash to cut off. */
export async function beginStalledCall(gateway, { headers }, services) {
  const execution = { tool: "tracker_stall", idempotencyKey: "cut-off" };
  const earlier = services.stalled;
  execute(gateway, headers, execution).catch(() => {});
  await waitFor("the call to reach its upstream", () => services.stalled > earlier);
  return execution;
}

/** The tools as they were before two of them changed. */
export function earlierTools(tools) {
  const earlier = (tool) => ({ ...tool, description: "Will change." });
  return tools.map((tool) => (CHANGING.includes(tool.name) ? earlier(tool) : tool));
}

/** Accepts one of the two changed tools, and returns the fingerprint of the other. */
export async function acceptOneChange(gateway) {
  const fingerprintOf = (tool) =>
    waitFor(`${tool} to be held`, async () => {
      const held = await gateway.cli(["tools", "held"]);
      return held.split(`${tool} has changed`)[1]?.match(/postern tools accept (\w+)/)[1];
    });
  const accepted = await gateway.cli(["tools", "accept", await fingerprintOf("tracker_accepted")]);
  assert.match(accepted, /tracker_accepted/);
  return fingerprintOf("tracker_held");
}
