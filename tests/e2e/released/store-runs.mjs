// Stores a run in each state.

import assert from "node:assert/strict";

import { waitFor } from "../harness/lifetime.mjs";

const COSTLY = `echo '{"type":"result","total_cost_usd":0.25,"usage":{"input_tokens":12}}'`;

export class Launcher {
  /** `rest` has an admin's key. `admin` and `member` are signed in. */
  constructor(rest, admin, member) {
    this.rest = rest;
    this.admin = admin;
    this.member = member;
  }

  /** Ends a run in each way, and returns their ids by name. */
  async ended(github) {
    const runs = {};
    const keep = async (name, status, id) => {
      const found = await this.rest.ended(id);
      assert.equal(found.status, status, `${name}: ${JSON.stringify(found)}`);
      runs[name] = id;
    };

    await keep("succeeded", "SUCCESS", await this.#answered("PROJ-1", "approve"));
    await keep("rejected", "FAILED", await this.#answered("PROJ-2", "reject"));
    const cancelled = await this.#submit("PROJ-3");
    await this.rest.asked(cancelled);
    await this.rest.cancel(cancelled);
    await keep("cancelled", "CANCELLED", cancelled);
    await keep("unanswered", "TIMED_OUT", await this.#template("impatient"));
    await keep("slow", "TIMED_OUT", await this.#delegate("sleep 5", { agent: "hurried" }));
    await keep("unchanged", "SUCCESS", await this.#delegate("true", { deliver: "branch" }));
    const frugal = { repoId: await this.repoId("frugal") };
    await keep("costly", "SUCCESS", await this.#delegate(COSTLY, frugal));

    github.objection = "Not today";
    const failures = {
      commandFailed: ["echo 'It broke.'; exit 3"],
      misconfigured: ["true", { agent: "misconfigured" }],
      cloneFailed: ["true", { baseBranch: "missing" }],
      patchTooLarge: ["head -c 11000000 /dev/urandom >large"],
      protectedPath: ["echo changed >.gitlab-ci.yml", { deliver: "branch" }],
      deliveryFailed: ["echo changed >README.md", { deliver: "draft_pr" }],
    };
    for (const [name, [script, fields]] of Object.entries(failures)) {
      await keep(name, "FAILED", await this.#delegate(script, fields));
    }
    return runs;
  }

  /** One of its two approvals has been given. */
  async waiting() {
    const id = await this.#template("two-approvers");
    await this.rest.asked(id);
    await this.member.submit(`/runs/${id}`, `/runs/${id}/answer`, { decision: "approve" });
    return id;
  }

  /** Its step is under way, for a crash to cut off. */
  async running() {
    const id = await this.#delegate('sleep "$PAUSE"');
    await waitFor("the step to begin", async () => {
      const { steps } = await this.rest.get(`/workflow-runs/${id}`);
      return steps[0].status === "RUNNING";
    });
    return id;
  }

  /** It stays queued on a gateway that does no steps. */
  queued() {
    return this.#delegate("true");
  }

  /** The body of a work request. Sent again, it is a retry. */
  async workRequest(ticket) {
    return {
      repoId: await this.repoId("acme"),
      externalTicketId: ticket,
      description: "Mark it as done.",
      idempotencyKey: `key-of-${ticket}`,
    };
  }

  async repoId(organization) {
    const { repositories } = await this.rest.get("/repositories");
    const wanted = (found) =>
      found.organizationName === organization && found.repoName === "widgets";
    return repositories.find(wanted).id;
  }

  async #submit(ticket) {
    const body = await this.workRequest(ticket);
    return this.rest.runOf(await this.rest.send("POST", "/work-requests", body));
  }

  async #answered(ticket, decision) {
    const id = await this.#submit(ticket);
    await this.rest.asked(id);
    await this.admin.submit(`/runs/${id}`, `/runs/${id}/answer`, { decision });
    return id;
  }

  async #delegate(prompt, fields) {
    const repoId = await this.repoId("acme");
    return this.rest.runOf(await this.rest.delegate("script", { repoId, prompt, ...fields }));
  }

  async #template(name) {
    const { templates } = await this.rest.get("/workflow-templates");
    const { id } = templates.find((template) => template.name === name);
    const body = {
      payload: { goal: "Finish." },
      label: "A label",
      idempotencyKey: `key-of-${name}`,
    };
    return this.rest.runOf(await this.rest.send("POST", `/workflow-templates/${id}/runs`, body));
  }
}
