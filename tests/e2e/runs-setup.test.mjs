// A repository's setup, and which of the files that a step leaves are part of the change.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { ENGINES } from "./harness/engines.mjs";
import { tempDir } from "./harness/lifetime.mjs";
import { git, localRepository, PUSH, stepsOf } from "./harness/runs.mjs";
import { agentStep, changesOf, playScenarios, shellStep } from "./harness/scenarios.mjs";

/** Stands in for a package manager. Git ignores `packages`, and does not ignore `generated`. */
const INSTALL = `echo "Installing $(cat deps.lock)."
  mkdir -p packages generated
  cp deps.lock packages/installed
  echo stub >generated/client`;
const NEED_INSTALL = "cmp deps.lock packages/installed; test -f generated/client";
const REPORT = "mkdir coverage; echo 90 >coverage/lcov.info; echo '<ok/>' >junit.xml";

async function projectRepository(t) {
  const dir = await localRepository(t);
  await writeFile(path.join(dir, "deps.lock"), "left-pad 1\n");
  await writeFile(path.join(dir, ".gitignore"), "packages/\n*.local\n");
  await git(dir, "add", ".");
  await git(dir, "commit", "--message=Add a dependency");
  return dir;
}

/** What the setup installed before each step, or `null` where it did not run. */
function installsIn(logs) {
  const installed = (log) => log.match(/Installing (.*)\./)?.[1] ?? null;
  const commands = Object.entries(logs).filter(([id]) => id !== PUSH.id);
  return Object.fromEntries(commands.map(([id, log]) => [id, installed(log)]));
}

function setupScenarios(url) {
  const repository = { url, setup: INSTALL, setup_inputs: ["deps.lock"] };
  const delivers = (changes) => async ({ run }) => assert.deepEqual(await changesOf(url, run), changes);
  return [
    {
      title: "it runs before an agent, and its files are no part of the change, ignored or not",
      repository,
      steps: [agentStep("agent", `${NEED_INSTALL}; echo done >>README.md`), PUSH],
      check: delivers(["M README.md"]),
    },
    {
      title: "it runs before a shell step, also one with no sandbox",
      repository,
      steps: [
        shellStep("free", `${NEED_INSTALL}; echo done >>README.md`, { sandbox: "none" }),
        shellStep("enclosed", NEED_INSTALL, { edits: true }),
        PUSH,
      ],
      check: delivers(["M README.md"]),
    },
    {
      title: "its files stay out when the agent adds and commits everything",
      repository,
      steps: [agentStep("agent", "echo new >notes.txt; git add -A; git commit -m Work"), PUSH],
      check: delivers(["A notes.txt"]),
    },
    {
      title: "an agent's own file in a folder that the setup made arrives",
      repository,
      steps: [agentStep("agent", "echo done >>README.md; echo own >generated/wrapper"), PUSH],
      check: delivers(["M README.md", "A generated/wrapper"]),
    },
    {
      title: "its edit to a tracked file stays out, and makes it run before each step",
      repository: { ...repository, setup: `${INSTALL}; echo stamped >>README.md` },
      steps: [
        agentStep("agent", "echo new >notes.txt; git add -A; git commit -m Work"),
        shellStep("test", "test $(grep -c stamped README.md) = 1"),
        PUSH,
      ],
      check: delivers(["A notes.txt"]),
    },
    {
      title: "it is reused until one of its inputs changes",
      repository,
      steps: [
        agentStep("edit", "echo done >>README.md"),
        shellStep("test", NEED_INSTALL),
        agentStep("upgrade", "echo left-pad 2 >deps.lock"),
        shellStep("retest", NEED_INSTALL),
        PUSH,
      ],
      async check({ run, logs }) {
        const installs = { edit: "left-pad 1", test: null, upgrade: null, retest: "left-pad 2" };
        assert.deepEqual(installsIn(logs), installs);
        assert.deepEqual(await changesOf(url, run), ["M README.md", "M deps.lock"]);
      },
    },
    {
      title: "without setup_inputs any edit runs it again, with the home that it left",
      repository: { url, setup: `${INSTALL}; echo setup >>~/cache` },
      steps: [
        agentStep("edit", "echo done >>README.md; echo agent >>~/cache"),
        shellStep("test", `echo "The cache has: $(xargs <~/cache)."`),
      ],
      check({ logs }) {
        assert.deepEqual(installsIn(logs), { edit: "left-pad 1", test: "left-pad 1" });
        assert.match(logs.test, /The cache has: setup setup\./);
      },
    },
    {
      title: "what a step does to the setup's files does not reach the next step",
      repository,
      steps: [agentStep("agent", "echo broken >packages/installed"), shellStep("test", NEED_INSTALL)],
      check: ({ logs }) => assert.equal(installsIn(logs).test, null),
    },
    {
      title: "a failing one fails the step, whose command never starts",
      repository: { url, setup: "echo No such package. >&2; exit 3" },
      steps: [agentStep("agent", "echo The agent started."), PUSH],
      failsWith: "SETUP_FAILED",
      check({ run, logs }) {
        assert.deepEqual(stepsOf(run), ["agent FAILED 1", "deliver SKIPPED 0"]);
        assert.match(logs.agent, /No such package\./);
        assert.doesNotMatch(logs.agent, /The agent started/);
      },
    },
  ];
}

/** The values go to a file, since a log would mask them. */
async function variablesScenario(t) {
  const folder = await tempDir(t);
  const seen = path.join(folder, "seen");
  const tell = (who) => `echo "${who} has [$REGISTRY_KEY] [$MODEL_KEY]" >>${seen}`;
  const keys = { env: { MODEL_KEY: "for the agent" }, writable: [folder] };
  return {
    title: "the setup and the agent each get only their own variables",
    repository: { setup: tell("The setup"), setup_env: { REGISTRY_KEY: "for the setup" } },
    steps: [agentStep("agent", tell("The agent"), keys)],
    async check() {
      const lines = ["The setup has [for the setup] []", "The agent has [] [for the agent]"];
      assert.equal(await readFile(seen, "utf8"), `${lines.join("\n")}\n`);
    },
  };
}

function changeScenarios(url) {
  const afterAgent = (title, keys, changes) => ({
    title,
    repository: { url },
    steps: [
      agentStep("agent", "echo new >notes.txt"),
      shellStep("test", `${REPORT}; echo tidied >>README.md; echo made >schema.json`, keys),
      PUSH,
    ],
    check: async ({ run }) => assert.deepEqual(await changesOf(url, run), changes),
  });
  return [
    afterAgent("a shell step's edits arrive without its test reports", {}, [
      "M README.md",
      "A notes.txt",
      "A schema.json",
    ]),
    afterAgent("with edits = false nothing of it arrives", { edits: false }, ["A notes.txt"]),
    afterAgent("with edits = true all of it arrives", { edits: true }, [
      "M README.md",
      "A coverage/lcov.info",
      "A junit.xml",
      "A notes.txt",
      "A schema.json",
    ]),
    {
      title: "the log names the reports that were left out",
      repository: { url },
      steps: [shellStep("test", REPORT)],
      check: ({ logs }) => assert.match(logs.test, /Not part of the change.*coverage.*junit\.xml/),
    },
    {
      title: "an ignored file arrives only if it was added by force, and outlasts a later step",
      repository: { url },
      steps: [
        agentStep("agent", "echo a >wanted.local; echo b >stray.local; git add --force wanted.local"),
        shellStep("test", "test -f wanted.local; echo tested >>README.md"),
        PUSH,
      ],
      async check({ run }) {
        assert.deepEqual(await changesOf(url, run), ["M README.md", "A wanted.local"]);
      },
    },
  ];
}

for (const engine of ENGINES) {
  test(`a repository's setup, on the ${engine} engine`, async (t) => {
    const url = await projectRepository(t);
    await playScenarios(t, engine, [...setupScenarios(url), await variablesScenario(t)]);
  });

  test(`what is part of the change, on the ${engine} engine`, async (t) => {
    await playScenarios(t, engine, changeScenarios(await projectRepository(t)));
  });
}
