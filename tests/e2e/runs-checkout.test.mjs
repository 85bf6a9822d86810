// The server's own git, as it checks out, reads and delivers a change that is out of the ordinary.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { startBrowser } from "./harness/browser.mjs";
import { pointerTo, startForge } from "./harness/forge.mjs";
import { ADA, Gateway, startGateway } from "./harness/gateway.mjs";
import { startGitHub } from "./harness/github.mjs";
import { startSite } from "./harness/integrations.mjs";
import { tempDir, waitFor } from "./harness/lifetime.mjs";
import { press, sees, signedIn } from "./harness/portal.mjs";
import { run as runProgram } from "./harness/program.mjs";
import {
  APPROVE,
  branchesOf,
  catalogOf,
  DRAFT,
  git,
  IMPLEMENT,
  PUSH,
  Rest,
  script,
  stepsOf,
} from "./harness/runs.mjs";
import { agentStep, changesOf, playScenariosOn, shellStep } from "./harness/scenarios.mjs";

/** The system's own git reads the system's configuration, in which git-lfs has put its filter. */
const SYSTEM_GIT_FIRST = ["/usr/bin", process.env.PATH].join(path.delimiter);
const LFS_ATTRIBUTES = "*.bin filter=lfs diff=lfs merge=lfs -text\n";

/** An application with the submodule `lib`, whose next commit keeps an LFS file at another server. */
async function submoduleScenarios(t, forge) {
  const elsewhere = await startSite(t, () => ({ status: 404 }));
  const library = await forge.addProject("library");
  // With the filter on, git-lfs would add a hook that uploads to that server.
  await library.git("config", "filter.lfs.process", "");
  await library.git("config", "filter.lfs.required", "false");
  const pinned = await library.publish({ VERSION: "1\n" });
  const withPointer = await library.publish({
    ".gitattributes": LFS_ATTRIBUTES,
    ".lfsconfig": `[lfs]\nurl = ${elsewhere.url}/lfs\n`,
    "model.bin": `${pointerTo("a model")}\n`,
  });
  const app = await forge.addProject("app");
  await app.git("update-index", "--add", "--cacheinfo", `160000,${pinned},lib`);
  await app.publish({ ".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../library.git\n' });

  const repository = { ...app.keys, submodules: true };
  const remove = "test -f lib/VERSION; git rm --quiet lib";
  const replace = `${remove}; mkdir lib; echo own >lib/README.md; echo 7 >lib/VERSION`;
  const move = `GIT_LFS_SKIP_SMUDGE=1 git -C lib checkout --quiet ${withPointer}`;
  return [
    {
      title: "a removed submodule's files do not come back with the next step",
      repository,
      steps: [agentStep("remove", remove), agentStep("edit", "echo done >>README.md"), PUSH],
      async check({ run }) {
        assert.deepEqual(await app.changesOf(run), ["M .gitmodules", "M README.md", "D lib"]);
      },
    },
    {
      title: "plain files that replace a submodule's, under the same names, arrive",
      repository,
      steps: [agentStep("replace", replace), shellStep("test", 'test "$(cat lib/VERSION)" = 7'), PUSH],
      async check({ run }) {
        const changes = ["M .gitmodules", "D lib", "A lib/README.md", "A lib/VERSION"];
        assert.deepEqual(await app.changesOf(run), changes);
        assert.equal(await app.git("show", `${run.branch}:lib/README.md`), "own");
        assert.equal(await app.git("show", `${run.branch}:lib/VERSION`), "7");
      },
    },
    {
      title: "a submodule's .lfsconfig makes the server ask nobody",
      repository,
      steps: [agentStep("move", move), shellStep("test", "cat lib/model.bin")],
      async check({ logs }) {
        assert.deepEqual(elsewhere.requests, []);
        assert.ok(logs.test.includes(pointerTo("a model")), logs.test);

        // A plain clone by the same git does ask, so the silence above is Postern's doing.
        const options = { cwd: await tempDir(t), env: { PATH: SYSTEM_GIT_FIRST } };
        await assert.rejects(runProgram("git", ["clone", library.dir, "."], options), /smudge/);
        assert.notDeepEqual(elsewhere.requests, []);
      },
    },
  ];
}

async function excludedLfsScenario(forge) {
  const assets = await forge.addProject("assets");
  await assets.git("lfs", "install", "--local");
  await assets.publish({ ".gitattributes": LFS_ATTRIBUTES, "logo.bin": "a logo" });
  await assets.publish({ ".lfsconfig": "[lfs]\nfetchexclude = *\n" });
  return {
    title: "a step gets the LFS content that .lfsconfig excludes",
    repository: { ...assets.keys, lfs: true },
    steps: [shellStep("test", 'echo "The file holds $(cat logo.bin)."')],
    check: ({ logs }) => assert.match(logs.test, /The file holds a logo\./),
  };
}

const HUGE_FILES = {
  title: "changed files of more than 256 MiB together are refused, though their patch is small",
  steps: [agentStep("agent", "truncate --size=129M one two"), PUSH],
  failsWith: "PATCH_TOO_LARGE",
  check({ run, page }) {
    assert.deepEqual(stepsOf(run), ["agent FAILED 1", "deliver SKIPPED 0"]);
    assert.match(page, /256 MiB together/);
  },
};

const lookForToken = (who) =>
  `if grep -qs Bearer ~/.postern-mcp.json; then echo ${who} has it.; else echo ${who} lacks it.; fi`;

const TOKEN_AFTER_SETUP = {
  title: "the token for an agent's tools is there for the agent, and not for the setup",
  repository: { setup: lookForToken("The setup") },
  steps: [agentStep("agent", lookForToken("The agent"), { tools: ["*"] })],
  check({ logs }) {
    assert.match(logs.agent, /The setup lacks it\./);
    assert.match(logs.agent, /The agent has it\./);
  },
};

function aroundDataScenario({ dir }) {
  return {
    title: "a writable folder may not hold the data folder",
    steps: [shellStep("shell", "true", { writable: [dir] })],
    failsWith: "MISCONFIGURED",
    check: ({ page }) => assert.ok(page.includes(`${dir}, which is missing, or is in or around`), page),
  };
}

test("a step's checkout and its change", async (t) => {
  const forge = await startForge(t);
  const gateway = await Gateway.create(t, { TOKEN: forge.token, PATH: SYSTEM_GIT_FIRST });
  const scenarios = [
    ...(await submoduleScenarios(t, forge)),
    await excludedLfsScenario(forge),
    HUGE_FILES,
    TOKEN_AFTER_SETUP,
    aroundDataScenario(gateway),
  ];
  await playScenariosOn(t, (contents) => gateway.launch(contents), scenarios);
});

/** An agent that reports its cost, and leaves a filter that makes `marker` and then never answers. */
function hangingAgent(marker) {
  const plant = `echo '* filter=hang' >.git/info/attributes
    git config filter.hang.clean 'touch ${marker}; sleep 600'
    echo new >notes.txt
    echo '{"type":"result","total_cost_usd":1.5}'`;
  return { key: "hanging", command: ["sh", "-ec", plant], writable: [path.dirname(marker)] };
}

// The two go on side by side, since one of them mostly waits.
test("a run that is held up", { concurrency: true }, async (t) => {
  const github = await startGitHub(t);
  const marker = path.join(await tempDir(t), "filtering");
  const repository = { url: github.url, forge: "github", token: "${TOKEN}" };
  const agents = [{ key: "coder", command: script("edit") }, hangingAgent(marker)];
  const gateway = await startGateway(t, {
    env: { TOKEN: github.token },
    users: [ADA],
    settings: { "http.requestsPerMinute": 0 },
    catalog: catalogOf(repository, [IMPLEMENT, APPROVE, DRAFT], agents),
  });
  const rest = await Rest.as(gateway, ADA);

  const cancelled = t.test("a cancelled step whose change cannot be read keeps its cost", async () => {
    const runId = await rest.runOf(await rest.delegate("hanging"));
    await waitFor("the filter to hang", () => existsSync(marker));
    await rest.cancel(runId);

    const run = await waitFor("the step's cost", async () => {
      const found = await rest.get(`/workflow-runs/${runId}`);
      return found.costUsdAccrued > 0 && found;
    });
    assert.deepEqual([run.status, run.costUsdAccrued], ["CANCELLED", 1.5]);
  });

  const taken = t.test("a work branch with another commit is left alone until it is removed", async (t) => {
    const runId = await rest.runOf(await rest.submit("WID-1"));
    await rest.asked(runId);
    const branch = `postern/WID-1-${runId.replaceAll("-", "").slice(0, 8)}`;
    const other = await git(github.dir, "commit-tree", "-p", "main", "-m", "Other work", "main^{tree}");
    await git(github.dir, "branch", branch, other);
    const page = await signedIn(t, await startBrowser(t), gateway, ADA);
    await page.goto(`/runs/${runId}`);
    await press(page, "Approve");

    const failed = await rest.ended(runId);
    assert.deepEqual([failed.status, failed.failure], ["FAILED", { type: "DELIVERY_FAILED" }]);
    await page.reload();
    await sees(page, `${branch} exists with another commit`);
    assert.deepEqual(await branchesOf(github.dir), ["main", branch]);
    assert.equal(await git(github.dir, "rev-parse", branch), other);
    assert.deepEqual(github.pulls, []);

    await git(github.dir, "branch", "--delete", "--force", branch);
    await press(page, "Retry from the failed step");
    const retried = await rest.ended(runId);
    assert.deepEqual([retried.status, retried.branch], ["SUCCESS", branch]);
    assert.deepEqual(await changesOf(github.dir, retried), ["M README.md", "A REQUEST.txt"]);
    assert.deepEqual(github.pulls.map(({ head }) => head.ref), [branch]);
  });

  await Promise.all([cancelled, taken]);
});
