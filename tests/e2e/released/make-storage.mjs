// Makes the fixture of a storage format, through a released binary's own commands and routes:
//
//   POSTERN_BIN=/path/to/postern node tests/e2e/released/make-storage.mjs tests/fixtures/format-2
//
// The folder must hold a catalog.toml and a services.json. It needs git, openssl and faketime.
//
// The gateway's clock is set to 2100. Tokens and sealed values hold their own expiry, which no test
// can change, and in this way they stay in date.

import assert from "node:assert/strict";
import { copyFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";

import { Gateway } from "../harness/gateway.mjs";
import { waitFor } from "../harness/lifetime.mjs";
import { run, SUITE_DIR } from "../harness/program.mjs";
import { git, Rest } from "../harness/runs.mjs";
import { callTool, jsonOf, send } from "../harness/wire.mjs";
import { ISSUER, publishDocument, startServices } from "./services.mjs";
import { storeDevices, storeGrants, storePeople } from "./store-access.mjs";
import * as integrations from "./store-integrations.mjs";
import { Launcher } from "./store-runs.mjs";
import { REDIRECT_URI, VERIFIER, Visitor } from "./visitor.mjs";

const FOLDER = path.resolve(process.argv[2]);
const PUBLIC_URL = "http://localhost:1";
const SECONDS_AHEAD = Math.round((Date.parse("2100-01-15T12:00:00Z") - Date.now()) / 1000);

const SETTINGS = {
  "mcp.enabled": "true",
  "mcp.writeToolsEnabled": "true",
  "mcp.deviceFlowEnabled": "true",
  "mcp.writeCallsPerMinute": "500",
  "mcp.maxConcurrentRuns": "20",
  "mcp.templateRunsEnabled": "true",
  "mcp.agentRunAllowedDeliverModes": '["none","draft_pr","branch"]',
  "integrations.writeCallsPerMinute": "600",
  "integrations.maxCallsInFlight": "32",
  "http.requestsPerMinute": "0",
  "oauth.registrationsPerMinute": "40",
  "oauth.refreshGraceSeconds": "5",
  "oauth.clientMetadataHosts": '["127.0.0.1","agent.example.test"]',
  "oauth.clientMetadataPrivateHosts": '["127.0.0.1"]',
  "audit.retentionDays": "3650",
};
/** These would get in the way of storing the rest. */
const LAST_SETTINGS = {
  "github.userCredentialsEnabled": "true",
  "oauth.clientMetadataEnabled": "false",
};

const now = () => Date.now() + SECONDS_AHEAD * 1000;
const inFolder = (name) => path.join(FOLDER, name);

test("make the storage fixture", async (t) => {
  const described = JSON.parse(await readFile(inFolder("services.json")));
  const services = await startServices(t, described);
  services.tools = integrations.earlierTools(described.tools);
  const published = await publishDocument(t);
  const gateway = await createGateway(t, services, published.certificate);
  await setAll(gateway, SETTINGS);
  await gateway.cli(["apply", inFolder("catalog.toml")]);
  await gateway.serve();

  const { users, keys } = await storePeople(gateway, now);
  const admin = await actAs(gateway, users.admin, keys.write);
  const member = await actAs(gateway, users.member, keys.member);
  const { grants, unusedClient } = await storeGrants(gateway, admin.person, published.url);
  const devices = await storeDevices(gateway, admin.person);
  const links = await integrations.storeConnections(gateway, admin, member);
  const calls = await integrations.storeResults(gateway, admin);
  const rest = new Rest(gateway, keys.write);
  const launcher = new Launcher(rest, admin.person, member.person);
  const runs = await launcher.ended(services.github);
  runs.waiting = await launcher.waiting();
  await rotateKeys(gateway);

  runs.running = await launcher.running();
  calls.cutOff = await integrations.beginStalledCall(gateway, admin, services);
  await gateway.crash();
  services.tools = described.tools;
  gateway.env.POSTERN_STEPS_AT_ONCE = "0";
  await gateway.serve();
  runs.queued = await launcher.queued();
  const heldFingerprint = await integrations.acceptOneChange(gateway);
  await setAll(gateway, LAST_SETTINGS);

  // These calls also give a consent and a key their last use.
  const whoami = (headers) => callTool(gateway.address, headers, "whoami");
  const asAdmin = await whoami({ authorization: `Bearer ${grants.write.access}` });
  const asGuest = await whoami({ "x-workbench-api-key": keys.guest });
  const stored = {
    version: await gateway.cli(["--version"]),
    publicUrl: PUBLIC_URL,
    users: {
      ...users,
      admin: { ...users.admin, id: asAdmin.id },
      guest: { ...users.guest, id: asGuest.id },
    },
    session: admin.person.cookies.postern_session,
    keys,
    redirectUri: REDIRECT_URI,
    verifier: VERIFIER,
    grants,
    unusedClient,
    devices,
    links,
    calls,
    heldFingerprint,
    runs,
    workRequest: await launcher.workRequest("PROJ-1"),
    overspentRepository: await launcher.repoId("frugal"),
    settings: { ...SETTINGS, ...LAST_SETTINGS },
  };
  await writeJson("answers.json", await recordAnswers(gateway, rest, stored));
  await gateway.server.stop();
  await writeJson("stored.json", { madeAt: now(), ...stored });
  await copyData(gateway);
  await git(services.github.dir, "bundle", "create", inFolder("widgets.bundle"), "main");
});

async function createGateway(t, services, certificate) {
  const faketime = ["-m", "-f", "+0", "printenv", "LD_PRELOAD"];
  return Gateway.create(t, {
    LD_PRELOAD: await run("faketime", faketime),
    FAKETIME: `+${SECONDS_AHEAD}`,
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
    SERVER_PUBLIC_URL: PUBLIC_URL,
    // The data folder is to make its own.
    POSTERN_SECRET: "",
    http_proxy: services.proxy,
    SSL_CERT_FILE: certificate,
    OIDC_ISSUER: ISSUER,
    OIDC_CLIENT_ID: "postern",
    OIDC_CLIENT_SECRET: "provider-secret",
    SIGNIN_ALLOWED_DOMAINS: "example.test",
    STDIO_SCRIPT: path.join(SUITE_DIR, "../fixtures/upstream.sh"),
    TRACKER_TOKEN: "tracker-token",
    LEDGER_SECRET: "ledger-secret",
    WIDGETS_TOKEN: services.github.token,
    PAUSE: "20",
  });
}

async function setAll(gateway, settings) {
  for (const [key, value] of Object.entries(settings)) {
    await gateway.cli(["settings", "set", key, value]);
  }
}

async function actAs(gateway, user, key) {
  return { person: await Visitor.signIn(gateway, user), headers: { "x-workbench-api-key": key } };
}

/** Leaves keys that only verify, keys that sign, and keys that are only published. */
async function rotateKeys(gateway) {
  await gateway.cli(["signing-key", "rotate", "--after-seconds", "5"]);
  await waitFor("the new keys to sign", async () => {
    const listed = await gateway.cli(["signing-key", "list"]);
    return !listed.includes("published");
  });
  await gateway.cli(["signing-key", "rotate", "--after-seconds", "86400"]);
}

/** What this release says of the data, less the times that a test has to move. */
async function recordAnswers(gateway, rest, stored) {
  const routes = [
    "/repositories",
    "/workflow-templates",
    `/agent-runs/agents?repoId=${stored.workRequest.repoId}`,
    "/work-requests",
    "/workflow-runs",
    "/workflow-runs?status=FAILED",
    "/human-steps",
    ...Object.values(stored.runs).map((id) => `/workflow-runs/${id}`),
  ];
  const replies = { "/jwks": jsonOf(await send(`${gateway.address}/jwks`)) };
  for (const route of routes) replies[`/api/v1${route}`] = await rest.get(route);
  for (const step of replies["/api/v1/human-steps"].humanSteps) delete step.timeoutAt;

  const linesOf = async (command) => (await gateway.cli(command.split(" "))).split("\n");
  const tables = {};
  const commands = ["user list", `key list ${stored.users.admin.email}`, "client list"];
  for (const command of [...commands, "signing-key list"]) {
    const lines = await linesOf(command);
    tables[command] = lines.map((line) => line.replace(/\tsigns from .*/, "").trimEnd());
  }
  const audit = (await linesOf("audit")).map((line) => JSON.parse(line));
  return { replies, tables, audit };
}

async function copyData(gateway) {
  await rm(inFolder("backup.db"), { force: true });
  await gateway.cli(["backup", inFolder("backup.db")]);

  const data = gateway.env.POSTERN_DATA_DIR;
  const database = new DatabaseSync(path.join(data, "postern.db"));
  assertNoTableIsEmpty(database);
  database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  database.close();
  await mkdir(inFolder("data"), { recursive: true });
  for (const name of ["postern.db", "secret"]) {
    await copyFile(path.join(data, name), inFolder(`data/${name}`));
  }
}

/** A table that a later format adds fails this, until the script stores something in it. */
function assertNoTableIsEmpty(database) {
  const tables = database.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all();
  for (const { name } of tables) {
    assert.ok(database.prepare(`SELECT 1 FROM "${name}"`).get(), `${name} has no row`);
  }
}

function writeJson(name, value) {
  return writeFile(inFolder(name), `${JSON.stringify(value, undefined, 2)}\n`);
}
