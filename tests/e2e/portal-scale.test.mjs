// Every page, with 500 users, 300 clients, 50,000 audit rows and names of 100 characters.

import assert from "node:assert/strict";
import { test } from "node:test";

import { startBrowser } from "./harness/browser.mjs";
import { startCompany } from "./harness/company.mjs";
import { crawl, kindOf } from "./harness/crawl.mjs";
import { ADA } from "./harness/gateway.mjs";
import {
  connectApp,
  createKey,
  download,
  follow,
  inspect,
  PHONE,
  press,
  row,
  saveSetting,
  sees,
  signedIn,
} from "./harness/portal.mjs";
import { answer, showsStatus } from "./harness/run-page.mjs";

const LONG = "W".repeat(100);
const LONG_SLUG = "w".repeat(64);
const LONG_EMAIL = `${"a".repeat(87)}@example.test`;
const DAY_MS = 86_400_000;

/** Its run prints a long line, makes a file with a long name, and fails once it is approved. */
const LONG_TEMPLATE = {
  name: LONG_SLUG,
  description: LONG,
  input_schema: { type: "object", properties: { [LONG_SLUG]: { type: "string", enum: [LONG], description: LONG } } },
  steps: [
    { id: LONG_SLUG, shell: `echo ${LONG}${LONG} | tee ${LONG}.txt` },
    { id: "approve", human: LONG },
    { id: "fail", shell: "exit 1" },
  ],
};

/** Every fifth user waits. The log has a row every minute, of which each tenth failed. */
const seed = (now) => `
  INSERT INTO users SELECT gen_random_uuid(), format('user%s@example.test', lpad(n::text, 3, '0')),
    CASE WHEN n % 50 = 1 THEN 'admin' ELSE 'member' END,
    CASE WHEN n % 5 = 0 THEN 'pending' WHEN n % 7 = 0 THEN 'deactivated' ELSE 'active' END, NULL
  FROM generate_series(1, 497) n;
  INSERT INTO clients SELECT gen_random_uuid(), format('App %s', n),
    format('["https://app%s.example.test/oauth/callback"]', n), n % 30 = 0, ${now} - n * 60000, true, NULL, true
  FROM generate_series(1, 299) n;
  INSERT INTO audit (at, actor, action, refused, integration, app, duration_ms, entry)
  SELECT at, actor, action, code IS NOT NULL, split_part(action, '_', 1), 'Claude Code', 40 + n % 3000 / 10, json_build_object(
    'at', to_timestamp(at / 1000), 'actor', actor, 'action', action, 'target', format('TICKET-%s', n),
    'clientId', 'app', 'clientName', 'Claude Code', 'code', code,
    'status', CASE n % 10 WHEN 0 THEN 502 WHEN 5 THEN 403 ELSE 200 END)
  FROM generate_series(50000, 1, -1) n, LATERAL (SELECT ${now} - n::bigint * 60000 AS at,
    format('user%s@example.test', lpad((n % 497 + 1)::text, 3, '0')) AS actor,
    CASE n % 2 WHEN 0 THEN 'tracker_create_ticket' ELSE 'wiki_edit_page' END AS action,
    CASE n % 10 WHEN 0 THEN 'UPSTREAM_FAILED' WHEN 5 THEN 'INSUFFICIENT_SCOPE' END AS code) each;`;

test("a large company's portal", async (t) => {
  const company = await startCompany(t, {
    heldTools: ["search_issues", LONG],
    extend: ({ integration, team, template }, url) => {
      team.push({ slug: "support", members: ["user002@example.test", "user005@example.test"] });
      team.push({ slug: LONG_SLUG, name: LONG, members: [LONG_EMAIL] });
      integration.push({ name: LONG_SLUG, url, auth: "api_key" });
      integration.push({ name: "wiki", command: ["sh", "-c", "echo 'No such vault' >&2; exit 1"] });
      template.unshift(LONG_TEMPLATE);
    },
  });
  const { gateway } = company;
  const now = Date.now();
  await company.sql(seed(now));
  await company.addUser(LONG_EMAIL, "pending");
  await company.startRuns(["WID-1", LONG]);
  const browser = await startBrowser(t);
  const page = await signedIn(t, browser, gateway, ADA, { timezoneId: "Asia/Kathmandu" });
  await connectApp(t, gateway, page, LONG, { write: true });
  await createKey(page, LONG);
  const count = () => page.locator(".count span").innerText();

  async function find(url, fields, button = "Find") {
    await page.goto(url);
    for (const [label, value] of Object.entries(fields)) {
      const field = page.getByRole("search").getByLabel(label, { exact: true });
      const isChoice = await field.evaluate(({ tagName }) => tagName === "SELECT");
      await (isChoice ? field.selectOption(value) : field.fill(value));
    }
    await press(page, button);
    return count();
  }

  await t.test("each kind of page is accessible", async (t) => {
    const seen = new Set();
    await crawl(page, "/", async (url) => {
      if (seen.has(kindOf(url))) return;
      seen.add(kindOf(url));
      await inspect(t, page, `large ${kindOf(url)}`);
    });
    for (const kind of ["/admin/users/one", "/inbox", "/runs/{id}", "/runs/templates/{id}"]) {
      assert.ok(seen.has(kind), `The crawl has missed ${kind}.`);
    }
    await page.goto(`/admin/users/one?email=${LONG_EMAIL}`);
    await press(page, "Deactivate");
    await inspect(t, page, "large question");
  });

  await t.test("each page of a run with long names is accessible", async (t) => {
    await page.goto("/runs");
    await page.getByText("Start from a template").click();
    await inspect(t, page, "large templates");
    await follow(page, LONG_SLUG);
    await inspect(t, page, "large template form");
    await page.getByLabel("Label").fill(LONG);
    await press(page, "Start");
    await showsStatus(page, "Waiting for approval");
    await inspect(t, page, "large waiting run");
    await answer(page, "Approve", LONG);
    await showsStatus(page, "Failed");
    await inspect(t, page, "large failed run");
  });

  await t.test("the first page names what needs an admin", async () => {
    await page.goto("/admin");
    for (const text of ["100 people wait", "2 tools are held", "wiki is down", "No such vault"]) {
      await sees(page, text);
    }
    await sees(page.getByRole("navigation", { name: "Main" }), "Admin 102");
  });

  await t.test("users and clients are searched, filtered and counted", async () => {
    assert.equal(await find("/admin/users", {}), "1–50 of 500 users");
    assert.equal(await find("/admin/users", { Team: "support" }), "2 users");
    assert.equal(await find("/admin/users", { Team: "support", Status: "Waiting" }), "1 user");
    assert.equal(await find("/admin/users", { Role: "Admin", "Find by email": "USER" }), "10 users");
    assert.equal(await find("/admin/clients", {}), "1–50 of 300 clients");
    assert.equal(await find("/admin/clients", { "Find by name, id or host": "app29" }), "11 clients");
    assert.equal(await find("/admin/clients", { State: "Disabled" }), "9 clients");
  });

  await t.test("an action on page 3 returns to page 3, with its filter", async () => {
    await find("/admin/clients", { "Find by name, id or host": "App" });
    await follow(page, "Next");
    await follow(page, "Next");
    const url = page.url();
    await press(row(page, "App 110"), "Disable");
    assert.equal(page.url(), url);
    await sees(page.getByRole("status"), "“App 110” is disabled");
    await page.goto("/admin/clients?offset=9999");
    assert.equal(await count(), "251–300 of 300 clients");
  });

  await t.test("the log is found by a part of an action, by a target and by the reader's days", async () => {
    const filter = (fields) => find("/admin/audit", fields, "Filter");
    assert.equal(await filter({ Action: "create_ticket" }), "1–50 of 25,000 entries");
    assert.equal(await filter({ Action: "create_ticket", Outcome: "Failed" }), "1–50 of 5,000 entries");
    assert.equal(await filter({ "Search targets, apps and people": "ticket-49999" }), "1 entry");

    const day = new Date(now - 5 * DAY_MS).toISOString().slice(0, 10);
    assert.equal(await filter({ Since: day, Until: day }), "1–50 of 1,440 entries");
    assert.match(await page.locator("time").first().innerText(), new RegExp(`^${day} 23:59 `));
  });

  await t.test("usage is summed for each person", async () => {
    await page.goto("/admin/usage");
    await follow(page, /^See all \d+$/);
    assert.match(await count(), /^1–50 of 49\d rows$/);
  });

  await t.test("an export follows the filter that was typed", async () => {
    await page.goto("/admin/audit");
    await page.getByLabel("Search targets").fill("TICKET-49999");
    assert.equal((await download(page, "Export JSON Lines")).trim().split("\n").length, 1);
  });

  await t.test("on a phone, no cell is off screen or under a button", async () => {
    await page.setViewportSize(PHONE);
    for (const url of ["/admin/audit", "/admin/users", "/admin/clients", "/keys", "/runs"]) {
      await page.goto(url);
      const hidden = await page.locator("tbody tr:first-child td:not(:empty)").evaluateAll((cells) =>
        cells.filter((cell) => {
          cell.scrollIntoView({ block: "center" });
          const { left, right, top, height } = cell.getBoundingClientRect();
          const onTop = globalThis.document.elementFromPoint(right - 1, top + height / 2);
          return left < 0 || right > globalThis.innerWidth || !cell.contains(onTop);
        }),
      );
      assert.equal(hidden.length, 0, url);
    }
  });

  await t.test("a shorter retention first says how many entries go", async () => {
    await saveSetting(page, "audit.retentionDays", 1);
    await sees(page, /Delete 48,5\d\d audit entries\?/);
    await press(page, "No, go back");
    assert.equal(await page.getByLabel("audit.retentionDays").inputValue(), "1");
    assert.match(await gateway.cli(["settings", "list"]), /audit\.retentionDays = 0/);
  });
});
