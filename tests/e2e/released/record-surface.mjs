// Records what a released binary offers, without its prose:
//
//   POSTERN_BIN=/path/to/postern node tests/e2e/released/record-surface.mjs
//
// Run it at a release, once `cargo test` shows that the binary has lost nothing of the last
// recording. The binary cannot list its routes, so tests/fixtures/surface/routes.txt is written
// from the source.

import { writeFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { ADA, Gateway, startGateway } from "../harness/gateway.mjs";
import { SUITE_DIR } from "../harness/program.mjs";
import { callTool, jsonOf, send } from "../harness/wire.mjs";
import { REDIRECT_URI, register, Visitor } from "./visitor.mjs";

const FOLDER = path.join(SUITE_DIR, "../fixtures/surface");
const PROSE = ["description", "summary", "title"];

test("record the tools, the REST operations and the metrics", async (t) => {
  const catalog = { integration: [{ name: "browser" }] };
  const gateway = await startGateway(t, { users: [ADA], catalog });
  const withKey = { "x-workbench-api-key": await gateway.cli(["key", "create", ADA.email]) };
  await writeLines("metrics.txt", await metricsOf(gateway, withKey));

  const person = await Visitor.signIn(gateway, ADA);
  const client = await register(gateway, { redirect_uris: [REDIRECT_URI] });
  const asked = { endpoint: "/api/v1/mcp", scope: "mcp:write", write: true };
  const withToken = { authorization: `Bearer ${(await person.grant(client, asked)).access}` };
  await writeJson("tools-workbench.json", await listedTools(gateway.mcpUrl, withKey));
  await writeJson("tools-runs.json", await listedTools(gateway.runsUrl, withToken));
  await writeJson("tools-built-in.json", await builtInTools(gateway, withKey));

  const described = jsonOf(await send(`${gateway.url}/api/v1/openapi.json`));
  await writeJson("rest-operations.json", described.paths);
});

test("record the commands, the variables, the settings and the presets", async (t) => {
  const gateway = await Gateway.create(t);
  await writeLines("commands.txt", await helpOf(gateway, []));
  const help = await gateway.cli(["--help"]);
  const variables = new Set(help.match(/\b[A-Z]+(_[A-Z]+)+\b/g));
  await writeLines("variables.txt", [...variables].sort());
  const settings = (await gateway.cli(["settings", "list"])).split("\n");
  await writeLines("settings.txt", settings.filter((line) => !line.startsWith(" ")));
  await writeLines("presets.toml", await presetsOf(gateway));
});

/** Each series, without its value, after the same requests that the test makes. */
async function metricsOf(gateway, headers) {
  await send(`${gateway.url}/runs/any`);
  await send(`${gateway.url}/no-such-route`);
  await callTool(gateway.url, headers, "whoami");
  const lines = (await send(`${gateway.url}/metrics`)).text.trim().split("\n");
  const kept = lines.filter((line) => !/^# (HELP|EOF)|\/readyz/.test(line));
  return kept.map((line) => (line.startsWith("#") ? line : line.replace(/ \S+$/, ""))).sort();
}

async function listedTools(url, credential) {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" });
  const headers = { "content-type": "application/json", ...credential };
  const { tools } = jsonOf(await send(url, { method: "POST", body, headers })).result;
  return tools.map(({ name, inputSchema, outputSchema }) => ({ name, inputSchema, outputSchema }));
}

async function builtInTools(gateway, headers) {
  const found = await callTool(gateway.url, headers, "search_tools", { query: "", limit: 200 });
  const tools = [];
  for (const name of found.tools.map((tool) => tool.name).sort()) {
    const { schema } = await callTool(gateway.url, headers, "get_tool_schema", { tool: name });
    tools.push({ name, inputSchema: schema });
  }
  return tools;
}

/** The usage line and the flags of a command, and of every command below it. */
async function helpOf(gateway, command) {
  const help = await gateway.cli([...command, "--help"]);
  const section = (heading) => help.split(`\n${heading}:\n`)[1]?.split(/\n\n(?=\S)/)[0] ?? "";
  const lines = [help.match(/^Usage: .*/m)[0]];
  for (const entry of section("Options").split(/\n(?= {2,6}-)/)) {
    const [flag] = entry.trim().split(/\s{2,}/);
    if (flag === "-h, --help") continue;
    const fallback = entry.replace(/\s+/g, " ").match(/ \[default: .*?\]/) ?? "";
    lines.push(`  ${flag}${fallback}`);
  }
  lines.push("");
  for (const [, name] of section("Commands").matchAll(/^ {2}(\S+)/gm)) {
    if (name !== "help") lines.push(...(await helpOf(gateway, [...command, name])));
  }
  return lines;
}

/** An entry for each preset, with the least that it needs. Applying one contacts nothing. */
async function presetsOf(gateway) {
  const refusalOf = (entry) =>
    gateway.apply({ integration: [entry] }).then(
      () => undefined,
      (error) => error.message,
    );
  const listing = await refusalOf({ name: "unknown", preset: "unknown" });
  const lines = [];
  for (const name of listing.match(/the presets are (.*)/)[1].split(", ")) {
    lines.push("[[integration]]", `name = "${name}"`, `preset = "${name}"`);
    if (await refusalOf({ name, preset: name })) {
      lines.push('client_id = "an-app"', 'client_secret = "its-secret"');
    }
    lines.push("");
  }
  return lines;
}

function writeLines(name, lines) {
  const text = lines.map((line) => line.trimEnd()).join("\n");
  return writeFile(path.join(FOLDER, name), `${text.trimEnd()}\n`);
}

function writeJson(name, value) {
  // An argument that is itself named `description` has a schema, not a string, and stays.
  const withoutProse = (key, member) =>
    PROSE.includes(key) && typeof member === "string" ? undefined : member;
  return writeFile(path.join(FOLDER, name), `${JSON.stringify(value, withoutProse, 2)}\n`);
}
