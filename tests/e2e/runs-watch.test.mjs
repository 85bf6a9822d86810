// A run's page follows the run in place, on any replica, and keeps what a stopped step has done.

import assert from "node:assert/strict";
import { test } from "node:test";

import { startActors } from "./harness/actors.mjs";
import { startBrowser } from "./harness/browser.mjs";
import { ENGINES, startWithEngine } from "./harness/engines.mjs";
import { ADA, GRACE } from "./harness/gateway.mjs";
import { startGitHub } from "./harness/github.mjs";
import { waitFor } from "./harness/lifetime.mjs";
import { download, inspect, press, pressAndConfirm, sees, signedIn } from "./harness/portal.mjs";
import { startProxy } from "./harness/proxy.mjs";
import { answer, button, diffOf, fact, logOf, openRun, showsStatus, stepOf, UNLIMITED } from "./harness/run-page.mjs";
import { APPROVE, branchesOf, catalogOf, IMPLEMENT, localRepository, PUSH, Rest, script } from "./harness/runs.mjs";
import { postgresWithRedis } from "./harness/storage.mjs";

const MAX_DELAY_MS = 2000;
const SECRET = "sk-test-3f9a7c1e5b8d";
const WORK = { id: "work", agent: "actor" };
const COLOURED_FAILURE = String.raw`seq -f "$(printf '\033[32m')ok %g$(printf '\033[0m')" 1500
  printf '\033[1;31mFAIL: the login test\033[0m\n'
  exit 1`;

/** One reply in Claude Code's stream. At the actor's prices it costs two dollars. */
const COSTLY_REPLY = JSON.stringify({
  type: "assistant",
  message: {
    id: "reply-1",
    content: [{ type: "text", text: "I am half way through." }],
    usage: { input_tokens: 500_000, output_tokens: 100_000 },
  },
});

/** A repository behind a proxy that a test can cut. */
async function startRemote(t, name) {
  const { dir, port, token } = await startGitHub(t);
  const proxy = await startProxy(t, port);
  const url = `http://127.0.0.1:${proxy.port}/acme/widgets.git`;
  return { ...proxy, dir, entry: { name: `acme/${name}`, team: "platform", url, token } };
}

/** The milliseconds from `start` until the log shows the text. */
async function delayOf(log, text, start) {
  await waitFor(`"${text}" in the log`, async () => (await log.textContent()).includes(text));
  return Math.round(performance.now() - start);
}

/** How far each end of a log is scrolled out of its frame, in pixels. */
function hiddenEndsOf(log) {
  return log.evaluate((frame) => {
    const outer = frame.getBoundingClientRect();
    const inner = frame.querySelector("pre").getBoundingClientRect();
    return { above: Math.round(outer.top - inner.top), below: Math.round(inner.bottom - outer.bottom) };
  });
}

for (const engine of ENGINES) {
  test(`watching a run on the ${engine} engine`, async (t) => {
    const actors = await startActors(t);
    const url = await localRepository(t);
    const flaky = await startRemote(t, "flaky");
    const absent = await startRemote(t, "absent");
    const catalog = catalogOf({ url }, [IMPLEMENT, APPROVE, PUSH], [
      { key: "coder", command: script("edit") },
      {
        key: "actor",
        command: actors.command,
        env: { MODEL_KEY: "${MODEL_KEY}" },
        usd_per_million_tokens: { input: 2, output: 10 },
      },
    ]);
    catalog.repository.push(flaky.entry, absent.entry);
    catalog.template.push(
      { name: "work", steps: [WORK] },
      { name: "review", steps: [WORK, { id: "test", ...actors.shellStep }, { ...APPROVE, required_approvers: 2 }] },
      { name: "failing", steps: [IMPLEMENT, { id: "test", shell: COLOURED_FAILURE }] },
      { name: "follow-up", steps: [IMPLEMENT, PUSH, WORK] },
      { name: "hasty-follow-up", steps: [IMPLEMENT, PUSH, { ...WORK, timeout_seconds: 5 }] },
    );
    const gateway = await startWithEngine(t, engine, {
      env: { ...(await postgresWithRedis(t)), MODEL_KEY: SECRET },
      users: [ADA, GRACE],
      settings: UNLIMITED,
      catalog,
    });
    const replica = await (await gateway.replica()).serve();
    const rest = await Rest.as(gateway, ADA);
    const browser = await startBrowser(t);
    const ada = await signedIn(t, browser, gateway, ADA);
    const grace = await signedIn(t, browser, gateway, GRACE);

    /** A page looks the same on both engines, so it is inspected on one. */
    const inspectOnce = (t, name) => engine === "local" && inspect(t, ada, name);

    async function approveWhileAway(remote, repository) {
      const runId = await rest.startTemplate("ticket-to-pr", `Deliver to ${repository}`, repository);
      await openRun(ada, runId, "Waiting for approval");
      remote.cut();
      await answer(ada, "Approve");
      return runId;
    }
    // This delivery takes half a minute to give up, so it does that while the other subtests run.
    const undeliveredId = await approveWhileAway(absent, "absent");

    await t.test("a printed line is on the page within two seconds, on both replicas", async (t) => {
      const runId = await rest.startTemplate("work", "Print lines");
      const agent = await actors.next("Print lines");
      // At most one replica runs the step, so at least one of these pages comes from another process.
      await ada.goto(`${gateway.address}/runs/${runId}`);
      await grace.goto(`${replica.address}/runs/${runId}`);

      const delays = [];
      for (const line of ["one", "two", "three", "four", "five"]) {
        const start = performance.now();
        await agent.run(`echo 'Line ${line}'`);
        const onBoth = [ada, grace].map((page) => delayOf(logOf(page, "work"), `Line ${line}`, start));
        delays.push(...(await Promise.all(onBoth)));
      }
      await sees(grace, "Line five");
      agent.finish();
      t.diagnostic(`Delays in ms: ${delays.join(", ")}`);
      assert.ok(Math.max(...delays) < MAX_DELAY_MS, `The delays were ${delays} ms.`);
    });

    await t.test("a log is plain text with no colour codes and no secret", async (t) => {
      const runId = await rest.startTemplate("work", "Print odd things");
      const agent = await actors.next("Print odd things");
      await openRun(ada, runId, "Running");
      const markup = "</pre><img src=x><script>document.title = 1</script> &amp;";
      await agent.run(String.raw`printf '\033[1;31mRed\033[0m\n'`);
      await agent.run('echo "The key is $MODEL_KEY."');
      await agent.run(`echo '${markup}'`);

      const log = logOf(ada, "work");
      await sees(log, markup);
      const live = await log.textContent();
      const [coloured, keyed, markedUp] = live.split("\n");
      assert.equal(coloured, "Red");
      assert.match(keyed, /^The key is \S+\.$/);
      assert.ok(!live.includes(SECRET), live);
      assert.equal(markedUp, markup);
      assert.equal(await log.locator("pre *").count(), 0);
      await inspectOnce(t, "run under way");

      agent.finish();
      await showsStatus(ada, "Succeeded");
      await ada.reload();
      assert.equal(await log.textContent(), live);
      assert.equal(await download(ada, "Download the log"), live);
    });

    await t.test("the page keeps an open log, the reader's place and a typed reason", async () => {
      const runId = await rest.startTemplate("review", "Keep my place");
      (await actors.next("Keep my place")).finish("seq 300; seq 100 >NUMBERS.txt");
      const tests = await actors.next("Keep my place");
      await openRun(ada, runId, "Running");
      await ada.evaluate(() => (globalThis.isFirstLoad = true));

      const log = logOf(ada, "work");
      await stepOf(ada, "work").getByText("Log", { exact: true }).click();
      await log.evaluate((frame) => {
        frame.scrollIntoView();
        frame.scrollBy(0, -1000);
      });
      const place = async () => ({
        onScreen: Math.round((await log.boundingBox()).y),
        inLog: (await hiddenEndsOf(log)).above,
      });
      const before = await place();

      await tests.run("seq -f 'Test %g passes' 200");
      await sees(logOf(ada, "test"), "Test 200 passes");
      assert.deepEqual(await place(), before);

      // A log that grows stays where its reader has scrolled it.
      await logOf(ada, "test").evaluate((frame) => frame.scrollBy(0, -500));
      const { above } = await hiddenEndsOf(logOf(ada, "test"));
      await tests.run("seq -f 'Test %g passes' 201 250");
      await sees(logOf(ada, "test"), "Test 250 passes");
      assert.equal((await hiddenEndsOf(logOf(ada, "test"))).above, above);

      tests.finish();
      await showsStatus(ada, "Waiting for approval");
      assert.deepEqual(await place(), before);

      await ada.getByLabel("Reason").pressSequentially("Half a");
      await openRun(grace, runId, "Waiting for approval");
      await answer(grace, "Approve");
      await sees(ada, "Approvals: 1 of 2");
      await ada.keyboard.type(" thought");
      assert.equal(await ada.getByLabel("Reason").inputValue(), "Half a thought");
      assert.equal(await ada.evaluate(() => globalThis.isFirstLoad), true);
    });

    await t.test("a question goes from the page once someone else has answered it", async () => {
      const runId = await rest.startTemplate("ticket-to-pr", "Answered elsewhere");
      await openRun(ada, runId, "Waiting for approval");
      await openRun(grace, runId, "Waiting for approval");
      await answer(grace, "Approve");

      await showsStatus(ada, "Succeeded");
      await sees(ada, `approved by ${GRACE.email}`);
      assert.equal(await button(ada, "Approve").count(), 0);
      assert.equal(await button(ada, "Cancel run").count(), 0);
    });

    await t.test("a failed test's long log opens at its end, and can be downloaded", async (t) => {
      const runId = await rest.startTemplate("failing", "Fail at length");
      await rest.ended(runId);
      await openRun(ada, runId, "Failed");

      const { above, below } = await hiddenEndsOf(logOf(ada, "test"));
      assert.ok(above > 1000 && below <= 0, `${above} px are above the frame, and ${below} px below.`);
      const passes = Array.from({ length: 1500 }, (_, index) => `ok ${index + 1}\n`);
      const shown = await logOf(ada, "test").textContent();
      const [printed] = shown.split("[Postern] ");
      assert.equal(printed, `${passes.join("")}FAIL: the login test\n`);
      const href = await stepOf(ada, "test").getByRole("link", { name: "Download the log" }).getAttribute("href");
      assert.equal(await (await ada.request.get(href)).text(), shown);
      await inspectOnce(t, "run failed");
    });

    /** Starts a run that has pushed its branch, and whose last step is in the middle of its work. */
    async function startHalfDone(template, label) {
      const runId = await rest.startTemplate(template, label);
      const agent = await actors.next(label);
      await agent.run(`echo 'Half of it' >HALF.txt; echo '${COSTLY_REPLY}'`);
      await ada.goto(`/runs/${runId}`);
      return runId;
    }

    async function assertHalfIsKept(runId) {
      await sees(diffOf(ada, "HALF.txt"), "+Half of it");
      await sees(ada, "is not on the branch");
      await sees(logOf(ada, "work"), "I am half way through.");
      // The first agent has cost 25 cents.
      assert.match(await fact(ada, "Cost").innerText(), /^\$2\.25;/);
      const { branch } = await rest.ended(runId);
      assert.ok((await branchesOf(url)).includes(branch));
      assert.equal(await fact(ada, "Branch").innerText(), `${branch}, which has already been pushed`);
    }

    await t.test("cancelling asks first, names who did it, and keeps the work so far", async (t) => {
      const runId = await startHalfDone("follow-up", "Cancel me");
      await openRun(grace, runId, "Running");
      await press(grace, "Cancel run");
      await press(grace, "No, go back");
      await showsStatus(grace, "Running");
      await pressAndConfirm(grace, "Cancel run");

      await showsStatus(ada, "Cancelled");
      await sees(fact(ada, "Cancelled"), `by ${GRACE.email}`);
      await assertHalfIsKept(runId);
      await ada.reload();
      await assertHalfIsKept(runId);
      await inspectOnce(t, "run cancelled");
    });

    await t.test("a step that runs out of time keeps the work so far", async () => {
      const runId = await startHalfDone("hasty-follow-up", "Outlast the limit");
      await showsStatus(ada, "Timed out");
      await assertHalfIsKept(runId);
    });

    await t.test("a delivery tries again by itself while the remote is away for a moment", async () => {
      await approveWhileAway(flaky, "flaky");
      await sees(stepOf(ada, "deliver"), "Will try again");
      flaky.restore();
      await showsStatus(ada, "Succeeded");
      assert.deepEqual(await branchesOf(flaky.dir), ["main", await fact(ada, "Branch").innerText()]);
    });

    await t.test("a delivery that has given up is retried by a button, on the same approval", async () => {
      await openRun(ada, undeliveredId, "Failed");
      await sees(stepOf(ada, "deliver"), "attempt 5");
      absent.restore();
      await press(ada, "Retry from the failed step");

      await showsStatus(ada, "Succeeded");
      assert.deepEqual(await branchesOf(absent.dir), ["main", await fact(ada, "Branch").innerText()]);
      assert.match(await fact(ada, "Cost").innerText(), /^\$0\.25;/);
    });
  });
}
