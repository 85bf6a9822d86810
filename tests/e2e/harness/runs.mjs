// What runs need: a repository, scripts in place of agents, a catalog, and a way to follow them.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import net from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";

import { ADA, GRACE } from "./gateway.mjs";
import { listen, PATIENCE_MS, tempDir, waitFor } from "./lifetime.mjs";
import { run, SUITE_DIR } from "./program.mjs";

export const README = "# Widgets\n\nStatus: open\n";
export const NO_BURST_LIMIT = { "mcp.writeCallsPerMinute": 10_000 };

export const IMPLEMENT = { id: "implement", agent: "coder" };
export const APPROVE = { id: "approve", human: "Publish this change?" };
export const PUSH = { id: "deliver", deliver: "branch" };
export const DRAFT = { id: "deliver", deliver: "draft_pr" };

/** The command of a script in `agents/`. */
export function script(name, ...args) {
  return [path.join(SUITE_DIR, "agents", name), ...args.map(String)];
}

/** One team of Ada and Grace, with the repository `acme/widgets` and a default template. */
export function catalogOf(repository, steps, agents = [{ key: "coder", command: script("edit") }]) {
  return {
    organization: [{ name: "acme" }],
    team: [{ slug: "platform", name: "Platform", members: [ADA.email, GRACE.email] }],
    repository: [{ name: "acme/widgets", team: "platform", ...repository }],
    agent: agents,
    template: [{ name: "ticket-to-pr", default: true, steps }],
  };
}

export function git(dir, ...args) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"];
  return run("git", [...identity, ...args], { cwd: dir });
}

export async function branchesOf(dir) {
  return (await git(dir, "branch", "--format=%(refname:short)")).split("\n");
}

/** The path of a repository whose `main` holds README.md. */
export async function localRepository(t) {
  const dir = await tempDir(t);
  await writeFile(path.join(dir, "README.md"), README);
  await git(dir, "init", "--initial-branch=main");
  await git(dir, "add", ".");
  await git(dir, "commit", "--message=Start");
  return dir;
}

/** Each step of a run as `id STATUS attempt`. */
export function stepsOf({ steps }) {
  return steps.map(({ nodeId, status, attempt }) => `${nodeId} ${status} ${attempt}`);
}

/**
 * Where a script says its name and waits. A connection closes when the script's process dies, so
 * `alive` follows a process in any sandbox, with no pid.
 */
export async function startGate(t) {
  const visitors = [];
  const server = net.createServer((socket) => {
    const visitor = { alive: true, release: () => socket.write("go\n") };
    socket.on("close", () => (visitor.alive = false));
    createInterface(socket)
      .on("error", () => {})
      .once("line", (name) => visitors.push(Object.assign(visitor, { name })));
  });
  return {
    port: await listen(t, server),
    visitors,
    /** The visitor who comes in this place, counted from 1. */
    arrival: (place) => waitFor(`visitor ${place} at the gate`, () => visitors[place - 1]),
  };
}

/** The REST routes, with an API key. */
export class Rest {
  static async as(gateway, { email }) {
    return new Rest(gateway, await gateway.cli(["key", "create", email, "--write"]));
  }

  constructor(gateway, key) {
    this.gateway = gateway;
    this.key = key;
  }

  /** The JSON of the reply, with its `httpStatus`. */
  async send(method, route, body) {
    const response = await fetch(`${this.gateway.address}/api/v1${route}`, {
      method,
      body: body && JSON.stringify(body),
      headers: { "x-workbench-api-key": this.key, "content-type": "application/json" },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    return { ...(await response.json()), httpStatus: response.status };
  }

  async get(route) {
    const { httpStatus, ...body } = await this.send("GET", route);
    assert.equal(httpStatus, 200, JSON.stringify(body));
    return body;
  }

  async repoId() {
    return (await this.get("/repositories")).repositories[0].id;
  }

  /** Launches on the only repository, with a fresh key. */
  async launch(route, fields) {
    const common = { repoId: await this.repoId(), idempotencyKey: randomUUID() };
    return this.send("POST", route, { ...common, ...fields });
  }

  submit(externalTicketId, description = "Mark it as done.") {
    return this.launch("/work-requests", { externalTicketId, description });
  }

  delegate(agent, fields) {
    return this.launch("/agent-runs", { agent, prompt: "Go.", deliver: "none", ...fields });
  }

  /** Starts a template with `label` as its label and its task, and returns the run's id. */
  async startTemplate(name, label, repository = "widgets") {
    const { templates } = await this.get("/workflow-templates");
    const { repositories } = await this.get("/repositories");
    const template = templates.find((each) => each.name === name);
    const repoId = repositories.find((each) => each.repoName === repository).id;
    const body = { payload: { repoId, task: label }, label, idempotencyKey: randomUUID() };
    return this.runOf(await this.send("POST", `/workflow-templates/${template.id}/runs`, body));
  }

  /** The id of the run that a launch started. */
  async runOf(launched) {
    assert.equal(launched.status, "started", JSON.stringify(launched));
    return (await this.get(`/workflow-runs?workRequestId=${launched.workRequestId}`)).runs[0].id;
  }

  async cancel(runId) {
    assert.equal((await this.send("POST", `/workflow-runs/${runId}/cancel`)).status, "CANCELLED");
  }

  /** The run, once it has ended. */
  ended(runId) {
    return waitFor("the run to end", async () => {
      const found = await this.get(`/workflow-runs/${runId}`);
      return found.status !== "RUNNING" && found;
    });
  }

  /** The run that a launch started, once it has ended. */
  async outcome(launched) {
    return this.ended(await this.runOf(launched));
  }

  /** The human step, once the run waits at it. */
  asked(runId) {
    return waitFor("the run to ask a person", async () => {
      const found = await this.get(`/workflow-runs/${runId}`);
      assert.equal(found.status, "RUNNING", JSON.stringify(found));
      return (await this.get(`/human-steps?runId=${runId}`)).humanSteps[0];
    });
  }
}
