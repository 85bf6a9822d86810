// Every page that a member sees, empty and with data, and each of its buttons.

import assert from "node:assert/strict";
import { test } from "node:test";

import { openPage, signInWithPassword, startBrowser } from "./harness/browser.mjs";
import { execute } from "./harness/client.mjs";
import { askForCodes, DEVICE_FLOW_ON, registerDevice } from "./harness/device.mjs";
import { ADA, GRACE, startGateway } from "./harness/gateway.mjs";
import {
  card,
  connectApp,
  createKey,
  download,
  follow,
  inspect,
  press,
  pressAndConfirm,
  row,
  sees,
  signedIn,
  startTracker,
  statusOfCall,
} from "./harness/portal.mjs";
import { APPROVE, catalogOf, IMPLEMENT, localRepository, PUSH, Rest } from "./harness/runs.mjs";

test("a member's pages", async (t) => {
  const { url } = await startTracker(t);
  const help = "Make a key under Settings, then API.";
  const gateway = await startGateway(t, {
    users: [ADA, GRACE],
    settings: DEVICE_FLOW_ON,
    catalog: {
      ...catalogOf({ url: await localRepository(t) }, [IMPLEMENT, APPROVE, PUSH]),
      integration: [
        { name: "tracker", url },
        { name: "helpdesk", url, auth: "api_key", api_key: { help } },
      ],
    },
  });
  const browser = await startBrowser(t);
  const page = await signedIn(t, browser, gateway, ADA);

  await t.test("signing in and out", async (t) => {
    const visitor = await openPage(t, browser, { baseURL: gateway.url });
    await visitor.goto("/apps");
    await signInWithPassword(visitor, { ...GRACE, password: "not her password" });
    await visitor.getByRole("alert").waitFor();
    await inspect(t, visitor, "sign-in");
    await signInWithPassword(visitor, GRACE);
    await sees(visitor, "No app is connected");
    await press(visitor, "Sign out");
    await visitor.goto("/apps");
    assert.equal(new URL(visitor.url()).pathname, "/login");
  });

  await t.test("the home page has the URL for each client, and no way to administer", async (t) => {
    for (const client of ["Claude Code", "Codex", "Cursor", "VS Code", "Gemini CLI"]) {
      await sees(card(page, client).locator("pre"), gateway.mcpUrl);
    }
    await inspect(t, page, "home");
    assert.equal(await page.getByRole("link", { name: "Admin" }).count(), 0);
    assert.equal((await page.goto("/admin/users")).status(), 403);
    await inspect(t, page, "problem");
  });

  await t.test("a click lands while the skip link has the focus", async () => {
    await page.goto("/");
    await page.getByRole("link", { name: "Skip to the content" }).focus();
    await follow(page.getByRole("navigation", { name: "Main" }), "Apps");
    assert.equal(new URL(page.url()).pathname, "/apps");
  });

  await t.test("an empty page says what would fill it", async (t) => {
    await page.goto("/");
    for (const name of ["Runs", "Inbox", "Apps", "API keys"]) {
      await follow(page.getByRole("navigation", { name: "Main" }), name);
      assert.equal(await page.locator("[aria-current=page]").innerText(), name);
      await page.locator(".empty").waitFor();
      await inspect(t, page, `empty ${name}`);
    }
  });

  await t.test("an app is connected, acts, and is disconnected", async (t) => {
    const onConsent = () => inspect(t, page, "consent");
    const app = await connectApp(t, gateway, page, "Claude Code", { write: true, onConsent });
    assert.deepEqual(await execute(app.client, "tracker_create_issue"), { result: "Done." });

    await page.goto("/activity");
    await sees(row(page, "create_issue"), "Claude Code");
    await inspect(t, page, "activity");

    await follow(page, "Apps");
    const facts = await card(page, "Claude Code").innerText();
    assert.match(facts, /127\.0\.0\.1[^]*mcp:read mcp:write on \/mcp\s+Reaches\s+all integrations\s+Last used\s+\d/);
    await inspect(t, page, "apps");
    await pressAndConfirm(card(page, "Claude Code"), "Disconnect");
    await sees(page, "No app is connected");
    assert.equal(await statusOfCall(gateway, app.grant), 401);
  });

  await t.test("someone else sees none of that activity", async (t) => {
    const other = await signedIn(t, browser, gateway, GRACE);
    await follow(other, "Activity");
    const actions = await other.locator("td.name").allInnerTexts();
    assert.deepEqual(new Set(actions), new Set(["user.sign-in"]));
    assert.equal(await other.getByText(ADA.email).count(), 0);
  });

  await t.test("an API key is shown once, and revoked", async (t) => {
    const key = await createKey(page, "Nightly report", "write");
    await inspect(t, page, "keys");
    assert.equal(await statusOfCall(gateway, key), 200);

    await follow(page, "API keys");
    await sees(row(page, "Nightly report"), "Write");
    assert.ok(!(await page.content()).includes(key));
    await pressAndConfirm(row(page, "Nightly report"), "Revoke");
    await sees(page, "You have no API key");
    assert.equal(await statusOfCall(gateway, key), 401);
  });

  await t.test("an account is connected by its key, and disconnected", async (t) => {
    await page.goto("/connections");
    await press(card(page, "helpdesk"), "Connect");
    await sees(page, help);
    await inspect(t, page, "connect by key");
    await page.getByLabel("Your API key").fill("a-personal-key");
    await press(page, "Connect");
    await sees(page, "helpdesk is connected");
    await inspect(t, page, "connections");
    await pressAndConfirm(card(page, "helpdesk"), "Disconnect");
    await sees(page, "Not connected");
  });

  await t.test("a device is allowed by its code", async (t) => {
    const { user_code } = await askForCodes(await registerDevice(gateway));
    await page.goto("/device?user_code=AAAA-AAAA");
    await sees(page.getByRole("alert"), "No device waits");
    await inspect(t, page, "device code");
    // By keyboard alone: the field has the focus.
    await page.goto("/device");
    await page.locator("input:focus").waitFor();
    await page.keyboard.type(`${user_code}\n`);
    await sees(page, "Build server");
    await inspect(t, page, "device consent");
    await press(page, "Allow");
    await sees(page, "The device is connected");
    await inspect(t, page, "device done");
  });

  await t.test("a run is started, read and approved", async (t) => {
    const rest = await Rest.as(gateway, ADA);
    await page.goto("/runs");
    await page.getByLabel("Ticket").fill("WID-42");
    await page.getByLabel("What should be done?").fill("Mark the widgets as done.");
    await press(page, "Start");
    const [{ id }] = (await rest.get("/workflow-runs")).runs;
    await rest.asked(id);

    await follow(page, "Runs");
    await inspect(t, page, "runs");
    await follow(page, "WID-42");
    await sees(page, "+Status: done");
    await inspect(t, page, "run");
    assert.match(await download(page, "Download the patch"), /^\+Status: done$/m);
    await follow(page, "Inbox 1 waiting");
    await inspect(t, page, "inbox");
    await follow(page, "Review and answer");
    await press(page, "Approve");
    assert.equal((await rest.ended(id)).status, "SUCCESS");
  });
});
