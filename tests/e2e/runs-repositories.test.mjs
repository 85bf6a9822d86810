// Repositories within a repository, and Git LFS. The remotes are private ones on a real Gitea.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { ENGINES } from "./harness/engines.mjs";
import { pointerTo, startForge } from "./harness/forge.mjs";
import { tempDir } from "./harness/lifetime.mjs";
import { git, localRepository, PUSH, README, stepsOf } from "./harness/runs.mjs";
import { agentStep, changesOf, playScenarios, shellStep } from "./harness/scenarios.mjs";

async function vendoringScenarios(t) {
  const [url, library] = [await localRepository(t), await localRepository(t)];
  const clone = `git clone --quiet ${library} vendor/lib`;
  const vendoring = (title, script) => ({
    title,
    repository: { url },
    steps: [agentStep("agent", script, { mounts: [library] }), PUSH],
    async check({ run }) {
      assert.deepEqual(await changesOf(url, run), ["A vendor/lib/README.md"]);
      assert.equal(await git(url, "show", `${run.branch}:vendor/lib/README.md`), README.trim());
    },
  });
  return [
    vendoring("a repository that is cloned into the tree arrives as its files", clone),
    vendoring("also one that is committed as a link", `${clone}; git add -A; git commit -m Add`),
  ];
}

/** An application whose submodule `lib` is pinned to the first of the library's two versions. */
async function submoduleScenarios(t, forge) {
  const library = await forge.addProject("library");
  const pinned = await library.publish({ VERSION: "1\n" });
  const newest = await library.publish({ VERSION: "2\n" });
  const app = await forge.addProject("app");
  await app.git("update-index", "--add", "--cacheinfo", `160000,${pinned},lib`);
  await app.publish({ ".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../library.git\n' });

  const repository = { ...app.keys, submodules: true };
  const needVersion = (version) => `test "$(cat lib/VERSION)" = ${version}`;
  const refused = (title, script) => ({
    title,
    repository,
    steps: [agentStep("agent", script), PUSH],
    failsWith: "COMMAND_FAILED",
    check({ run, page }) {
      assert.deepEqual(stepsOf(run), ["agent FAILED 1", "deliver SKIPPED 0"]);
      assert.match(page, /inside a submodule/);
    },
  });
  return [
    {
      title: "a private submodule is checked out, and its untouched link is kept",
      repository,
      steps: [agentStep("agent", `${needVersion(1)}; echo done >>README.md`), PUSH],
      check: async ({ run }) => assert.deepEqual(await app.changesOf(run), ["M README.md"]),
    },
    {
      title: "without `submodules` its folder is empty, and its link is kept",
      repository: app.keys,
      steps: [agentStep("agent", 'test -z "$(ls -A lib)"; echo done >>README.md; git add -A'), PUSH],
      check: async ({ run }) => assert.deepEqual(await app.changesOf(run), ["M README.md"]),
    },
    refused("an edit inside a submodule fails with the reason", "echo 3 >lib/VERSION"),
    refused("so does a commit there", "cd lib; echo 3 >VERSION; git commit --all -m Bump"),
    {
      title: "a bump reaches the next step and the branch",
      repository,
      steps: [
        agentStep("agent", `git -C lib checkout --quiet ${newest}`),
        shellStep("test", needVersion(2)),
        PUSH,
      ],
      async check({ run }) {
        assert.deepEqual(await app.changesOf(run), ["M lib"]);
        assert.equal(await app.git("rev-parse", `${run.branch}:lib`), newest);
      },
    },
    await tokenScenario(t, forge, "a submodule's checkout leaves the step no token", repository),
  ];
}

function lfsScenarios(assets) {
  const repository = { ...assets.keys, lfs: true };
  // Gitea must not hold these yet, or a missing upload would go unseen.
  const written = { "logo.bin": `logo ${randomUUID()}`, "icon.bin": `icon ${randomUUID()}` };
  const write = Object.entries(written).map(([file, text]) => `printf '${text}' >${file}`);
  const need = (file, text) => `test "$(cat ${file})" = '${text}'`;
  return [
    {
      title: "steps see LFS content, and an edited and a new file arrive as pointers to uploads",
      repository,
      steps: [
        agentStep("agent", [need("logo.bin", "a logo"), ...write].join("; ")),
        shellStep("test", `${need("logo.bin", written["logo.bin"])}; ${need("font.bin", "a font")}`),
        PUSH,
      ],
      async check({ run }) {
        assert.deepEqual(await assets.changesOf(run), ["A icon.bin", "M logo.bin"]);
        for (const [file, text] of Object.entries(written)) {
          assert.equal(await assets.git("show", `${run.branch}:${file}`), pointerTo(text));
          assert.equal(await assets.contentOf(run, file), text);
        }
      },
    },
    {
      title: "unchanged LFS files stay as they are when the agent commits everything",
      repository,
      steps: [agentStep("agent", "echo done >>README.md; git add -A; git commit -m Work"), PUSH],
      check: async ({ run }) => assert.deepEqual(await assets.changesOf(run), ["M README.md"]),
    },
    {
      title: "a renamed LFS file arrives as the same pointer",
      repository,
      steps: [agentStep("agent", "git mv font.bin type.bin"), PUSH],
      async check({ run }) {
        assert.deepEqual(await assets.changesOf(run), ["D font.bin", "A type.bin"]);
        assert.equal(await assets.git("show", `${run.branch}:type.bin`), pointerTo("a font"));
      },
    },
    {
      title: "without `lfs` a step sees the pointers",
      repository: assets.keys,
      steps: [shellStep("test", "cat font.bin")],
      check: ({ logs }) => assert.ok(logs.test.includes(pointerTo("a font")), logs.test),
    },
  ];
}

/** A step writes down its variables and all of its git folders, in a file since a log is masked. */
async function tokenScenario(t, forge, title, repository) {
  const folder = await tempDir(t);
  const seen = path.join(folder, "seen");
  const look = `{ env; git config --list; grep -ra '' .git "$HOME"; } >${seen}`;
  return {
    title,
    repository,
    steps: [agentStep("agent", look, { writable: [folder] })],
    async check() {
      const text = await readFile(seen, "utf8");
      assert.match(text, /^\.git\/config:\[core\]$/m);
      assert.ok(!text.includes(forge.token));
      assert.doesNotMatch(text, /authorization: /i);
    },
  };
}

test("repositories with more than plain files", async (t) => {
  const forge = await startForge(t);
  const assets = await forge.addProject("assets");
  await assets.git("lfs", "install", "--local");
  await assets.publish({
    ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n",
    "logo.bin": "a logo",
    "font.bin": "a font",
  });
  const submodules = await submoduleScenarios(t, forge);

  for (const engine of ENGINES) {
    await t.test(`on the ${engine} engine`, async (t) => {
      const scenarios = [
        ...(await vendoringScenarios(t)),
        ...submodules,
        ...lfsScenarios(assets),
        await tokenScenario(t, forge, "LFS leaves the step no token", { ...assets.keys, lfs: true }),
      ];
      await playScenarios(t, engine, scenarios, { env: { TOKEN: forge.token } });
    });
  }
});
