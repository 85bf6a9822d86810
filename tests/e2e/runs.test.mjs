// From an agent's request to a draft pull request: the official client, a browser and a real Gitea.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import path from "node:path";
import { test } from "node:test";

import Ajv from "ajv/dist/2020.js";

import { answerInInbox, openPage, signInWithPassword, startBrowser } from "./harness/browser.mjs";
import { authorizeRuns, ERAS } from "./harness/client.mjs";
import { ADA, Gateway, startGateway } from "./harness/gateway.mjs";
import { startGitea } from "./harness/gitea.mjs";
import { PATIENCE_MS } from "./harness/lifetime.mjs";
import { required, start } from "./harness/program.mjs";
import {
  APPROVE,
  branchesOf,
  catalogOf,
  DRAFT,
  git,
  IMPLEMENT,
  NO_BURST_LIMIT,
  Rest,
  script,
  stepsOf,
} from "./harness/runs.mjs";

const CHECK = { id: "test", shell: "grep -qx 'Status: done' README.md" };

/** Calls tools, and checks each result against the tool's listed schema. */
async function toolsOf(client) {
  const { tools } = await client.listTools();
  const ajv = new Ajv({ validateFormats: false });
  const schemas = new Map(tools.map(({ name, outputSchema }) => [name, ajv.compile(outputSchema)]));
  const unused = new Set(schemas.keys());

  async function use(name, args = {}, options = {}) {
    const result = await client.callTool({ name, arguments: args }, options);
    assert.ok(!result.isError, JSON.stringify(result));
    const [fits, output] = [schemas.get(name), result.structuredContent];
    assert.ok(fits(output), `${name}: ${ajv.errorsText(fits.errors)}`);
    assert.deepEqual(result.content.map(({ text }) => JSON.parse(text)), [output]);
    unused.delete(name);
    return output;
  }

  /** `wait_for_run`, with the progress that it sent. */
  async function follow(target) {
    const progress = [];
    const options = { onprogress: (note) => progress.push(note), timeout: 2 * PATIENCE_MS };
    const timeoutSeconds = PATIENCE_MS / 1000;
    const run = await use("wait_for_run", { ...target, timeoutSeconds }, options);
    assert.deepEqual(progress.map((note) => note.progress), progress.map((_, index) => index + 1));
    return { run, messages: progress.map(({ message }) => message) };
  }

  return { use, follow, unused };
}

test("runs on a real Gitea", async (t) => {
  const gitea = await startGitea(t);
  const owner = await gitea.addUser("acme");
  const url = await gitea.addRepository(owner, "widgets");
  const forge = (route) => gitea.api(owner, "GET", `/repos/acme/widgets${route}`);
  const published = async () => ({
    branches: (await forge("/branches")).map(({ name, commit }) => `${name} ${commit.id}`).sort(),
    pulls: (await forge("/pulls?state=all")).map(({ number }) => number),
  });

  const writer = 'read -r file; mkdir -p "$(dirname "$file")"; echo "on: push" >"$file"';
  const gateway = await startGateway(t, {
    env: { WIDGETS_TOKEN: await gitea.addToken(owner) },
    users: [ADA],
    settings: { ...NO_BURST_LIMIT, "mcp.templateRunsEnabled": true },
    catalog: catalogOf(
      { url, forge: "gitea", token: "${WIDGETS_TOKEN}" },
      [IMPLEMENT, CHECK, APPROVE, DRAFT],
      [
        { key: "coder", command: script("edit") },
        { key: "writer", command: ["sh", "-c", writer] },
      ],
    ),
  });
  const browser = await startBrowser(t);

  for (const [index, era] of ERAS.entries()) {
    await t.test(`a work request becomes a draft pull request, in ${era}`, async (t) => {
      const page = await openPage(t, browser);
      const { client, readTools } = await authorizeRuns(t, gateway.runsUrl, page, ADA, era);
      const { use, follow, unused } = await toolsOf(client);
      assert.deepEqual([readTools.length, unused.size], [8, 12]);

      const before = await published();
      const [{ id: repoId }] = (await use("list_repositories")).repositories;
      const ticket = `WID-${index + 1}`;
      const { status, workRequestId } = await use("submit_work_request", {
        repoId,
        externalTicketId: ticket,
        description: "Mark it as done.",
        idempotencyKey: randomUUID(),
      });
      assert.equal(status, "started");

      const asking = await follow({ workRequestId });
      const { id: runId, pendingHumanStep } = asking.run;
      assert.equal(asking.messages.at(-1), "Waiting on a human step.");
      for (const message of asking.messages.slice(0, -1)) {
        assert.equal(message, "Run status: RUNNING");
      }
      assert.equal(pendingHumanStep.title, APPROVE.human);
      const { humanSteps } = await use("list_pending_human_steps");
      assert.deepEqual(humanSteps.map(({ id }) => id), [pendingHumanStep.id]);
      assert.deepEqual(await published(), before);

      await page.goto(asking.run.dashboardUrl);
      assert.match(await page.locator(".diff .bad").innerText(), /^-Status: open\s*$/);
      await answerInInbox(page, pendingHumanStep.inboxUrl, ticket);
      assert.equal((await follow({ runId })).messages.at(-1), "Run status: SUCCESS");

      const run = await use("get_run", { runId });
      const steps = ["implement", "test", "approve", "deliver"];
      assert.deepEqual(stepsOf(run), steps.map((step) => `${step} SUCCESS 1`));
      assert.equal(run.branch, `postern/${ticket}-${runId.slice(0, 8)}`);
      assert.deepEqual(run.diffStat, { filesChanged: 2, insertions: 4, deletions: 1 });
      const cost = [run.costUsdAccrued, run.tokensInputTotal, run.tokensOutputTotal];
      assert.deepEqual(cost, [0.25, 1200, 340]);

      const pull = await forge(`/pulls/${run.result.prNumber}`);
      assert.equal(run.result.prUrl, pull.html_url);
      assert.deepEqual(
        [pull.title, pull.draft, pull.state, pull.head.ref, pull.base.ref],
        [`WIP: ${ticket}: Mark it as done.`, true, "open", run.branch, "main"],
      );
      assert.deepEqual([pull.changed_files, pull.additions, pull.deletions], [2, 4, 1]);
      assert.match(await forge(`/raw/README.md?ref=${run.branch}`), /Status: done/);
      assert.deepEqual(await published(), {
        branches: [...before.branches, `${run.branch} ${pull.head.sha}`].sort(),
        pulls: [pull.number, ...before.pulls],
      });
      await page.goto(run.dashboardUrl);
      const link = page.getByRole("link", { name: `#${pull.number}` });
      assert.equal(await link.getAttribute("href"), pull.html_url);

      // The rest of the twelve, so that each one's schema meets a real result.
      const { runs } = await use("list_runs", { workRequestId });
      assert.deepEqual(runs.map(({ id }) => id), [runId]);
      assert.equal((await use("list_work_requests", { ticket })).total, 1);
      const [{ id: templateId }] = (await use("list_templates")).templates;
      const template = { templateId, payload: { repoId }, idempotencyKey: randomUUID() };
      const unwanted = await use("start_template_run", template);
      const cancelled = await use("cancel_run", { workRequestId: unwanted.workRequestId });
      assert.equal(cancelled.status, "CANCELLED");
      const [{ key: agent }] = (await use("list_agents")).agents;
      const task = { repoId, agent, prompt: "Go.", deliver: "none", idempotencyKey: randomUUID() };
      assert.equal((await use("start_agent_run", task)).effective.deliver, "none");
      assert.deepEqual([...unused], []);
    });
  }

  await t.test("a change that a person rejects is not published", async (t) => {
    const [rest, before] = [await Rest.as(gateway, ADA), await published()];
    const page = await openPage(t, browser);
    const runId = await rest.runOf(await rest.submit("WID-9"));
    const { inboxUrl } = await rest.asked(runId);
    await page.goto(inboxUrl);
    await signInWithPassword(page, ADA);
    await page.waitForURL(inboxUrl);
    await answerInInbox(page, inboxUrl, "WID-9", "Reject");

    const run = await rest.ended(runId);
    assert.deepEqual([run.status, run.failure, run.branch], ["FAILED", { type: "REJECTED" }, null]);
    assert.deepEqual(await published(), before);
  });

  await t.test("a change to CI workflows is refused, and its neighbour is not", async () => {
    const [rest, before] = [await Rest.as(gateway, ADA), await published()];
    const write = async (prompt) =>
      rest.outcome(await rest.delegate("writer", { prompt, deliver: "draft_pr" }));

    for (const file of [".github/workflows/ci.yml", ".gitea/workflows/ci.yml"]) {
      const run = await write(file);
      assert.deepEqual(stepsOf(run), ["agent SUCCESS 1", "deliver FAILED 1"]);
      assert.deepEqual([run.failure.type, run.branch, run.result], ["PROTECTED_PATH", null, null]);
    }
    assert.deepEqual(await published(), before);
    assert.equal((await write(".github/labels.yml")).status, "SUCCESS");
  });
});

test("`postern demo` shows a whole run in the browser", async (t) => {
  const { dir, env, address } = await Gateway.create(t);
  const demo = start(t, required("POSTERN_BIN"), ["demo"], {
    env: { HOME: dir, POSTERN_LISTEN: env.POSTERN_LISTEN },
    cwd: dir,
    log: t.name,
  });
  const runsUrl = await demo.printed(/http:\S+\/runs(?=\n)/);
  const [email, password, data] = await Promise.all(
    [/(?<=Email: +)\S+/, /(?<=Password: +)\S+/, /(?<=data is in ).+(?=\.\n)/].map((pattern) =>
      demo.printed(pattern),
    ),
  );
  assert.doesNotMatch(demo.stdout, /no sandbox/);

  const page = await openPage(t, await startBrowser(t));
  await page.goto(runsUrl);
  await signInWithPassword(page, { email, password });
  await page.getByLabel("Ticket").fill("DEMO-1");
  await page.getByLabel("What should be done?").fill("Remember the milk.");
  await page.getByRole("button", { name: "Start" }).click();
  // The page follows the run by itself.
  await page.locator("h1 + .tag", { hasText: "Waiting for approval" }).waitFor();
  await page.locator(".diff .good", { hasText: "+Remember the milk." }).waitFor();
  const [runUrl, sample] = [page.url(), path.join(data, "sample")];
  assert.deepEqual(await branchesOf(sample), ["main"]);

  await answerInInbox(page, `${address}/inbox`, "DEMO-1");
  await page.goto(runUrl);
  await page.locator("h1 + .tag", { hasText: "Succeeded" }).waitFor();
  const branch = await page.locator("dt:text-is('Branch') + dd").innerText();
  assert.deepEqual(await branchesOf(sample), ["main", branch]);
  assert.match(await git(sample, "show", `${branch}:NOTES.md`), /Remember the milk\.$/);
  assert.doesNotMatch(await git(sample, "show", "main:NOTES.md"), /milk/);
});
