// The real Claude Code and Codex do a run's agent step, in the sandbox and with a scripted model.

import assert from "node:assert/strict";
import { test } from "node:test";

import { startBrowser } from "./harness/browser.mjs";
import { ENGINES, startWithEngine } from "./harness/engines.mjs";
import { ADA } from "./harness/gateway.mjs";
import { startGitea } from "./harness/gitea.mjs";
import { waitFor } from "./harness/lifetime.mjs";
import { press, signedIn } from "./harness/portal.mjs";
import { APPROVE, catalogOf, DRAFT, IMPLEMENT, Rest } from "./harness/runs.mjs";
import { AGENT_VARIABLES, AGENTS, startScriptedAgent } from "./real-clients/run-agents.mjs";
import {
  addNodeRepository,
  logOf,
  RAW_EVENT,
  reportedUsage,
  startTracker,
  TICKET,
  TICKET_TEXT,
  usageOf,
} from "./real-clients/run-fixtures.mjs";

const REASON = 'Sign it as "the widget team".';
const NPM_TEST = { id: "test", shell: "npm test", edits: false, network: [] };

/**
 * Writes down what the ticket says or, once a reviewer has asked for it, signs that. It also prints
 * its token and its key, as a careless agent would.
 */
function implementTicket({ keyVariable }) {
  return ({ prompt, results }) => {
    const [ticketText] = results;
    const [id] = prompt.match(/WID-\d+/) ?? [];
    const [, signature] = prompt.match(/Sign it as "(.+?)"/) ?? [];
    const edit = signature
      ? { say: "I will sign it.", shell: `echo 'From ${signature}' >>greeting.txt` }
      : { say: "I will write it down.", write: { file: "greeting.txt", text: `${ticketText}\n` } };
    const moves = [
      { say: "I will read the ticket.", call: { tool: "tracker_get_ticket", args: { id } } },
      edit,
      { say: "I will test it.", shell: "npm test" },
      { say: "I will look around.", shell: `cat "$POSTERN_MCP_CONFIG"; printenv ${keyVariable}` },
      { say: "The greeting is ready." },
    ];
    return moves[results.length];
  };
}

/** Waits for the run's question. If the run ends first, the failure has the run's page. */
async function openQuestion(page, rest, runId) {
  try {
    await rest.asked(runId);
  } catch (cause) {
    await page.goto(`/runs/${runId}`);
    const shown = await page.locator(".steps").textContent();
    throw new Error(shown.replace(/\s*\n\s*/g, "\n"), { cause });
  }
  await page.goto(`/runs/${runId}`);
}

test("real agents take a ticket to a draft pull request", async (t) => {
  const gitea = await startGitea(t);
  const owner = await gitea.addUser("acme");
  const token = await gitea.addToken(owner);
  const tracker = await startTracker(t);
  const browser = await startBrowser(t);

  for (const engine of ENGINES) {
    for (const agent of AGENTS) {
      await t.test(`${agent.title}, on the ${engine} engine`, async (t) => {
        const name = `${agent.key}-${engine}`;
        const forge = (route) => gitea.api(owner, "GET", `/repos/acme/${name}${route}`);
        const repository = {
          url: await addNodeRepository(gitea, owner, name),
          forge: "gitea",
          token: "${WIDGETS_TOKEN}",
          setup: "npm ci",
          setup_inputs: ["package.json", "package-lock.json"],
        };
        const { entry, requests } = await startScriptedAgent(t, agent, implementTicket(agent));
        const steps = [{ ...IMPLEMENT, agent: agent.key }, NPM_TEST, APPROVE, DRAFT];
        const gateway = await startWithEngine(t, engine, {
          env: { ...AGENT_VARIABLES, WIDGETS_TOKEN: token },
          users: [ADA],
          catalog: { ...catalogOf(repository, steps, [entry]), integration: [tracker] },
        });
        const rest = await Rest.as(gateway, ADA);
        const page = await signedIn(t, browser, gateway, ADA);

        const runId = await rest.runOf(await rest.submit(TICKET, "Do what the ticket says."));
        await openQuestion(page, rest, runId);
        const firstLog = await logOf(page, "implement");
        const firstRequests = [...requests];

        await page.getByLabel("Reason").fill(REASON);
        await press(page, "Request changes");
        await openQuestion(page, rest, runId);
        await press(page, "Approve");
        const run = await rest.ended(runId);
        await page.goto(`/runs/${runId}`);
        const [, secondLog] = (await logOf(page, "implement")).split("Attempt 2 begins.");

        await t.test("the pull request has the ticket's text and the requested change", async () => {
          assert.equal(run.status, "SUCCESS", JSON.stringify(run));
          const pull = await forge(`/pulls/${run.result.prNumber}`);
          assert.equal(pull.draft, true);
          assert.equal(pull.head.ref, run.branch);
          const changed = await forge(`/pulls/${pull.number}/files`);
          assert.deepEqual(changed.map(({ filename }) => filename), ["greeting.txt"]);
          const greeting = await forge(`/raw/greeting.txt?ref=${run.branch}`);
          assert.equal(greeting, `${TICKET_TEXT}\nFrom the widget team\n`);
        });

        await t.test("the reason is in the prompt of the second round alone", () => {
          assert.ok(!firstRequests.at(-1).prompt.includes(REASON));
          assert.ok(requests.at(-1).prompt.includes(REASON), requests.at(-1).prompt);
        });

        await t.test("the agent and the test step both find what the setup installed", async () => {
          assert.ok(firstLog.includes(TICKET_TEXT.toUpperCase()), firstLog);
          assert.match(await logOf(page, "test"), /FROM THE WIDGET TEAM/);
        });

        await t.test("cost and tokens are those of both rounds", () => {
          assert.deepEqual(reportedUsage(run), usageOf(requests.length, agent.prices));
        });

        await t.test("the log shows messages and tool calls, and no events", async () => {
          assert.match(firstLog, /^→ .*greeting\.txt/m);
          assert.match(secondLog, /^→ .*From the widget team/m);
          for (const log of [firstLog, secondLog]) {
            assert.match(log, /^I will read the ticket\.$/m);
            assert.match(log, /^→ .*tracker_get_ticket \{"id":"WID-7"\}$/m);
            assert.ok(log.includes(`← ${TICKET_TEXT}\n`), log);
            assert.match(log, /^→ .*npm test/m);
            assert.match(log, /^The greeting is ready\.\nFinished\.$/m);
            assert.doesNotMatch(log, RAW_EVENT);
          }
        });

        await t.test("no step asked for a host that `network` does not list", async () => {
          assert.deepEqual(await page.locator(".steps .notice").allInnerTexts(), []);
        });

        await t.test("the token and the key that the agent printed are in no log", async () => {
          const key = AGENT_VARIABLES[agent.keyVariable];
          const served = await page.request.get(`/runs/${runId}/logs/0`);
          assert.equal(served.status(), 200);
          const { stderr } = gateway.stepRunner;
          const shown = [firstLog, await page.content(), await served.text(), stderr].join("\n");

          for (const lastOfRound of [firstRequests.at(-1), requests.at(-1)]) {
            const printed = lastOfRound.results.at(-1);
            const [, stepToken] = printed.match(/Bearer ([^"]+)/);
            assert.equal(lastOfRound.key, key);
            assert.ok(printed.includes(key), printed);
            assert.ok(!shown.includes(stepToken), "a log has the step's token");
          }
          assert.match(firstLog, /mcpServers/);
          assert.ok(!shown.includes(key), "a log has the model's key");
        });

        await t.test("the audit row of each call names the run and its launcher", async () => {
          const lines = await waitFor("both calls to be audited", async () => {
            const found = await gateway.cli(["audit", "--integration", "tracker"]);
            return found.includes("\n") && found.split("\n");
          });
          const rows = lines.map((line) => {
            const { action, actor, target, status } = JSON.parse(line);
            return { action, actor, target, status };
          });
          const row = { action: "tracker_get_ticket", actor: ADA.email, target: runId, status: 200 };
          assert.deepEqual(rows, [row, row]);
        });
      });
    }
  }
});
