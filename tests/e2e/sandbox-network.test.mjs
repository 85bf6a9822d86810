// Which hosts a step with a `network` reaches. Every server here is the test's own, on loopback.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";

import { ENGINES } from "./harness/engines.mjs";
import { Gateway } from "./harness/gateway.mjs";
import { listen, waitFor } from "./harness/lifetime.mjs";
import { startNetwork } from "./harness/network.mjs";
import { agentStep, playScenarios, shellStep } from "./harness/scenarios.mjs";

/** The options of curl for each way out of a sandbox. */
const WAYS = {
  direct: "--noproxy '*'",
  plain: `--noproxy '' --proxy "$HTTP_PROXY"`,
  tunnel: `--noproxy '' --proxy "$HTTPS_PROXY" --proxytunnel`,
};
const REACHED = { direct: "200", plain: "200", tunnel: "200" };
const REFUSED = { direct: "no answer", plain: "403", tunnel: "403" };

/** A web server that counts connections, even those on which nothing is sent. */
async function startCounter(t) {
  const counter = { connections: 0 };
  const server = http.createServer((_, response) => response.end("Hello from outside.\n"));
  server.on("connection", () => counter.connections++);
  counter.port = await listen(t, server);
  counter.host = `127.0.0.1:${counter.port}`;
  return counter;
}

/** A script that asks `host` in each way, and prints the statuses of the tunnel and the request. */
function askEachWay(host) {
  const ask = ([way, options]) => {
    const report = `--write-out '${way} gave %{http_connect} %{http_code}\\n'`;
    return `curl --silent --max-time 20 ${options} ${report} http://${host}/ || true`;
  };
  return Object.entries(WAYS).map(ask).join("\n");
}

/** The last status that each way of `askEachWay` got. */
function answersIn(log) {
  const answers = [...log.matchAll(/(\w+) gave (\d+) (\d+)/g)].map(([, way, ...statuses]) => [
    way,
    statuses.findLast((status) => status !== "000") ?? "no answer",
  ]);
  return Object.fromEntries(answers);
}

async function addressScenarios(t) {
  const listed = await startCounter(t);
  const unlisted = await startCounter(t);
  const network = [listed.host];
  const refusal = `Refused ${unlisted.host}: \`network\` does not list it.`;
  return [
    {
      title: "a listed server answers directly, by plain HTTP and by CONNECT",
      steps: [
        agentStep("agent", askEachWay(listed.host), { network }),
        shellStep("shell", askEachWay(listed.host), { network }),
      ],
      check({ logs, page }) {
        assert.deepEqual(answersIn(logs.agent), REACHED);
        assert.deepEqual(answersIn(logs.shell), REACHED);
        assert.match(logs.shell, /Hello from outside/);
        assert.equal(listed.connections, 6);
        assert.doesNotMatch(page, /Refused/);
      },
    },
    {
      title: "an unlisted one sees no connection, and is named on the page and in the log",
      steps: [
        agentStep("agent", askEachWay(unlisted.host), { network }),
        shellStep("shell", askEachWay(unlisted.host), { network: [] }),
      ],
      async check({ run, logs, page, gateway }) {
        assert.deepEqual(answersIn(logs.agent), REFUSED);
        assert.deepEqual(answersIn(logs.shell), REFUSED);
        assert.equal(unlisted.connections, 0);
        assert.equal(page.split(refusal).length - 1, 2, `Each step names it once: ${page}`);

        const runner = gateway.stepRunner;
        const lines = () => (runner.stdout + runner.stderr).split("\n");
        const isRefusal = (line) => line.includes(refusal) && line.includes(run.id);
        await waitFor("the refusal in the log", () => lines().some(isRefusal));
      },
    },
    {
      title: "the repository's setup is held to the step's list",
      repository: { setup: askEachWay(unlisted.host) },
      steps: [shellStep("shell", "true", { network })],
      check({ logs, page }) {
        assert.deepEqual(answersIn(logs.shell), REFUSED);
        assert.equal(unlisted.connections, 0);
        assert.ok(page.includes(refusal), page);
      },
    },
    {
      title: "without a list, the same server is reached",
      steps: [shellStep("shell", `curl --silent --fail http://${unlisted.host}/`)],
      check: () => assert.equal(unlisted.connections, 1),
    },
  ];
}

async function nameScenarios(t) {
  const server = await startCounter(t);
  const name = `localhost:${server.port}`;
  return [
    {
      title: "a listed name that resolves to a private address is refused",
      steps: [shellStep("shell", askEachWay(name), { network: [name] })],
      check({ logs, page }) {
        assert.deepEqual(answersIn(logs.shell), REFUSED);
        assert.equal(server.connections, 0);
        assert.ok(page.includes(`Refused ${name}: it resolves to a private address`), page);
      },
    },
    {
      title: "it is reached once that address is listed too",
      steps: [shellStep("shell", askEachWay(name), { network: [name, server.host] })],
      check: ({ logs }) => assert.deepEqual(answersIn(logs.shell), REACHED),
    },
  ];
}

/** The step's server takes a port that is in use outside, which only a loopback of its own allows. */
async function ownLoopbackScenario(t) {
  const outside = await startCounter(t);
  const program = `
    const server = http.createServer((_, response) => response.end("Hello from inside."));
    server.listen(${outside.port}, "127.0.0.1", () => {
      child_process.exec("curl --silent http://${outside.host}/", (_, answer) => {
        console.log(answer);
        server.close();
      });
    });`;
  const agent = { command: [process.execPath, "--eval", program], network: [] };
  return {
    title: "a server that the step starts is reached there",
    steps: [{ id: "agent", agent }],
    check({ logs }) {
      assert.match(logs.agent, /Hello from inside/);
      assert.equal(outside.connections, 0);
    },
  };
}

for (const engine of ENGINES) {
  test(`a step's network, on the ${engine} engine`, async (t) => {
    await playScenarios(t, engine, [
      ...(await addressScenarios(t)),
      ...(await nameScenarios(t)),
      await ownLoopbackScenario(t),
    ]);
  });

  test(`a step's network behind a forward proxy, on the ${engine} engine`, async (t) => {
    const company = await startNetwork(t);
    const listed = await startCounter(t);
    const unlisted = await startCounter(t);
    const listedUrl = await company.publish("api.company.test", `http://${listed.host}`);
    const unlistedUrl = await company.publish("unlisted.company.test", `http://${unlisted.host}`);
    const network = [new URL(listedUrl).host];
    const download = (url) => `curl --silent --show-error --fail ${url}`;
    const scenarios = [
      {
        title: "a listed name that only the proxy resolves is reached, over TLS",
        steps: [shellStep("shell", download(listedUrl), { network })],
        async check({ logs }) {
          assert.match(logs.shell, /Hello from outside/);
          assert.equal(await company.proxy.requestsFor(listedUrl), 1);
        },
      },
      {
        title: "the proxy is not asked for an unlisted name, which it would allow",
        steps: [shellStep("shell", download(unlistedUrl), { network })],
        failsWith: "COMMAND_FAILED",
        async check({ page }) {
          assert.match(page, /Refused unlisted\.company\.test/);
          assert.equal(await company.proxy.requestsFor(unlistedUrl), 0);
          assert.equal(unlisted.connections, 0);
        },
      },
      {
        title: "the step is given the sandbox's proxy, and not the company's with its password",
        steps: [shellStep("shell", "env | grep -i '^https*_proxy='", { network })],
        check({ logs }) {
          const proxies = [...logs.shell.matchAll(/_proxy=(.*)/gi)].map(([, url]) => new URL(url).href);
          assert.deepEqual([...new Set(proxies)], ["http://127.0.0.1:61280/"]);
        },
      },
    ];
    const env = { ...company.env, NO_PROXY: "127.0.0.1", NODE_EXTRA_CA_CERTS: company.caFile };
    await playScenarios(t, engine, scenarios, { env });
  });
}

test("apply refuses a mistaken sandbox, and names the line", async (t) => {
  const gateway = await Gateway.create(t);
  const file = path.join(gateway.dir, "catalog.toml");
  // Each gives the lines of a file whose last line holds the last of `keys`.
  const entries = {
    "an agent": (keys) => ["[[agent]]", 'key = "coder"', 'command = ["true"]', ...keys],
    "a server": (keys) => ["[[integration]]", 'name = "notes"', 'command = ["true"]', ...keys],
    "a shell step": (keys) => [
      "[[template]]",
      'name = "check"',
      'steps = [{ id = "lint", shell = "true" },',
      `  { id = "test", shell = "true", ${keys.join(", ")} }]`,
    ],
  };
  const mistakes = [
    { sandbox: "bubblewrap", line: 'network = ["https://api.example.test"]', says: /no scheme/ },
    { sandbox: "bubblewrap", line: 'network = ["a.*.example.test"]', says: /expected a host/ },
    { sandbox: "bubblewrap", line: 'network = ["127.0.0.1"]', says: /port of 1024/ },
    { sandbox: "bubblewrap", line: "memory_mb = 0", says: /1 or more/ },
    { sandbox: "none", line: "network = []", says: /`network` holds only with/ },
    { sandbox: "none", line: 'writable = ["/srv"]', says: /`writable` holds only with/ },
    { sandbox: "none", line: "memory_mb = 512", says: /`memory_mb` holds only with/ },
    { sandbox: "none", line: "max_processes = 50", says: /`max_processes` holds only with/ },
    { sandbox: "none", line: "disk_mb = 100", says: /`disk_mb` holds only with/ },
  ];

  for (const [kind, linesWith] of Object.entries(entries)) {
    await t.test(`of ${kind}`, async () => {
      for (const { sandbox, line, says } of mistakes) {
        const lines = linesWith([`sandbox = "${sandbox}"`, line]);
        await writeFile(file, lines.join("\n"));
        await assert.rejects(gateway.cli(["apply", file]), ({ message }) => {
          assert.match(message, says);
          assert.match(message, new RegExp(`catalog.toml:${lines.length}:`));
          return true;
        });
      }
    });
  }
});
