// Every form that a crawl finds is double-clicked, sent again to another replica, and sent from a page
// that was loaded before. Each must have one effect.

import assert from "node:assert/strict";
import { glob, readFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { startActors } from "./harness/actors.mjs";
import { startBilling } from "./harness/billing.mjs";
import { startBrowser } from "./harness/browser.mjs";
import { call, execute } from "./harness/client.mjs";
import { startCompany } from "./harness/company.mjs";
import { buttonsOf, crawl, kindOf } from "./harness/crawl.mjs";
import { askForCodes, registerDevice } from "./harness/device.mjs";
import { ADA } from "./harness/gateway.mjs";
import { agentOf } from "./harness/integrations.mjs";
import { defer, PATIENCE_MS } from "./harness/lifetime.mjs";
import { connectApp, namedAgent, press, signedIn, startTracker } from "./harness/portal.mjs";
import { Rest } from "./harness/runs.mjs";
import { PROJECT_DIR } from "./harness/services.mjs";
import { Account } from "./harness/wire.mjs";

const BETWEEN_CLICKS_MS = [120, 200, 300];
const TABLES =
  "users sessions api_keys api_tokens services consents grants attempts connections runs " +
  "signing_keys password_links";
/** From a second page, these are a second wish and no stale one: another session, link or sign-in. */
const REPEATABLE = ["/login", "/connections/{name}", "/authorize", "/runs", "/runs/templates/{id}"];
/** These leave nothing behind that is counted, so the test looks at where they lead. */
const LEAVE_NO_ROW = {
  "/authorize Deny": /error=access_denied/,
  "/device Deny": /\/apps\?done=/,
  "/admin/integrations/new Test": /\/admin\/integrations\/draft\?/,
};

/** The paths of all actions, as the source declares them. */
async function declaredActions() {
  const actions = new Set(["/logout"]);
  for await (const file of glob(path.join(PROJECT_DIR, "adapters/http/src/pages/**/*.rs"))) {
    const source = await readFile(file, "utf8");
    const valueOf = (constant) => source.match(`const ${constant}: &str = "([^"]+)"`)[1];
    const declared = source.matchAll(/routes\.(?:open_)?action\((?:"([^"]+)"|([A-Z_]+),)/g);
    for (const [, literal, constant] of declared) actions.add(literal ?? valueOf(constant));
  }
  // Only programs post here. The page sends its teams along with any change.
  actions.delete("/admin/users/teams");
  return [...actions].sort();
}

/** Gives the form something to do: all that it requires, or else one change. */
async function fillIn({ locator, label }, answers) {
  await locator.evaluate(
    (button, { values, savesBoxes }) => {
      button.closest("details")?.setAttribute("open", "");
      const fields = [...button.form.elements].filter((field) => field.checkVisibility());
      // An integration's URL is not marked as required, since a preset has its own.
      const required = fields.filter((field) => field.required || field.name === "url");
      const optional = fields.filter((field) => field.name in values).slice(0, 1);
      for (const field of required.length > 0 ? required : optional) field.value = values[field.name];
      if (savesBoxes) fields.find((field) => field.type === "checkbox").click();
    },
    { values: answers, savesBoxes: ["Save teams", "Save integrations"].includes(label) },
  );
}

async function settled(page) {
  await sleep(600);
  await page.waitForLoadState("load");
}

/** Two clicks at one point of the screen, whatever is there by the second. */
async function doubleClick(page, locator, pause) {
  await locator.click({ trial: true });
  const { x, y, width, height } = await locator.boundingBox();
  const loaded = page.waitForEvent("load");
  const click = () => page.mouse.click(x + width / 2, y + height / 2);
  await Promise.all([click(), sleep(pause).then(click), loaded]);
  await settled(page);
}

/** Presses the button with `click`, and likewise says yes if that is asked. */
async function carryOut(page, locator, click) {
  await click(locator);
  const yes = page.getByRole("button", { name: /^Yes, / });
  if (await yes.count()) await click(yes);
}

test("every form", async (t) => {
  const billing = await startBilling(t);
  const actors = await startActors(t);
  const company = await startCompany(t, {
    heldTools: ["one", "two", "three", "four"],
    extend: (catalog, url) => {
      const { integration } = catalog;
      integration.push({ name: "billing", url: billing.url });
      catalog.agent.push({ key: "actor", command: actors.command });
      catalog.rule = [{ name: "ask", tools: ["billing_refund"], effect: "approve" }];
      for (const name of ["desk", "mail", "wiki"]) integration.push({ name, url, auth: "api_key", pin: false });
    },
  });
  const { gateway, sql } = company;
  const replica = await (await gateway.replica()).serve();
  defer(t, actors.dismiss);
  const browser = await startBrowser(t);
  const ada = { ...ADA };
  const crawler = await signedIn(t, browser, gateway, ada);
  const agent = await agentOf(t, gateway, ada);
  let serial = 0;

  for (const name of ["a", "b", "c", "d", "e"]) await company.addUser(`${name}@new.test`, "pending");
  await gateway.addUser({ email: "aaron@example.test" }, "--admin");
  await company.startRuns(["A-1", "A-2", "A-3", "A-4", "A-5", "A-6"]);
  // This run can be retried. Its second attempt gets no orders, and so stays under way.
  const rest = await Rest.as(gateway, ada);
  const failing = await rest.delegate("actor", { prompt: "Fail once." });
  (await actors.next("Fail once.")).finish("exit 1");
  await rest.outcome(failing);
  for (const name of ["Editor", "Terminal"]) await connectApp(t, gateway, crawler, name);
  for (let amount = 1; amount <= 6; amount++) await execute(agent, "billing_refund", { order: "A-1", amount });
  const device = await registerDevice(gateway);
  await gateway.cli(["client", "disable", (await registerDevice(gateway)).clientMetadata().client_id]);
  await crawler.goto((await call(agent, "connect", { integration: "desk" })).url);
  await crawler.getByLabel("Your API key").fill("a-key");
  await crawler.keyboard.press("Enter");
  await crawler.getByRole("status").waitFor();

  const tracker = await startTracker(t);
  /** Gives the URL of the page that saves it, which opens only in the session of `page`. */
  async function testIntegration(page) {
    await page.goto("/admin/integrations/new");
    await page.getByLabel("Name", { exact: true }).fill(`tested-${++serial}`);
    await page.getByLabel("URL", { exact: true }).fill(tracker.url);
    await press(page, "Test");
    return page.url();
  }

  // Only what the portal owns has forms that change it.
  await crawler.goto(await testIntegration(crawler));
  await press(crawler, "Save");
  await crawler.goto("/admin/teams");
  await crawler.getByText("Add a team").click();
  await crawler.getByLabel("Name", { exact: true }).fill("support");
  await press(crawler, "Add team");
  await gateway.cli(["token", "create", "Okta", "--scope", "scim"]);
  for (const name of ["builds", "reports"]) await gateway.cli(["service", "add", name]);
  await gateway.cli(["service", "disable", "reports"]);

  /** No link of the portal leads to these. Each gives the URL of a page that is not yet answered. */
  const entrances = [
    async () => "/login",
    async (t) => (await namedAgent(t, "Newcomer")).begin(gateway.mcpUrl),
    async () => (await askForCodes(device)).verification_uri_complete,
    async (t) => (await call(await agentOf(t, gateway, ada), "connect", { integration: "mail" })).url,
    () => gateway.cli(["user", "add", `link${++serial}@example.test`, "--link"]),
    (_, page) => testIntegration(page),
  ];

  /** By page, action and label: the button, and the pages on which it was seen. */
  const found = new Map();
  async function note(url, open) {
    for (const { action, label } of await buttonsOf(crawler)) {
      const name = `${label} to ${action}${label === "Sign out" ? "" : ` on ${kindOf(url)}`}`;
      if (!found.has(name)) found.set(name, { action, label, pages: [] });
      // Ada's own page could take her role, which the rest of the walk needs.
      if (!url.includes("email=ada%40")) found.get(name).pages.push(open);
    }
  }
  await Account.signIn(gateway.url, ada);
  await crawl(crawler, "/", (url) => note(url, async () => url));
  for (const open of entrances) {
    const url = await open(t, crawler);
    await crawler.goto(url);
    await note(url, open);
  }
  await t.test("is found by the crawl", async () => {
    const actions = new Set([...found.values()].map(({ action }) => action));
    assert.deepEqual([...actions].sort(), await declaredActions());
  });

  async function countRows() {
    const tables = TABLES.split(" ").map((table) => `'${table}', (SELECT count(*) FROM ${table})`);
    // A run that reaches a human step adds a row in its own time.
    const done = "(SELECT count(*) FROM audit WHERE NOT refused AND NOT is_read AND action != 'run.wait')";
    return JSON.parse(await sql(`SELECT json_build_object('audit', ${done}, ${tables})`));
  }

  function assertAtMostOneMore(after, before) {
    for (const table in before) {
      // One rotation makes a key for access tokens and another for sessions.
      const rowsOfOneEffect = table === "signing_keys" ? 2 : 1;
      assert.ok(after[table] <= before[table] + rowsOfOneEffect, `${table} grew twice`);
    }
  }

  async function openButton(page, url, { action, label }) {
    await page.goto(url);
    return (await buttonsOf(page)).find((button) => button.action === action && button.label === label);
  }

  async function walk(t, kind, pause) {
    // This leaves another session, for the forms that end one.
    await Account.signIn(gateway.url, ada);
    const context = await browser.newContext({ baseURL: gateway.url });
    defer(t, () => context.close());
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await signedIn(t, context, gateway, ada);
    const stalePage = await context.newPage();
    // A run's page would bring itself up to date, unless its reader is offline for a while.
    await stalePage.route(/\/runs\/[^/]+\/live/, (route) => route.abort());

    let url;
    let button;
    for (const open of kind.pages) {
      url = await open(t, page);
      button = await openButton(page, url, kind);
      if (button) break;
    }
    assert.ok(button, "the forms before it have left it no row");
    const staleButton = await openButton(stalePage, url, kind);
    const newPassword = kind.action === "/login" ? ada.password : `a new password ${++serial}`;
    const answers = {
      email: kind.action === "/login" ? ada.email : `added${++serial}@example.test`,
      current: ada.password,
      password: newPassword,
      again: newPassword,
      name: `nightly-${++serial}`,
      slug: `team-${++serial}`,
      groups: `Group ${++serial}`,
      url: tracker.url,
      patterns: `delete_${++serial}_*`,
      key: "another-key",
      externalTicketId: "NEW-1",
      description: "Mark it as done.",
      label: "From the form",
      reason: "It needs a test.",
      "mcp.maxConcurrentRuns": "21",
      "oauth.allowedRedirectHosts": "localhost",
    };
    for (const each of [button, staleButton]) await fillIn(each, answers);
    const sent = [];
    page.on("request", (request) => request.method() === "POST" && sent.push(request));
    const cookies = await context.cookies();

    const before = await countRows();
    await carryOut(page, button.locator, (locator) => doubleClick(page, locator, pause));
    const once = await countRows();
    assertAtMostOneMore(once, before);
    const leadsTo = LEAVE_NO_ROW[`${kind.action} ${kind.label}`];
    if (leadsTo) assert.match(page.url(), leadsTo);
    else assert.notDeepEqual(once, before, `it had no effect: ${await page.innerText("body")}`);
    assert.deepEqual(await page.getByRole("alert").allInnerTexts(), []);
    assert.deepEqual(new Set(sent.map((request) => kindOf(request.url()))), new Set([kind.action]));
    if (kind.action === "/account/password") ada.password = newPassword;

    const headers = {
      cookie: cookies.map(({ name, value }) => `${name}=${value}`).join("; "),
      "content-type": "application/x-www-form-urlencoded",
      // This marks a browser's navigation too, and `fetch` overwrites Sec-Fetch-Mode.
      "upgrade-insecure-requests": "1",
    };
    const resent = await fetch(replica.address + new URL(sent.at(-1).url()).pathname, {
      method: "POST",
      body: sent.at(-1).postData(),
      headers,
      redirect: "manual",
    });
    assert.equal(resent.status, 303, await resent.text());
    assert.deepEqual(await countRows(), once, "sending it again had an effect");

    const click = (locator) => Promise.all([stalePage.waitForEvent("load"), locator.click()]);
    await carryOut(stalePage, staleButton.locator, click);
    if (REPEATABLE.includes(kind.action)) assertAtMostOneMore(await countRows(), once);
    else assert.deepEqual(await countRows(), once, "a stale page had an effect");
    if (kind.action === "/admin/settings") await gateway.cli(["settings", "set", "oauth.allowedRedirectHosts", ""]);
  }

  for (const [index, [name, kind]] of [...found].entries()) {
    const pause = BETWEEN_CLICKS_MS[index % BETWEEN_CLICKS_MS.length];
    await t.test(`${name} has one effect`, (t) => walk(t, kind, pause));
  }
});
