// Who may answer a run, what an answer binds, and how work is sent back or retried.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import path from "node:path";
import { test } from "node:test";

import { startActors } from "./harness/actors.mjs";
import { openPage, startBrowser } from "./harness/browser.mjs";
import { authorizeRuns } from "./harness/client.mjs";
import { ENGINES, startWithEngine } from "./harness/engines.mjs";
import { ADA, Gateway, GRACE } from "./harness/gateway.mjs";
import { defer } from "./harness/lifetime.mjs";
import { press, sees, signedIn } from "./harness/portal.mjs";
import { required, start } from "./harness/program.mjs";
import { answer, button, listedFiles, openRun, showsStatus, stepOf, UNLIMITED } from "./harness/run-page.mjs";
import {
  APPROVE,
  branchesOf,
  catalogOf,
  git,
  IMPLEMENT,
  localRepository,
  PUSH,
  Rest,
  stepsOf,
} from "./harness/runs.mjs";

const HEDY = { email: "hedy@example.test", password: "frequency hopping 1942" };
const WAITING = "Waiting for approval";
const RETRY = "Retry from the failed step";
const GENERATE = { id: "generate", shell: "echo one >ONE.txt; echo two >TWO.txt" };
const CHECK = { id: "test", shell: "grep -qx right WORK.txt || { echo \"Found $(cat WORK.txt).\"; exit 1; }" };

/** The arguments with which each of the twelve tools says most about a run. Cancelling comes last. */
function callsAbout({ runId, ticket, repoId, templateId }) {
  const key = () => ({ idempotencyKey: randomUUID() });
  return {
    list_repositories: {},
    list_templates: {},
    list_agents: {},
    list_work_requests: { ticket },
    list_runs: {},
    get_run: { runId },
    list_pending_human_steps: {},
    wait_for_run: { runId, timeoutSeconds: 1 },
    submit_work_request: { repoId, externalTicketId: ticket, description: "Again.", ...key() },
    start_agent_run: { repoId, agent: "idle", prompt: "Go.", deliver: "none", ...key() },
    start_template_run: { templateId, payload: { repoId }, ...key() },
    cancel_run: { runId },
  };
}

for (const engine of ENGINES) {
  test(`reviewing a run on the ${engine} engine`, async (t) => {
    const actors = await startActors(t);
    const url = await localRepository(t);
    const catalog = catalogOf({ url }, [IMPLEMENT, { ...APPROVE, send_back: 2 }, PUSH], [
      { key: "coder", command: actors.command },
      { key: "idle", command: ["true"] },
    ]);
    catalog.team.push({ slug: "security", members: [HEDY.email] });
    catalog.template.push(
      { name: "late-edit", steps: [IMPLEMENT, APPROVE, GENERATE, PUSH] },
      { name: "tested", steps: [IMPLEMENT, { ...CHECK, send_back: 1 }, PUSH] },
      { name: "security", steps: [{ ...APPROVE, approvers: ["security"] }] },
      { name: "four-eyes", steps: [{ ...APPROVE, exclude_launcher: true }] },
    );
    const gateway = await startWithEngine(t, engine, { users: [ADA, GRACE, HEDY], settings: UNLIMITED, catalog });
    defer(t, actors.dismiss);
    const rest = await Rest.as(gateway, ADA);
    const browser = await startBrowser(t);
    const ada = await signedIn(t, browser, gateway, ADA);
    const grace = await signedIn(t, browser, gateway, GRACE);

    /** Has the agent's next turn write one word, and returns the prompt of that turn. */
    async function agentWrites(name, word) {
      const agent = await actors.next(name);
      agent.finish(`echo ${word} >>WORK.txt`);
      return agent.prompt;
    }

    /** Starts a work request, and opens it on Grace's page once it waits. */
    async function openFirstRound(ticket) {
      const runId = await rest.runOf(await rest.submit(ticket));
      await agentWrites(ticket, "first");
      await openRun(grace, runId, WAITING);
      return runId;
    }

    await t.test("an edit after the approval is not pushed until it is approved too", async () => {
      const runId = await rest.startTemplate("late-edit", "Edit late");
      await agentWrites("Edit late", "first");
      await openRun(ada, runId, WAITING);
      assert.deepEqual(await listedFiles(ada), ["WORK.txt"]);
      const branches = await branchesOf(url);
      await answer(ada, "Approve");

      await sees(ada, "needs a new approval");
      const shown = await listedFiles(ada);
      assert.deepEqual(shown, ["ONE.txt", "TWO.txt", "WORK.txt"]);
      assert.equal(await ada.getByText("approved by").count(), 0);
      assert.deepEqual(await branchesOf(url), branches);

      await answer(ada, "Approve");
      const { branch } = await rest.ended(runId);
      assert.deepEqual((await git(url, "diff", "--name-only", "main", branch)).split("\n"), shown);
    });

    await t.test("changes are requested with a reason, as often as the step allows", async () => {
      const runId = await openFirstRound("BACK-1");
      await answer(grace, "Request changes", "  ");
      await sees(grace.getByRole("alert"), "say what the agent should change");

      for (const word of ["second", "third"]) {
        await answer(grace, "Request changes", `Add a line.\nIt must say ${word}.`);
        const prompt = await agentWrites("BACK-1", word);
        assert.ok(prompt.includes(`Add a line.\nIt must say ${word}.`), prompt);
        assert.ok(prompt.includes("Mark it as done."), prompt);
        await sees(grace, `+${word}`);
        await showsStatus(grace, WAITING);
      }
      assert.equal(await button(grace, "Request changes").count(), 0);

      // The bound holds for a form that is sent without its button too.
      await button(grace, "Approve").evaluate((element) => (element.value = "request_changes"));
      await answer(grace, "Approve", "Once more.");
      await sees(grace.getByRole("alert"), "cannot send the work back any more");

      await answer(grace, "Approve");
      const { branch } = await rest.ended(runId);
      assert.equal(await git(url, "show", `${branch}:WORK.txt`), "first\nsecond\nthird");
    });

    await t.test("an approval from a page of an earlier round is refused", async (t) => {
      const runId = await openFirstRound("ROUND-1");
      const stalePage = await signedIn(t, browser, gateway, ADA, { javaScriptEnabled: false });
      await openRun(stalePage, runId, WAITING);
      await answer(grace, "Request changes", "Add more.");
      await agentWrites("ROUND-1", "unseen");
      const question = await rest.asked(runId);

      await answer(stalePage, "Approve");
      await sees(stalePage.getByRole("alert"), "no longer waits for that");
      await sees(stalePage, "+unseen");
      assert.deepEqual(await rest.asked(runId), question);
    });

    await t.test("a page that stays open offers no answer to the next round until it is reloaded", async () => {
      const runId = await openFirstRound("ROUND-2");
      await openRun(ada, runId, WAITING);
      await answer(grace, "Request changes", "Add more.");
      await agentWrites("ROUND-2", "second");

      await sees(ada, "It asks again");
      assert.equal(await button(ada, "Approve").count(), 0);
      await press(ada, "Reload to answer", "link");
      await answer(ada, "Approve");
      await showsStatus(ada, "Succeeded");
    });

    await t.test("the launcher reads each reason, and no tool returns one", async (t) => {
      const sentBackId = await openFirstRound("WHY-1");
      await answer(grace, "Request changes", "Mind the <b>zebra</b>.");
      await agentWrites("WHY-1", "second");
      await openRun(ada, sentBackId, WAITING);
      await sees(stepOf(ada, "approve"), `${GRACE.email} requested changes`);
      await sees(stepOf(ada, "approve"), "Mind the <b>zebra</b>.");

      const rejectedId = await openFirstRound("WHY-2");
      await answer(grace, "Reject", "No zebra\nhere.");
      await openRun(ada, rejectedId, "Failed");
      assert.equal(await stepOf(ada, "approve").locator("pre").first().textContent(), "No zebra\nhere.");
      assert.equal(await button(ada, RETRY).count(), 0);

      const { client } = await authorizeRuns(t, gateway.runsUrl, await openPage(t, browser), ADA);
      const listed = (await client.listTools()).tools.map(({ name }) => name);
      const { templates } = await rest.get("/workflow-templates");
      const ids = { repoId: await rest.repoId(), templateId: templates[0].id };
      for (const run of [{ runId: sentBackId, ticket: "WHY-1" }, { runId: rejectedId, ticket: "WHY-2" }]) {
        const calls = callsAbout({ ...run, ...ids });
        assert.deepEqual(Object.keys(calls).sort(), listed.sort());
        for (const [name, args] of Object.entries(calls)) {
          const result = await client.callTool({ name, arguments: args });
          const hasEnded = name === "cancel_run" && run.runId === rejectedId;
          assert.equal(result.isError ?? false, hasEnded, JSON.stringify(result));
          assert.doesNotMatch(JSON.stringify(result), /zebra/, name);
        }
      }
    });

    await t.test("only the teams in `approvers` answer, even with no access to the repository", async (t) => {
      const runId = await rest.startTemplate("security", "For security");
      await openRun(ada, runId, WAITING);
      await sees(ada, "Only a member of security can answer.");
      assert.equal(await button(ada, "Approve").count(), 0);

      const hedy = await signedIn(t, browser, gateway, HEDY);
      const otherId = await rest.startTemplate("four-eyes", "Not for security");
      assert.equal((await hedy.goto(`/runs/${otherId}`)).status(), 404);
      await hedy.goto("/inbox");
      await press(hedy.locator("section", { hasText: "For security" }), "Review and answer", "link");
      assert.equal(await button(hedy, "Cancel run").count(), 0);
      await answer(hedy, "Approve");
      await sees(hedy, "You have approved the step.");
      await showsStatus(ada, "Succeeded");
      await sees(ada, `approved by ${HEDY.email}`);
    });

    await t.test("`exclude_launcher` leaves the answer to someone else", async () => {
      const runId = await rest.startTemplate("four-eyes", "Four eyes");
      await openRun(ada, runId, WAITING);
      await sees(ada, "You started this run, so someone else must answer.");
      assert.equal(await button(ada, "Approve").count(), 0);

      const question = await rest.asked(runId);
      const csrf = await ada.locator("input[name=csrf]").first().inputValue();
      const form = { csrf, step: question.id, decision: "approve" };
      assert.equal((await ada.request.post(`/runs/${runId}/answer`, { form })).status(), 403);

      await openRun(grace, runId, WAITING);
      await answer(grace, "Approve");
      await showsStatus(grace, "Succeeded");
    });

    await t.test("a failed test goes back to the agent with its output", async () => {
      const runId = await rest.startTemplate("tested", "Mend it");
      await agentWrites("Mend it", "wrong");
      assert.match(await agentWrites("Mend it", "right"), /Found wrong\./);
      await openRun(ada, runId, "Succeeded");
      await sees(stepOf(ada, "test"), "Found wrong.");
      const steps = stepsOf(await rest.ended(runId));
      assert.deepEqual(steps, ["implement SUCCESS 2", "test SUCCESS 2", "deliver SUCCESS 1"]);
    });

    await t.test("a test that still fails after its last send-back fails the run", async () => {
      const runId = await rest.startTemplate("tested", "Never mend it");
      await agentWrites("Never mend it", "wrong");
      await agentWrites("Never mend it", "worse");
      const run = await rest.ended(runId);
      assert.equal(run.failure.type, "COMMAND_FAILED");
      assert.deepEqual(stepsOf(run).slice(0, 2), ["implement SUCCESS 2", "test FAILED 2"]);
    });
  });

  test(`a retry on the ${engine} engine counts as a launch`, async (t) => {
    const actors = await startActors(t);
    const agents = [{ key: "coder", command: actors.command }];
    const catalog = catalogOf({ url: await localRepository(t) }, [IMPLEMENT], agents);
    catalog.organization[0].monthly_budget_usd = 1;
    const settings = { ...UNLIMITED, "mcp.maxConcurrentRuns": 1 };
    const gateway = await startWithEngine(t, engine, { users: [ADA, GRACE], settings, catalog });
    const rest = await Rest.as(gateway, ADA);
    const page = await signedIn(t, await startBrowser(t), gateway, ADA);

    const runId = await rest.runOf(await rest.submit("WID-1"));
    (await actors.next("WID-1")).finish("exit 1");
    await openRun(page, runId, "Failed");

    async function assertRefused(reason) {
      await press(page, RETRY);
      await sees(page.getByRole("alert"), reason);
      await showsStatus(page, "Failed");
    }

    await t.test("under the cap on runs", async () => {
      const otherId = await rest.runOf(await rest.submit("WID-2"));
      await assertRefused("cap on runs in flight");
      await rest.cancel(otherId);
    });

    await t.test("for the ticket in flight", async () => {
      const colleague = await Rest.as(gateway, GRACE);
      const otherId = await colleague.runOf(await colleague.submit("WID-1", "Let me try."));
      await actors.next("Let me try.");
      await assertRefused("already working on this ticket");
      await colleague.cancel(otherId);
    });

    await t.test("against the budget", async () => {
      await press(page, RETRY);
      await showsStatus(page, "Running");
      const spent = JSON.stringify({ type: "result", total_cost_usd: 1.5 });
      (await actors.next("WID-1")).finish(`echo '${spent}'; exit 1`);
      await showsStatus(page, "Failed");
      await assertRefused("budget is used up");
    });
  });
}

test("`apply` warns of a step that can edit after the last human step", async (t) => {
  const gateway = await Gateway.create(t);
  const catalog = catalogOf({ url: await localRepository(t) }, [IMPLEMENT, GENERATE, APPROVE, PUSH]);
  catalog.template.push(
    { name: "late-edit", steps: [IMPLEMENT, APPROVE, GENERATE, PUSH] },
    { name: "late-test", steps: [IMPLEMENT, APPROVE, { ...CHECK, edits: false }, PUSH] },
  );
  await gateway.apply(catalog);

  const file = path.join(gateway.dir, "catalog.toml");
  const apply = start(t, required("POSTERN_BIN"), ["apply", file], { env: gateway.env });
  await apply.succeeded();
  const warnings = `${apply.stdout}${apply.stderr}`.split("\n").filter((line) => line.includes("human step"));
  assert.equal(warnings.length, 1, `${apply.stdout}${apply.stderr}`);
  assert.match(warnings[0], /late-edit.*generate/);
});
