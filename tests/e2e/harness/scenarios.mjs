// Many small runs on one gateway, each with a repository, agents and a template of its own.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";

import { startWithEngine } from "./engines.mjs";
import { ADA } from "./gateway.mjs";
import { git, localRepository, NO_BURST_LIMIT, Rest } from "./runs.mjs";
import { postForm, send } from "./wire.mjs";

/** An agent step whose agent is a shell script. `keys` are those of the agent. */
export function agentStep(id, script, keys) {
  return { id, agent: { command: ["sh", "-ec", script], ...keys } };
}

/** A shell step that stops at its first failing command. */
export function shellStep(id, script, keys) {
  return { id, shell: `set -e\n${script}`, ...keys };
}

/** What a run's branch changes, as lines such as `A notes.txt`. */
export async function changesOf(dir, { branch }) {
  const listed = await git(dir, "diff", "--name-status", "--no-renames", "main", branch, "--");
  return listed.split("\n").map((line) => line.replace("\t", " "));
}

/**
 * Starts a gateway on `engine`, and runs each scenario as a subtest. A scenario has:
 *
 *   title       the subtest's name
 *   repository  the keys of its repository, which by default is a local one with a README
 *   steps       its template's steps
 *   prepare     what to do just before its launch
 *   failsWith   the `failure.type` that the run must end with. Without it, the run must succeed
 *   check       further assertions, given the `run`, the text of its `page`, its `logs` by step,
 *               and the `gateway`
 */
export function playScenarios(t, engine, scenarios, { env } = {}) {
  return playScenariosOn(t, (contents) => startWithEngine(t, engine, { env, ...contents }), scenarios);
}

/** Likewise on the gateway that `start` makes from its users, settings and catalog. */
export async function playScenariosOn(t, start, scenarios) {
  const catalog = catalogFor(scenarios, await localRepository(t));
  const settings = { ...NO_BURST_LIMIT, "mcp.templateRunsEnabled": true };
  const gateway = await start({ users: [ADA], settings, catalog });
  const rest = await Rest.as(gateway, ADA);
  const readPage = await pageReader(gateway, ADA);
  const { templates } = await rest.get("/workflow-templates");

  for (const [index, { title, steps, prepare, failsWith, check }] of scenarios.entries()) {
    await t.test(title, async () => {
      await prepare?.();
      const template = templates.find(({ name }) => name === nameAt(index));
      const launch = { payload: {}, idempotencyKey: randomUUID() };
      const launched = await rest.send("POST", `/workflow-templates/${template.id}/runs`, launch);
      const run = await rest.outcome(launched);

      const page = textOf(await readPage(`/runs/${run.id}`));
      const logs = {};
      for (const [place, { id }] of steps.entries()) {
        logs[id] = await readPage(`/runs/${run.id}/logs/${place}`);
      }
      const outcome = run.failure?.type ?? run.status;
      const story = [`It ended with ${outcome}.`, page, ...Object.values(logs)].join("\n");
      assert.equal(outcome, failsWith ?? "SUCCESS", story);
      await check?.({ run, page, logs, gateway });
    });
  }
}

const nameAt = (index) => `scenario-${index}`;

function catalogFor(scenarios, defaultUrl) {
  const catalog = {
    organization: [{ name: "acme" }],
    team: [{ slug: "platform", members: [ADA.email] }],
    repository: [],
    agent: [],
    template: [],
  };
  for (const [index, scenario] of scenarios.entries()) {
    const name = nameAt(index);
    const repository = `acme/${name}`;
    const steps = scenario.steps.map((step) => {
      if (!step.agent) return step;
      const key = `${name}-${step.id}`;
      catalog.agent.push({ key, ...step.agent });
      return { ...step, agent: key };
    });
    const common = { name: repository, team: "platform", url: defaultUrl };
    catalog.repository.push({ ...common, ...scenario.repository });
    catalog.template.push({ name, repository, steps });
  }
  return catalog;
}

/** Signs in without a browser, and returns a function that gets the body of a route. */
async function pageReader({ url }, { email, password }) {
  const cookiesOf = ({ headers }) => headers.getSetCookie().map((line) => line.split(";")[0]);
  const form = await send(`${url}/login`);
  const hidden = form.text.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g);
  const fields = Object.fromEntries([...hidden].map(([, name, value]) => [name, value]));
  const headers = { cookie: cookiesOf(form).join("; "), origin: url };
  const signedIn = await postForm(`${url}/login`, { ...fields, email, password }, headers);
  const cookie = cookiesOf(signedIn).join("; ");
  return async (route) => {
    const { status, text } = await send(url + route, { headers: { cookie } });
    assert.equal(status, 200, `${route} ${text}`);
    return text;
  };
}

/** The text of a page, without its steps' logs, so that a test knows which of the two says a thing. */
function textOf(html) {
  return html
    .replace(/<details id="log-.*?<\/details>/gs, "")
    .replace(/<[^>]*>/g, " ")
    .replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(code))
    .replace(/\s+/g, " ");
}
