// A stdio server in a sandbox: what it reaches, what it may use, and who can change that.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { execute } from "./harness/client.mjs";
import { ADA, Gateway, GRACE, startGateway } from "./harness/gateway.mjs";
import { agentOf, startSite } from "./harness/integrations.mjs";
import { waitFor } from "./harness/lifetime.mjs";
import { ask, PACKAGES, RESIDENT, sandboxedResident } from "./harness/resident.mjs";
import { send } from "./harness/wire.mjs";

const PLANTED = { text: "A secret of the gateway's." };
const NOT_THERE = { code: "ENOENT" };

async function plantInDataFolder(gateway) {
  const file = path.join(gateway.env.POSTERN_DATA_DIR, "planted");
  await writeFile(file, PLANTED.text);
  return file;
}

/** The line in which `postern doctor` names the servers that have no sandbox. */
async function doctorsWarning(gateway) {
  // Without an admin, doctor would find a fault and fail.
  await gateway.addUser(GRACE, "--admin");
  const lines = (await gateway.cli(["doctor"])).split("\n");
  return lines.find((line) => line.includes("without a sandbox"));
}

test("a stdio server's sandbox", async (t) => {
  const [listed, unlisted] = [await startSite(t), await startSite(t)];
  const gateway = await Gateway.create(t);
  const keys = { mounts: [PACKAGES, gateway.dir], network: [listed.host], memory_mb: 200 };
  const integration = [sandboxedResident("boxed", keys), { name: "free", command: RESIDENT }];
  await gateway.launch({ users: [ADA], catalog: { integration } });
  const ada = await agentOf(t, gateway, ADA);
  const logged = (text) => waitFor(`"${text}" in the log`, () => gateway.server.stderr.includes(text));

  await t.test("hides the data folder, which a server without one reads", async () => {
    const planted = await plantInDataFolder(gateway);
    assert.deepEqual(await ask(ada, "free_read", planted), PLANTED);
    assert.deepEqual(await ask(ada, "boxed_read", planted), NOT_THERE);
    const beside = await ask(ada, "boxed_read", path.join(gateway.dir, "catalog.toml"));
    assert.match(beside.text, /boxed/);
  });

  await t.test("reaches only what is listed, and logs what it refuses", async () => {
    assert.deepEqual(await ask(ada, "boxed_get", listed.url), { status: 200 });
    assert.deepEqual(await ask(ada, "boxed_get", unlisted.url), { status: 403 });
    assert.deepEqual([listed.requests.length, unlisted.requests.length], [1, 0]);
    await logged(`Refused ${unlisted.host}`);
  });

  await t.test("ends a server that passes its memory, and starts it again as it was", async () => {
    const before = await ask(ada, "boxed_identify");
    const outcome = await execute(ada, "boxed_eat");
    assert.ok("error" in outcome, JSON.stringify(outcome));
    await logged("more than its 200 MB of memory");

    const answer = async () => (await execute(ada, "boxed_identify")).result;
    const after = await waitFor("the server to start again", answer);
    assert.notEqual(after.processId, before.processId);
    assert.deepEqual(await ask(ada, "boxed_get", listed.url), { status: 200 });
    assert.deepEqual(await ask(ada, "boxed_get", unlisted.url), { status: 403 });
  });

  await t.test("doctor names the server that has none", async () => {
    const warning = await doctorsWarning(gateway);
    assert.match(warning, /\bfree\b/);
    assert.doesNotMatch(warning, /\bboxed\b/);
  });
});

test("an addition gives a sandbox to a server from a client's file", async (t) => {
  const gateway = await startGateway(t, { users: [ADA] });
  const planted = await plantInDataFolder(gateway);
  const ada = await agentOf(t, gateway, ADA);
  const [command, ...args] = RESIDENT;

  async function applyClientFile(env) {
    const file = path.join(gateway.dir, "mcp.json");
    await writeFile(file, JSON.stringify({ mcpServers: { helper: { command, args, env } } }));
    return gateway.cli(["apply", file]);
  }

  /** Waits for a process other than the last one that answered, and has it read the planted file. */
  let lastProcess;
  async function readByNextProcess() {
    lastProcess = await waitFor("another process", async () => {
      const { result } = await execute(ada, "helper_identify");
      return result?.processId !== lastProcess && result?.processId;
    });
    return ask(ada, "helper_read", planted);
  }

  await applyClientFile({ EDITION: "1" });
  assert.deepEqual(await readByNextProcess(), PLANTED);

  await gateway.apply({ integration: [{ name: "helper", sandbox: "bubblewrap", mounts: [PACKAGES] }] });
  assert.deepEqual(await readByNextProcess(), NOT_THERE);

  assert.match(await applyClientFile({ EDITION: "1" }), /Nothing changed/);
  await applyClientFile({ EDITION: "2" });
  assert.deepEqual(await readByNextProcess(), NOT_THERE);
  assert.equal(await doctorsWarning(gateway), undefined);
});

test("the admin API cannot change a server's sandbox", async (t) => {
  const entry = { name: "boxed", command: RESIDENT, sandbox: "bubblewrap", per_user: true };
  const gateway = await startGateway(t, { catalog: { integration: [entry] } });
  const token = await gateway.cli(["token", "create", "provisioning", "--scope", "admin"]);

  const add = (line) =>
    send(`${gateway.url}/api/admin/v1/catalog`, {
      method: "PUT",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify({ catalog: `[[integration]]\nname = "boxed"\n${line}\n` }),
    });

  for (const line of [
    'sandbox = "none"',
    'unset = ["sandbox"]',
    `mounts = ["${gateway.dir}"]`,
    `writable = ["${gateway.dir}"]`,
    'network = ["api.example.test"]',
    "memory_mb = 4096",
    "max_processes = 500",
    "disk_mb = 500",
    'unset = ["per_user"]',
    "max_users = 500",
    "idle_seconds = 3000",
    'auth = "api_key"\nauth_env = "NODE_OPTIONS"',
  ]) {
    await t.test(`by ${line.replace(gateway.dir, "/srv").replace("\n", " and ")}`, async () => {
      const stored = await gateway.cli(["export"]);
      const { status, text } = await add(line);
      assert.equal(status, 422, text);
      assert.match(text, /only `postern apply` on the server/);
      assert.equal(await gateway.cli(["export"]), stored);
    });
  }

  await t.test("though it can change the server's tools", async () => {
    const { status, text } = await add('only = ["read"]');
    assert.equal(status, 200, text);
    assert.match(await gateway.cli(["export"]), /sandbox = "bubblewrap"/);
  });
});
