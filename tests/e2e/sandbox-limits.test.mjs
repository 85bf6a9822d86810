// What a step may use, and what it is given: limits, variables, mounts and toolchains.

import assert from "node:assert/strict";
import { chmod, chown, mkdir, readdir, readFile, realpath, writeFile } from "node:fs/promises";
import path from "node:path";
import { test } from "node:test";

import { ENGINES } from "./harness/engines.mjs";
import { Gateway } from "./harness/gateway.mjs";
import { startGitHub } from "./harness/github.mjs";
import { startSite } from "./harness/integrations.mjs";
import { defer, tempDir } from "./harness/lifetime.mjs";
import { required, run } from "./harness/program.mjs";
import { agentStep, playScenarios, playScenariosOn, shellStep } from "./harness/scenarios.mjs";

// Each hog has a bound of its own, and says so if it is left to reach its end.
const SURVIVED = "Nothing stopped the hog.";
const LINGER = `sleep 20; echo ${SURVIVED}`;

/** `tail` keeps all that it reads, and then waits on a pipe that nobody drains. */
const holdMemory = (megabytes, seconds = 20) =>
  `head -c ${megabytes}M /dev/zero | tail -c ${megabytes}M | sleep ${seconds}`;
const fork = (count, seconds = 20) => `for _ in $(seq ${count}); do sleep ${seconds} & done; wait`;
const fill = (file, megabytes) => `head -c ${megabytes}M /dev/zero >${file}`;
const flood = (file) => `${fill(file, 500)}; ${LINGER}`;

const LIMITS = { memory_mb: 100, max_processes: 50, disk_mb: 20 };

function hog(title, failsWith, script, { step = shellStep, ...keys } = {}) {
  return {
    title,
    steps: [step("hog", script, { ...LIMITS, ...keys })],
    failsWith,
    async check({ logs, page, gateway }) {
      assert.ok(!logs.hog.includes(SURVIVED));
      assert.match(page, /more than its \d+ (MB|processes)/);
      assert.equal((await fetch(`${gateway.address}/readyz`)).status, 200);
    },
  };
}

const ONE_HOG_FOR_EACH_LIMIT = [
  hog("a step that eats memory", "MEMORY_LIMIT", `${holdMemory(1000)}; echo ${SURVIVED}`),
  hog("a step that forks and forks", "PROCESS_LIMIT", `${fork(2000)}; echo ${SURVIVED}`),
  hog("a step that fills its clone", "DISK_LIMIT", flood("big")),
];

const A_LITTLE_OF_EACH = `${fill("/tmp/small", 10)}; ${holdMemory(40, 0.5)} & ${fork(30, 0.5)}`;
const MODEST = {
  title: "a step under its limits succeeds",
  steps: [shellStep("modest", A_LITTLE_OF_EACH, LIMITS)],
};

async function limitScenarios(t) {
  const shared = await tempDir(t);
  return [
    ...ONE_HOG_FOR_EACH_LIMIT,
    hog(
      "an agent whose processes pass the memory only together",
      "MEMORY_LIMIT",
      `for _ in 1 2 3 4; do ${holdMemory(50)} & done; ${LINGER}`,
      { step: agentStep },
    ),
    hog("a step that fills /tmp", "DISK_LIMIT", flood("/tmp/big")),
    hog("a step that fills its home", "DISK_LIMIT", flood("~/big")),
    hog("a step that fills a writable folder", "DISK_LIMIT", flood(`${shared}/big`), {
      writable: [shared],
    }),
    hog("a step that writes too much and exits at once", "DISK_LIMIT", fill("/tmp/big", 2), {
      disk_mb: 1,
    }),
    {
      ...hog("a setup that eats memory", "MEMORY_LIMIT", `echo ${SURVIVED}`),
      repository: { setup: holdMemory(1000) },
    },
    MODEST,
  ];
}

async function folderScenarios(t) {
  const [mounted, writable, hidden] = [await tempDir(t), await tempDir(t), await tempDir(t)];
  await writeFile(path.join(mounted, "note"), "A mounted note.\n");
  const keys = { mounts: [mounted, path.join(hidden, "missing")], writable: [writable] };
  const env = { PLAIN: "plain", GIVEN: "${DECLARED}" };
  const report = `echo "$PLAIN $GIVEN [$DECLARED]" | cat - ${mounted}/note >${writable}/out`;
  return [
    {
      title: "a shell step gets its env, reads a mount and writes a writable folder",
      steps: [shellStep("shell", report, { ...keys, env })],
      async check() {
        const written = await readFile(path.join(writable, "out"), "utf8");
        assert.equal(written, "plain from-the-server []\nA mounted note.\n");
      },
    },
    {
      title: "a mount is read-only",
      steps: [shellStep("shell", `touch ${mounted}/new`, keys)],
      failsWith: "COMMAND_FAILED",
      async check({ logs }) {
        assert.match(logs.shell, /Read-only file system/);
        assert.deepEqual(await readdir(mounted), ["note"]);
      },
    },
    {
      title: "a folder that is not mounted is not there",
      steps: [shellStep("shell", `ls ${hidden}`, keys)],
      failsWith: "COMMAND_FAILED",
      check: ({ logs }) => assert.match(logs.shell, /No such file or directory/),
    },
    {
      title: "a writable folder must exist",
      steps: [shellStep("shell", "true", { writable: [path.join(hidden, "missing")] })],
      failsWith: "MISCONFIGURED",
      check: ({ page }) => assert.ok(page.includes(path.join(hidden, "missing")), page),
    },
  ];
}

for (const engine of ENGINES) {
  test(`a step's limits and folders, on the ${engine} engine`, async (t) => {
    const scenarios = [...(await limitScenarios(t)), ...(await folderScenarios(t))];
    await playScenarios(t, engine, scenarios, { env: { DECLARED: "from-the-server" } });
  });
}

/** The folder of the Node that runs this test, or of a copy if that one is the system's. */
async function nodeOutsideUsr(t) {
  const program = await realpath(process.execPath);
  if (!program.startsWith("/usr/")) return path.resolve(program, "../..");
  const folder = await tempDir(t);
  await mkdir(path.join(folder, "bin"));
  await run("cp", [program, path.join(folder, "bin/node")]);
  return folder;
}

async function jdkOutsideUsr(t) {
  const folder = path.join(await tempDir(t), "jdk");
  await run("jlink", ["--add-modules", "jdk.compiler,jdk.zipfs", "--output", folder]);
  return folder;
}

const JAVA = `class Home {
  public static void main(String[] args) { System.out.println(System.getProperty("java.home")); }
}`;
const RUST = `fn main() { println!("{}", env!("SYSROOT")); }`;

test("a toolchain outside /usr works with one mount", async (t) => {
  // Each script prints the folder of the toolchain that ran it, since the system may have one too.
  const toolchains = {
    Node: {
      folder: await nodeOutsideUsr(t),
      script: `node --print 'path.resolve(process.execPath, "../..")'`,
    },
    "a JDK": {
      folder: await jdkOutsideUsr(t),
      script: `echo '${JAVA}' >Home.java; "$JAVA_HOME/bin/javac" Home.java; java Home`,
    },
    Rust: {
      folder: await run("rustc", ["--print", "sysroot"], { env: process.env }),
      script: `echo '${RUST}' >home.rs; SYSROOT=$(rustc --print sysroot) rustc home.rs; ./home`,
    },
  };
  const scenarios = Object.entries(toolchains).map(([title, { folder, script }]) => ({
    title,
    steps: [shellStep("build", script, { mounts: [folder], network: [], edits: false })],
    check: ({ logs }) => assert.ok(logs.build.split("\n").includes(folder), logs.build),
  }));
  for (const engine of ENGINES) {
    await t.test(`on the ${engine} engine`, (t) => playScenarios(t, engine, scenarios));
  }
});

/** Has the gateway run as `nobody` for the rest of the test. A suite that is not root needs nothing. */
async function dropPrivileges(t, gateway) {
  if (process.getuid() !== 0) return;
  const id = async (flag) => Number(await run("id", [flag, "nobody"]));
  const [uid, gid] = [await id("-u"), await id("-g")];
  await chown(gateway.dir, uid, gid);

  // That account may have no way into the folder where Postern was built, so it gets a copy.
  const original = required("POSTERN_BIN");
  const folder = await tempDir(t);
  const [copy, launcher] = [path.join(folder, "postern"), path.join(folder, "as-nobody")];
  const command = `exec setpriv --reuid ${uid} --regid ${gid} --clear-groups ${copy} "$@"`;
  await writeFile(launcher, `#!/bin/sh\n${command}\n`, { mode: 0o755 });
  await run("cp", [original, copy]);
  await chmod(folder, 0o755);
  process.env.POSTERN_BIN = launcher;
  defer(t, () => (process.env.POSTERN_BIN = original));
}

test("the network and the limits hold when Postern is not root", async (t) => {
  const github = await startGitHub(t);
  const [listed, unlisted] = [await startSite(t), await startSite(t)];
  const gateway = await Gateway.create(t, { TOKEN: github.token });
  await dropPrivileges(t, gateway);

  const ask = ({ url }) => `curl --silent --noproxy '' ${url}; curl --silent ${url} || true`;
  const networkScenario = {
    title: "only a listed server is reached",
    steps: [shellStep("shell", `${ask(listed)}; ${ask(unlisted)}`, { network: [listed.host] })],
    async check() {
      assert.deepEqual([listed.requests.length, unlisted.requests.length], [2, 0]);
      const status = await readFile(`/proc/${gateway.server.pid}/status`, "utf8");
      assert.match(status, /^Uid:\s[1-9]/m);
    },
  };
  // Git would not read a local repository that belongs to another account.
  const repository = { url: github.url, token: "${TOKEN}" };
  const scenarios = [networkScenario, ...ONE_HOG_FOR_EACH_LIMIT, MODEST].map((scenario) => ({
    ...scenario,
    repository,
  }));
  await playScenariosOn(t, (contents) => gateway.launch(contents), scenarios);
});
