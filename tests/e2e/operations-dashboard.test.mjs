// What the Helm chart's dashboard, alerts and Ingress take for granted of a real gateway.

import assert from "node:assert/strict";
import { readdir, readFile } from "node:fs/promises";
import http from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";

import { ADA, startGateway } from "./harness/gateway.mjs";
import { listen } from "./harness/lifetime.mjs";
import { callTool, send } from "./harness/wire.mjs";

const ROOT = new URL("../../", import.meta.url);
const SUFFIXES = { counter: ["_total"], gauge: [""], histogram: ["_bucket", "_count", "_sum"] };

function chartFile(name) {
  return readFile(new URL(`infrastructure/helm/postern/files/${name}`, ROOT), "utf8");
}

function captured(source, pattern) {
  return [...new Set([...source.matchAll(pattern)].map(([, found]) => found))];
}

/** A gateway that has relayed a call, since a metric with labels may be declared only once used. */
async function usedGateway(t) {
  const build = () => {
    const server = new McpServer({ name: "wiki", version: "1.0.0" });
    server.registerTool("read", { annotations: { readOnlyHint: true } }, () => ({ content: [] }));
    return server;
  };
  const port = await listen(t, http.createServer(toNodeHandler(createMcpHandler(build))));
  const catalog = { integration: [{ name: "wiki", url: `http://127.0.0.1:${port}` }] };
  const gateway = await startGateway(t, { users: [ADA], catalog });
  const key = { "x-workbench-api-key": await gateway.cli(["key", "create", ADA.email]) };
  await callTool(gateway.url, key, "execute_tools", { executions: [{ tool: "wiki_read" }] });
  return gateway;
}

/** Every string in the source that could be a route, alone and below each scope's root. */
async function pathsInSource() {
  const [roots, paths] = [[""], []];
  for (const crate of ["adapters/http/src/", "domain/src/"]) {
    const folder = new URL(crate, ROOT);
    for (const file of await readdir(folder, { recursive: true })) {
      if (!file.endsWith(".rs")) continue;
      const source = await readFile(new URL(file, folder), "utf8");
      roots.push(...captured(source, /const ROOT: &str = "(\/[^"]*)"/g));
      paths.push(...captured(source, /"(\/[\w./{}:+-]*)"/g));
    }
  }
  return new Set(roots.flatMap((root) => paths.map((path) => root + path)));
}

/** Sends the path as it is written, which `fetch` would tidy. */
function getVerbatim({ port }, path) {
  return new Promise((resolve, reject) => {
    http.get({ host: "127.0.0.1", port, path }, (reply) => resolve(text(reply))).on("error", reject);
  });
}

for (const file of ["dashboard.json", "alerts.yaml"]) {
  test(`the gateway declares every metric in ${file}`, async (t) => {
    const gateway = await usedGateway(t);
    const metrics = await send(`${gateway.url}/metrics`);
    const declared = [...metrics.text.matchAll(/^# TYPE (\S+) (\S+)$/gm)].flatMap(([, name, type]) =>
      SUFFIXES[type].map((suffix) => name + suffix),
    );

    const named = captured(await chartFile(file), /\b(postern_\w+)/g);
    assert.ok(named.length > 0);
    assert.deepEqual(named.filter((name) => !declared.includes(name)), []);
  });
}

test("the Ingress's paths are every route but /metrics", async (t) => {
  const gateway = await startGateway(t);
  const forwarded = (await chartFile("public-paths.txt")).trim().split("\n");

  // The gateway labels each request with the route that it took, if it took one.
  for (const path of await pathsInSource()) await getVerbatim(gateway, path);
  const routes = captured(await getVerbatim(gateway, "/metrics"), /route="(\/[^/"]*)/g);
  assert.deepEqual(routes.sort(), [...forwarded, "/metrics"].sort());

  for (const path of ["/mcp/../metrics", "/mcp/%2E%2E/metrics", "/mcp/..%2Fmetrics"]) {
    assert.doesNotMatch(await getVerbatim(gateway, path), /# TYPE/, path);
  }
});
