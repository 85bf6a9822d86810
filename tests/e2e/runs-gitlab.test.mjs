// Delivery to a stand-in for GitLab.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ENGINES } from "./harness/engines.mjs";
import { addMergeRequest, PROJECT_ID, startGitLab } from "./harness/gitlab.mjs";
import { branchesOf, DRAFT, git } from "./harness/runs.mjs";
import { agentStep, playScenarios } from "./harness/scenarios.mjs";

/** The forms in which GitLab refuses a merge request, each with what the run's page must quote. */
const REFUSALS = {
  "a message": {
    reply: { status: 403, body: { message: "403 Forbidden - Your account has been blocked." } },
    says: /Your account has been blocked/,
  },
  "a list of messages": {
    reply: { status: 422, body: { message: ["Target project has disabled merge requests"] } },
    says: /Target project has disabled merge requests/,
  },
  "messages by field": {
    reply: { status: 400, body: { message: { title: ["is too long (maximum is 255 characters)"] } } },
    says: /title:? is too long/,
  },
  "an OAuth error": {
    reply: { status: 403, body: { error: "insufficient_scope", scope: "api" } },
    says: /insufficient_scope/,
  },
};

function scenariosOn(gitlab) {
  const calls = () => gitlab.requests.map(({ method, status }) => `${method} ${status}`);

  /** A delivery during which `intercept` stands before the API. */
  const delivery = ({ intercept, ...scenario }) => ({
    repository: { url: gitlab.url, forge: "gitlab", token: "${TOKEN}" },
    steps: [agentStep("agent", "echo done >>README.md"), DRAFT],
    prepare: () => Object.assign(gitlab, { intercept, requests: [] }),
    ...scenario,
  });

  /** The project's one merge request for the run's branch, to which the run must link. */
  function onlyMergeRequestOf(run) {
    const own = gitlab.mergeRequests.filter(
      (each) => each.source_branch === run.branch && each.source_project_id === PROJECT_ID,
    );
    assert.equal(own.length, 1);
    const [{ iid }] = own;
    assert.deepEqual(run.result, { prUrl: `${gitlab.webUrl}/-/merge_requests/${iid}`, prNumber: iid });
    return own[0];
  }

  /** Opens the merge request, does `meanwhile` to it, and loses the answer. */
  const losingTheAnswer = (meanwhile) => (call, asUsual) => {
    const reply = asUsual();
    if (call.method === "GET") return reply;
    meanwhile?.(reply.body);
    return { status: 502, body: "Bad Gateway" };
  };

  async function checkFoundAgain({ run }) {
    onlyMergeRequestOf(run);
    assert.deepEqual(calls(), ["GET 200", "POST 502", "GET 200"]);
    assert.equal(await git(gitlab.dir, "rev-list", "--count", `main..${run.branch}`), "1");
  }

  return [
    delivery({
      title: "opens a draft in a project of a subgroup",
      async check({ run }) {
        const { title, draft, description, target_branch } = onlyMergeRequestOf(run);
        assert.match(title, /^Draft: \S/);
        assert.ok(draft);
        assert.equal(description, `Made by a Postern run: ${run.dashboardUrl}`);
        assert.equal(target_branch, "main");
        assert.deepEqual(await branchesOf(gitlab.dir), ["main", run.branch]);
        assert.deepEqual(calls(), ["GET 200", "POST 201"]);
      },
    }),
    delivery({
      title: "opens no second one after an answer is lost",
      intercept: losingTheAnswer(),
      check: checkFoundAgain,
    }),
    delivery({
      title: "opens none either if the first has been closed since",
      intercept: losingTheAnswer((opened) => (opened.state = "closed")),
      check: checkFoundAgain,
    }),
    delivery({
      title: "does not take a fork's merge request for its own",
      intercept: losingTheAnswer(({ source_branch, target_branch }) => {
        const fork = { source_project_id: PROJECT_ID + 1, title: "From a fork" };
        addMergeRequest(gitlab, { ...fork, source_branch, target_branch });
      }),
      check: checkFoundAgain,
    }),
    delivery({
      title: "tries again after a rate limit, whose answer is not JSON",
      intercept: (_, asUsual) =>
        gitlab.requests.length === 0 ? { status: 429, body: "Retry later\n" } : asUsual(),
      check({ run }) {
        onlyMergeRequestOf(run);
        assert.deepEqual(calls(), ["GET 429", "GET 200", "POST 201"]);
      },
    }),
    ...Object.entries(REFUSALS).map(([form, { reply, says }]) =>
      delivery({
        title: `a refusal with ${form} fails the run at once, and is quoted`,
        intercept: (call, asUsual) => (call.method === "POST" ? reply : asUsual()),
        failsWith: "DELIVERY_FAILED",
        async check({ run, page }) {
          assert.match(page, says);
          assert.deepEqual(calls(), ["GET 200", `POST ${reply.status}`]);
          assert.ok((await branchesOf(gitlab.dir)).includes(run.branch));
        },
      }),
    ),
  ];
}

for (const engine of ENGINES) {
  test(`delivery to GitLab, on the ${engine} engine`, async (t) => {
    const gitlab = await startGitLab(t);
    await playScenarios(t, engine, scenariosOn(gitlab), { env: { TOKEN: gitlab.token } });
  });
}
