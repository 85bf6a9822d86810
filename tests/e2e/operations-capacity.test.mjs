// Past its bounds the gateway refuses at once, says when to come back, and recovers by itself.

import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { test } from "node:test";

import { ADA, Gateway } from "./harness/gateway.mjs";
import { startMcpServer } from "./harness/integrations.mjs";
import { defer, waitFor } from "./harness/lifetime.mjs";
import { callTool, toolCall } from "./harness/wire.mjs";

const MIB = 1 << 20;
const text = (words) => ({ content: [{ type: "text", text: words }] });
const read = (handler) => ({ annotations: { readOnlyHint: true }, handler });

async function startWith(t, { launcher = [], env, tools = {}, settings }) {
  const gateway = Object.assign(await Gateway.create(t, env), { launcher });
  const integration = [
    { name: "other", url: await startMcpServer(t, { look: read(() => text("seen")) }) },
    { name: "heavy", url: await startMcpServer(t, { look: read(() => text("seen")), ...tools }) },
  ];
  await gateway.launch({ users: [ADA], catalog: { integration }, settings });
  const headers = { "x-workbench-api-key": await gateway.cli(["key", "create", ADA.email]) };
  const execute = async (tool) => {
    const { results } = await callTool(gateway.url, headers, "execute_tools", { executions: [{ tool }] });
    return results[0];
  };
  await execute("heavy_look");
  return { gateway, headers, execute };
}

async function metric({ url }, name) {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split("\n");
  return Number(lines.find((line) => line.startsWith(`postern_${name} `)).split(" ")[1]);
}

/** A connection that sends `request`, and reads nothing until it is resumed. */
async function dial(t, { port }, request) {
  const socket = net.connect(port, "127.0.0.1").on("error", () => {});
  defer(t, () => socket.destroy());
  await once(socket, "connect");
  socket.write(request);
  return socket;
}

function post(route, headers, body, length = body.length) {
  const lines = Object.entries({ host: "a", "content-length": length, ...headers });
  return [`POST ${route} HTTP/1.1`, ...lines.map((line) => line.join(": ")), "", body].join("\r\n");
}

test("the soft limit on open files is raised to the hard one", async (t) => {
  const { gateway } = await startWith(t, { launcher: ["prlimit", "--nofile=1024:3000"] });
  assert.equal(await metric(gateway, "open_files_limit"), 3000);
  assert.ok((await metric(gateway, "open_files")) > 5);
});

test("connections past their share of the files are told to come back", async (t) => {
  const { gateway, headers } = await startWith(t, { launcher: ["prlimit", "--nofile=256"] });
  const unfinished = post("/token", { "content-type": "application/x-www-form-urlencoded" }, "a", 9);
  const held = [];
  for (let count = 0; count < 128; count++) held.push(await dial(t, gateway, unfinished));

  const ask = async (route) => {
    const socket = await dial(t, gateway, `GET ${route} HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n`);
    return (await socket.toArray()).join("");
  };
  // Some of the 128 are refused, where an idle connection or a question of ours had the place first.
  const refusal = await waitFor("a refusal", async () => {
    held.push(await dial(t, gateway, unfinished));
    return (await ask("/login")).match(/^HTTP.1.1 503[^]*/);
  });
  assert.match(refusal[0], /retry-after: 5\r[^]*limit on open files/);
  assert.match(await ask("/healthz"), /^HTTP.1.1 200/);

  for (const socket of held) socket.destroy();
  await waitFor("room", async () => (await ask("/login")).startsWith("HTTP/1.1 200"));
  assert.equal((await callTool(gateway.url, headers, "whoami")).email, ADA.email);
  assert.ok((await metric(gateway, 'overloads_total{limit="files"}')) > 0);
});

for (const [bound, launcher, cap, stuck, refusal] of [
  ["its user's cap", [], 16, 16, /Too many of your calls/],
  ["its share of all calls", ["prlimit", "--nofile=256"], 1000, 32, /as it has room for. Try again in 5/],
]) {
  test(`calls that are stuck at one integration fill ${bound}, and hold up no other`, async (t) => {
    const released = Promise.withResolvers();
    let arrived = 0;
    const hang = read(() => ++arrived && released.promise);
    const settings = { "integrations.maxCallsInFlight": cap };
    const { execute } = await startWith(t, { launcher, tools: { hang }, settings });

    const calls = Array.from({ length: stuck }, () => execute("heavy_hang"));
    await waitFor("the calls to arrive", () => arrived === stuck);
    assert.match((await execute("heavy_look")).error, refusal);
    assert.deepEqual(await execute("other_look"), { result: "seen" });

    released.resolve(text("late"));
    for (const call of calls) assert.deepEqual(await call, { result: "late" });
    assert.deepEqual(await execute("heavy_look"), { result: "seen" });
  });
}

test("a sender with no credential gets 64 KiB on every route that reads a body", async (t) => {
  const { gateway } = await startWith(t, { settings: { "mcp.deviceFlowEnabled": true } });
  for (const route of ["/token", "/revoke", "/device/code", "/register", "/login", "/keys/revoke"]) {
    const type = route === "/register" ? "application/json" : "application/x-www-form-urlencoded";
    const headers = { "content-type": type, cookie: "postern_session=forged", connection: "close" };
    const socket = await dial(t, gateway, post(route, headers, "", 64 * 1024 + 1));
    assert.match((await socket.toArray()).join(""), /^HTTP.1.1 413 [^]*64 KiB/, route);
  }
});

test("requests past the budget are refused, and small ones are not", async (t) => {
  const { gateway, headers } = await startWith(t, { env: { POSTERN_BUFFER_MB: "32" } });
  const { headers: all } = toolCall(headers, "whoami");
  const senders = [];
  for (let count = 0; count < 4; count++) {
    senders.push(await dial(t, gateway, post("/mcp", all, " ".repeat(2 * MIB), 4 * MIB)));
  }
  await waitFor("the bodies to arrive", async () => (await metric(gateway, "buffered_bytes")) === 8 * MIB);

  const call = toolCall(headers, "whoami");
  const large = () => fetch(gateway.mcpUrl, { ...call, body: call.body + " ".repeat(20_000) });
  const refused = await large();
  assert.deepEqual([refused.status, refused.headers.get("retry-after")], [503, "5"]);
  await callTool(gateway.url, headers, "whoami");

  for (const sender of senders) sender.destroy();
  await waitFor("the budget to be free", async () => (await metric(gateway, "buffered_bytes")) === 0);
  assert.equal((await large()).status, 200);
});

test("large replies wait for room, which a client that does not read loses", async (t) => {
  const dump = read(() => text("x".repeat(12 * MIB)));
  const env = { POSTERN_BUFFER_MB: "32" };
  const { gateway, headers, execute } = await startWith(t, { env, tools: { dump } });
  const call = toolCall(headers, "dump");
  const whole = async () => {
    const { result } = await (await fetch(`${gateway.mcpUrl}/heavy`, call)).json();
    assert.equal(result.content[0].text.length, 12 * MIB);
  };
  await Promise.all([whole(), whole(), whole()]);

  await dial(t, gateway, post("/mcp/heavy", call.headers, call.body));
  const isHeld = async () => {
    const bytes = await metric(gateway, "buffered_bytes");
    return bytes > 12 * MIB && bytes < 13 * MIB;
  };
  await waitFor("the reply to be held", isHeld);
  assert.deepEqual(await execute("heavy_look"), { result: "seen" });
  await waitFor("the reply to be dropped", async () => (await metric(gateway, "buffered_bytes")) === 0);
  await whole();
});
