// A stdio server with a process for each person: their homes, their keys, and when each one ends.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { openPage, startBrowser } from "./harness/browser.mjs";
import { call, execute } from "./harness/client.mjs";
import { ADA, GRACE, startGateway } from "./harness/gateway.mjs";
import { agentOf, connectAccount, resultOf } from "./harness/integrations.mjs";
import { waitFor } from "./harness/lifetime.mjs";
import { SUITE_DIR } from "./harness/program.mjs";
import { ask, sandboxedResident } from "./harness/resident.mjs";
import { startGate } from "./harness/runs.mjs";

const ALAN = { email: "alan@example.test" };
const MEMORY_SERVER = path.join(SUITE_DIR, "real-servers/node_modules/memory-2026/dist/index.js");

test("the reference memory server, for each person", async (t) => {
  const notes = {
    name: "notes",
    command: [process.execPath, MEMORY_SERVER],
    env: { MEMORY_FILE_PATH: "{home}/memory.jsonl" },
    per_user: true,
    sandbox: "bubblewrap",
    network: [],
  };
  const gateway = await startGateway(t, { users: [ADA, GRACE], catalog: { integration: [notes] } });
  const [ada, grace] = [await agentOf(t, gateway, ADA), await agentOf(t, gateway, GRACE)];

  async function remember(client, name) {
    const entities = [{ name, entityType: "note", observations: [] }];
    resultOf(await execute(client, "notes_create_entities", { entities }));
  }

  async function notesOf(client) {
    const { entities } = resultOf(await execute(client, "notes_read_graph"));
    return entities.map(({ name }) => name);
  }

  async function homesOf(client) {
    const { id } = await call(client, "whoami");
    return path.join(gateway.env.POSTERN_DATA_DIR, "homes", id);
  }

  await t.test("keeps two people's notes apart", async () => {
    await remember(ada, "engine");
    await remember(grace, "compiler");
    assert.deepEqual([await notesOf(ada), await notesOf(grace)], [["engine"], ["compiler"]]);
  });

  await t.test("keeps them over a restart", async () => {
    await gateway.server.stop();
    await gateway.serve();
    assert.deepEqual([await notesOf(ada), await notesOf(grace)], [["engine"], ["compiler"]]);
  });

  await t.test("deletes a leaver's home, and nobody else's", async (t) => {
    const homes = await homesOf(grace);
    assert.ok(existsSync(homes));
    await gateway.cli(["user", "deactivate", GRACE.email]);
    await waitFor("the homes to be deleted", () => !existsSync(homes));
    assert.deepEqual(await notesOf(ada), ["engine"]);

    await gateway.cli(["user", "approve", GRACE.email]);
    assert.deepEqual(await notesOf(await agentOf(t, gateway, GRACE)), []);
  });
});

test("each person's process gets their own key", async (t) => {
  const keys = { per_user: true, network: [], auth: "api_key", auth_env: "ACCOUNT_KEY" };
  const catalog = { integration: [sandboxedResident("desk", keys)] };
  const env = { RUST_LOG: "debug" };
  const gateway = await startGateway(t, { env, users: [ADA, GRACE], catalog });
  const browser = await startBrowser(t);
  const person = async (user, key) => ({ user, key, client: await agentOf(t, gateway, user) });
  const ada = await person(ADA, "desk-key-of-ada-5521");
  const grace = await person(GRACE, "desk-key-of-grace-7703");

  await t.test("once they have connected", async (t) => {
    for (const { user, key, client } of [ada, grace]) {
      assert.equal((await execute(client, "desk_identify")).error, "NOT_CONNECTED");
      const page = await openPage(t, browser);
      await connectAccount(client, "desk", page, user, async () => {
        await page.getByLabel("Your API key").fill(key);
        await page.getByRole("button", { name: "Connect" }).click();
      });
    }
    for (const { key, client } of [ada, grace]) {
      const { keyDigest } = await ask(client, "desk_identify");
      assert.equal(keyDigest, createHash("sha256").update(key).digest("hex"));
    }
  });

  await t.test("and no result, error or log shows it, though the process prints it", async () => {
    const { said } = await ask(ada.client, "desk_blurt");
    assert.match(said, /^My key is /);
    const crashed = await execute(ada.client, "desk_crash");
    assert.ok("error" in crashed, JSON.stringify(crashed));
    await waitFor("its last words in the log", () => gateway.server.stderr.includes("I give up on"));

    const log = gateway.server.stdout + gateway.server.stderr;
    const shown = { said, error: JSON.stringify(crashed), log, audit: await gateway.cli(["audit"]) };
    const leaks = Object.keys(shown).filter((place) => shown[place].includes(ada.key));
    assert.deepEqual(leaks, []);
  });
});

test("when a person's process starts and ends", async (t) => {
  const [gate, briefGate] = [await startGate(t), await startGate(t)];
  const perUser = ({ port }) => ({ per_user: true, env: { GATE_PORT: String(port) } });
  const integration = [
    sandboxedResident("desk", { ...perUser(gate), max_users: 2 }),
    sandboxedResident("brief", { ...perUser(briefGate), idle_seconds: 2 }),
  ];
  const gateway = await startGateway(t, { users: [ADA, GRACE, ALAN], catalog: { integration } });
  const ada = await agentOf(t, gateway, ADA);
  const grace = await agentOf(t, gateway, GRACE);
  const alan = await agentOf(t, gateway, ALAN);

  /** The visitor at the gate that is the person's process. */
  async function processOf(client, { tool = "desk_identify", at = gate } = {}) {
    const { processId } = await ask(client, tool);
    return waitFor("the process at its gate", () => at.visitors.find(({ name }) => name === processId));
  }

  const ended = (visitor) => waitFor("the process to end", () => !visitor.alive);

  await t.test("it starts at their first call, and serves their next", async () => {
    assert.deepEqual(gate.visitors, []);
    const first = await processOf(ada);
    assert.equal(await processOf(ada), first);
    assert.deepEqual(gate.visitors, [first]);
  });

  await t.test("at the cap, the longest idle one ends", async () => {
    const gracesProcess = await processOf(grace);
    const adasProcess = await processOf(ada);
    const alansProcess = await processOf(alan);
    await ended(gracesProcess);
    assert.deepEqual(gate.visitors.filter(({ alive }) => alive), [adasProcess, alansProcess]);
  });

  await t.test("if all are busy, a newcomer is refused and no call is cut off", async () => {
    const calls = [ask(ada, "desk_hold"), ask(alan, "desk_hold")];
    const held = () => gate.visitors.filter(({ name }) => name === "held");
    await waitFor("both calls to be under way", () => held().length === calls.length);
    const refused = await execute(grace, "desk_identify");
    for (const visitor of held()) visitor.release();
    await Promise.all(calls);
    assert.match(JSON.stringify(refused), /max_users/);
    assert.ok((await processOf(grace)).alive);
  });

  await t.test("it ends when idle, and the next call starts another", async () => {
    const brief = { tool: "brief_identify", at: briefGate };
    const first = await processOf(ada, brief);
    await ended(first);
    assert.notEqual(await processOf(ada, brief), first);
  });

  await t.test("it ends when its person is deactivated, and a colleague's goes on", async () => {
    const gracesProcess = await processOf(grace);
    const adasProcess = await processOf(ada);
    await gateway.cli(["user", "deactivate", GRACE.email]);
    await ended(gracesProcess);
    assert.equal(await processOf(ada), adasProcess);
  });
});
