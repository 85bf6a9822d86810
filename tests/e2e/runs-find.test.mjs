// Starting runs from the portal, and finding them again on /runs and /inbox.

import assert from "node:assert/strict";
import { test } from "node:test";

import { startActors } from "./harness/actors.mjs";
import { consent, startBrowser } from "./harness/browser.mjs";
import { authorize, call } from "./harness/client.mjs";
import { ADA, GRACE, startGateway } from "./harness/gateway.mjs";
import { defer } from "./harness/lifetime.mjs";
import { follow, inspect, press, pressAndConfirm, sees, signedIn } from "./harness/portal.mjs";
import { answer, button, diffOf, logOf, showsStatus, UNLIMITED } from "./harness/run-page.mjs";
import { APPROVE, catalogOf, IMPLEMENT, localRepository, PUSH, Rest } from "./harness/runs.mjs";

const WAITING = "Waiting for approval";

const UPGRADE = {
  name: "upgrade",
  description: "Upgrades one dependency.",
  steps: [IMPLEMENT],
  input_schema: {
    type: "object",
    required: ["package"],
    properties: {
      package: { type: "string", description: "Its name in the manifest." },
      major: { type: "integer" },
      channel: { type: "string", enum: ["stable", "beta"] },
    },
  },
};

/** A gateway whose templates `ask` and `four-eyes` wait for a person at once. */
async function startWorkshop(t) {
  const actors = await startActors(t);
  const url = await localRepository(t);
  const catalog = catalogOf({ url }, [IMPLEMENT, APPROVE, PUSH], [{ key: "coder", command: actors.command }]);
  catalog.repository.push({ name: "acme/gadgets", team: "platform", url });
  catalog.template.push(
    UPGRADE,
    { name: "ask", steps: [APPROVE] },
    { name: "four-eyes", steps: [{ ...APPROVE, exclude_launcher: true }] },
  );
  const settings = { ...UNLIMITED, "mcp.maxConcurrentRuns": 200 };
  const gateway = await startGateway(t, { users: [ADA, GRACE], settings, catalog });
  defer(t, actors.dismiss);
  const browser = await startBrowser(t);
  return {
    actors,
    gateway,
    browser,
    page: await signedIn(t, browser, gateway, ADA),
    asAda: await Rest.as(gateway, ADA),
    asGrace: await Rest.as(gateway, GRACE),
  };
}

async function requestWork(page, ticket, description) {
  await page.goto("/runs");
  if (!(await page.getByLabel("Ticket id").isVisible())) await page.getByText("New work request").click();
  await page.locator("select[name=repoId]").selectOption("acme/widgets");
  await page.getByLabel("Ticket id").fill(ticket);
  await page.getByLabel("What should be done?").fill(description);
  await press(page, "Start");
}

test("starting a run in the portal", async (t) => {
  const { actors, gateway, browser, page, asAda } = await startWorkshop(t);
  const countRuns = async () => (await asAda.get("/workflow-runs")).total;

  await t.test("a blank description starts nothing", async () => {
    await requestWork(page, "BLANK-1", " \n ");
    await page.locator("#error-description").waitFor();
    assert.equal(await page.getByLabel("Ticket id").inputValue(), "BLANK-1");
    assert.equal(await countRuns(), 0);
  });

  await t.test("the agent gets the lines as they were typed, with no carriage return", async () => {
    await requestWork(page, "LINES-1", "First line.\nSecond line.");
    const { prompt } = await actors.next("LINES-1");
    assert.ok(prompt.includes("First line.\nSecond line."), JSON.stringify(prompt));
    assert.doesNotMatch(prompt, /\r/);
  });

  await t.test("a ticket in flight is said to be so, and the text is kept", async (t) => {
    const grace = await signedIn(t, browser, gateway, GRACE);
    await requestWork(grace, "BUSY-1", "Do it this way.");
    const before = await countRuns();

    await requestWork(page, "BUSY-1", "No, do it\nthat way.");
    await sees(page.getByRole("alert"), "A run is already working on this ticket.");
    assert.equal(await page.getByLabel("What should be done?").inputValue(), "No, do it\nthat way.");
    assert.equal(await countRuns(), before);
    await follow(page, "Open that run");
    await sees(page, "Do it this way.");
  });

  await t.test("a template is started from a form made of its schema, and its label is shown", async (t) => {
    await page.goto("/runs");
    await page.getByText("Start from a template").click();
    await follow(page, "upgrade");
    await inspect(t, page, "template form");
    await page.getByLabel("Repository").selectOption("acme/gadgets");
    await page.getByLabel("Label").fill("Spring cleaning");
    await page.getByLabel("package").fill("left-pad");
    await page.getByLabel("channel").selectOption("beta");
    await page.getByLabel("major").fill("two");
    await press(page, "Start");
    await sees(page.getByRole("alert"), "This is not a number.");

    await page.getByLabel("major").fill("2");
    await press(page, "Start");
    assert.equal(await page.getByRole("heading", { level: 1 }).innerText(), "Spring cleaning");
    await sees(page, "upgrade on acme/gadgets");
    const payload = JSON.parse((await actors.next("left-pad")).prompt);
    assert.deepEqual([payload.package, payload.major, payload.channel], ["left-pad", 2, "beta"]);
    await page.goto("/runs");
    await page.getByRole("link", { name: "Spring cleaning" }).waitFor();
  });

  await t.test("a run that fails with no change reports no changed file", async (t) => {
    const runId = await asAda.startTemplate("ticket-to-pr", "Fail at once");
    (await actors.next("Fail at once")).finish("exit 1");
    await asAda.ended(runId);
    const { client } = await authorize(t, gateway.runsUrl, async (url) => {
      await page.goto(url);
      await consent(page);
    });
    const { status, diffStat } = await call(client, "wait_for_run", { runId });
    assert.equal(status, "FAILED");
    assert.equal(diffStat?.filesChanged ?? 0, 0);
  });

  await t.test("a run is started, read, sent back, retried and cancelled with JavaScript off", async (t) => {
    const plain = await signedIn(t, browser, gateway, ADA, { javaScriptEnabled: false });
    await requestWork(plain, "PLAIN-1", "Write a draft.");
    const runId = new URL(plain.url()).pathname.split("/").at(-1);
    (await actors.next("PLAIN-1")).finish("echo 'Writing it'; echo Draft >DRAFT.txt");
    await asAda.asked(runId);
    await follow(plain, "Reload");
    await sees(logOf(plain, "implement"), "Writing it");
    await sees(diffOf(plain, "DRAFT.txt"), "+Draft");

    await answer(plain, "Request changes", "Try harder.");
    (await actors.next("Try harder.")).finish("exit 1");
    await asAda.ended(runId);
    await follow(plain, "Reload");
    await press(plain, "Retry from the failed step");
    assert.match((await actors.next("PLAIN-1")).prompt, /Try harder\./);
    await pressAndConfirm(plain, "Cancel run");
    await showsStatus(plain, "Cancelled");
  });
});

test("finding a run", async (t) => {
  const { actors, page, asAda, asGrace } = await startWorkshop(t);
  const count = () => page.locator(".count span").innerText();
  const names = () => page.locator("td.name a").allInnerTexts();

  await asAda.startTemplate("ticket-to-pr", "Busy");
  await asAda.startTemplate("four-eyes", "For Grace");
  await asGrace.startTemplate("four-eyes", "For Ada", "gadgets");
  await asGrace.cancel(await asGrace.startTemplate("ask", "Dropped"));
  await requestWork(page, "WID-7", "Cut the price by 50%.\nThe walrus asked for it.");
  (await actors.next("WID-7")).finish("exit 1");
  await showsStatus(page, "Failed");

  async function find(fields) {
    await page.goto("/runs");
    for (const [label, value] of Object.entries(fields)) {
      const field = page.getByRole("search").getByLabel(label === "text" ? "Find by" : label);
      await (label === "text" ? field.fill(value) : field.selectOption(value));
    }
    await press(page, "Find");
    return (await names()).sort();
  }

  await t.test("by launcher, repository and status", async (t) => {
    assert.deepEqual(await find({}), ["Busy", "Dropped", "For Ada", "For Grace", "WID-7"]);
    await inspect(t, page, "runs of each status");
    assert.deepEqual(await find({ Whose: "Mine" }), ["Busy", "For Grace", "WID-7"]);
    assert.deepEqual(await find({ Whose: "Waiting for me" }), ["For Ada"]);
    assert.deepEqual(await find({ Repository: "acme/widgets", Status: WAITING }), ["For Grace"]);
    assert.deepEqual(await find({ Status: "Running or waiting" }), ["Busy", "For Ada", "For Grace"]);
    assert.deepEqual(await find({ Status: WAITING }), ["For Ada", "For Grace"]);
    assert.deepEqual(await find({ Status: WAITING, Whose: "Mine" }), ["For Grace"]);
    assert.deepEqual(await find({ Status: "Failed" }), ["WID-7"]);
    assert.deepEqual(await find({ Status: "Cancelled" }), ["Dropped"]);
    assert.deepEqual(await find({ Status: "Failed", Whose: "Waiting for me" }), []);
  });

  await t.test("by ticket, label, text and person", async () => {
    assert.deepEqual(await find({ text: "wid-7" }), ["WID-7"]);
    assert.deepEqual(await find({ text: "dropped" }), ["Dropped"]);
    assert.deepEqual(await find({ text: "WALRUS" }), ["WID-7"]);
    assert.deepEqual(await find({ text: "%" }), ["WID-7"]);
    assert.deepEqual(await find({ text: GRACE.email }), ["Dropped", "For Ada"]);
    assert.deepEqual(await find({ text: "narwhal" }), []);
    await sees(page, "No run matches.");
  });

  await t.test("an offset beyond the end gives the last page", async () => {
    await page.goto("/runs?offset=9999");
    assert.equal(await count(), "5 runs");
    assert.equal((await names()).length, 5);
  });

  await t.test("the inbox has all that its reader can answer, and nothing else", async (t) => {
    await page.goto("/inbox");
    await inspect(t, page, "inbox with a run");
    const expected = ["For Ada"];
    for (let number = 1; number <= 105; number++) {
      expected.push(`Yours ${number}`);
      await asGrace.startTemplate("ask", `Yours ${number}`);
    }
    // These are the newest, so they would fill a list that is cut before it is filtered.
    for (let number = 1; number <= 70; number++) await asAda.startTemplate("four-eyes", `Not yours ${number}`);

    await page.goto("/inbox");
    assert.equal(await count(), "1–50 of 106 requests");
    await sees(page.getByRole("navigation", { name: "Main" }), "Inbox 106");
    assert.equal(await button(page, "Approve").count(), 0);
    const onPage = () => page.locator(".asks h2 bdi:first-child").allInnerTexts();
    const listed = await onPage();
    while (await page.getByRole("link", { name: "Next" }).count()) {
      await follow(page, "Next");
      listed.push(...(await onPage()));
    }
    assert.deepEqual(listed.sort(), expected.sort());

    await page.getByRole("searchbox").fill("Yours 105");
    await press(page, "Find");
    await follow(page, "Review and answer");
    await answer(page, "Approve");
    await sees(page.getByRole("navigation", { name: "Main" }), "Inbox 105");
  });

  await t.test("all waiting runs are a link away from the inbox", async () => {
    await page.goto("/inbox");
    await follow(page, "all waiting runs");
    assert.equal(await count(), "1–50 of 176 runs");
  });
});
