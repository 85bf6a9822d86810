// A Postern on a database of its own, with signed-in users and an upstream.

import path from "node:path";

import { Gateway } from "../../e2e/harness/gateway.mjs";
import { waitFor } from "../../e2e/harness/lifetime.mjs";
import { required } from "../../e2e/harness/program.mjs";
import { localRepository } from "../../e2e/harness/runs.mjs";
import { callTool } from "./calls.mjs";
import { Person, register } from "./oauth.mjs";
import { options } from "./options.mjs";
import { progress } from "./report.mjs";
import { addRuns, copyUser, fillUsers, query, settle } from "./rows.mjs";
import { serve, startUpstream } from "./servers.mjs";
import { rssMegabytes } from "./usage.mjs";

export const FIRST_USER = { email: "user1@bench.test", password: "a password for the benchmark" };
const REPOSITORY = "acme/widgets";

const SETTINGS = {
  "mcp.enabled": true,
  "mcp.writeToolsEnabled": true,
  // Not 0, which would skip the counting.
  "http.requestsPerMinute": 1_000_000_000,
  "oauth.registrationsPerMinute": 1_000_000,
  "integrations.maxCallsInFlight": 1000,
};

function catalog(integration, rule, repository) {
  return {
    integration,
    rule,
    organization: [{ name: "acme" }],
    team: [{ slug: "platform", members: [FIRST_USER.email] }],
    repository: [{ name: REPOSITORY, url: repository, team: "platform" }],
    template: [
      { name: "idle", default: true, steps: [{ id: "idle", shell: "sleep 900", sandbox: "none" }] },
    ],
  };
}

/** An installation whose process can be stopped and started again, on the same port and data. */
class Postern {
  people = [];
  #t;
  #name;
  #program;

  constructor(t, name, gateway, upstream, integrations) {
    this.#t = t;
    this.#name = name;
    this.gateway = gateway;
    this.upstream = upstream;
    this.url = gateway.url;
    this.mcpUrl = gateway.mcpUrl;
    this.runsUrl = gateway.runsUrl;
    /** The names of the integrations that `start` waits for. */
    this.awaited = integrations.filter(({ auth }) => !auth).map((integration) => integration.name);
  }

  get pid() {
    return this.#program.pid;
  }

  /** `wrapper` is a command that becomes the server, such as `prlimit` with its options. */
  async listen(wrapper = []) {
    const command = [...wrapper, required("POSTERN_BIN"), "serve"];
    this.#program = await serve(this.#t, this.#name, command, this.gateway.env, `${this.url}/readyz`);
  }

  /** Listens, and waits until the first person can reach the upstreams. */
  async start(wrapper) {
    await this.listen(wrapper);
    await waitFor("Postern to reach its upstreams", async () => {
      const { integrations } = await callTool(this.mcpUrl, this.people[0].token, "list_integrations");
      const connected = integrations.filter((found) => found.connected).map((found) => found.name);
      return this.awaited.every((name) => connected.includes(name));
    });
  }

  stop(signal = "SIGINT") {
    return this.#program.stop(signal);
  }

  async restart(wrapper) {
    await this.stop();
    await this.start(wrapper);
  }

  /** Gives each user a session and a token for /mcp. `consent` is as for `Person.authorize`. */
  async signIn(users, consent) {
    this.client ??= await register(this.url);
    for (const user of users) {
      const person = new Person(this.client, user);
      await person.signIn(FIRST_USER.password);
      person.token = await person.authorize(this.mcpUrl, consent);
      this.people.push(person);
    }
  }
}

/** `integration`, `rule` and `settings` are added. A setting that is undefined keeps Postern's default. */
async function install(t, name, env, { integration = [], rule = [], settings }) {
  const upstream = await startUpstream(t);
  const gateway = await Gateway.create(t, env);
  for (const [key, value] of Object.entries({ ...SETTINGS, ...settings })) {
    if (value !== undefined) await gateway.cli(["settings", "set", key, String(value)]);
  }
  await gateway.addUser(FIRST_USER);
  const integrations = [{ name: "upstream", url: upstream.mcpUrl }, ...integration];
  await gateway.apply(catalog(integrations, rule, await localRepository(t)));
  return new Postern(t, name, gateway, upstream, integrations);
}

/**
 * On PostgreSQL, with stored runs. `name` names the database and the log. `users` sign in, and
 * filler rows make up `totalUsers`.
 */
export async function startPostern(
  t,
  { name = "postern", users = options.users, totalUsers = users, consent, ...added } = {},
) {
  progress(`setting up ${name}, and signing in ${users} users`);
  await query(required("TEST_DATABASE_URL"), `CREATE DATABASE ${name}`);
  const database = new URL(name, required("TEST_DATABASE_URL")).href;
  const postern = await install(t, name, { DATABASE_URL: database }, added);
  const accounts = await copyUser(database, users);
  await addRuns(database, accounts[0], REPOSITORY);

  await postern.listen();
  await postern.signIn(accounts, consent);
  // The rivals hash no passwords, so the memory that this took is reported apart from the load's.
  const rssAfterSignIns = rssMegabytes(postern.pid);
  await postern.stop();
  await fillUsers(database, totalUsers);
  await settle(database);

  await postern.start();
  const rivalEnv = {
    DATABASE_URL: database,
    ISSUER: postern.url,
    JWKS_URL: postern.client.server.jwks_uri,
    UPSTREAM_URL: postern.upstream.mcpUrl,
    // Postern keeps who reaches what in memory too, from a catalog that only it can decrypt.
    REPOSITORIES: JSON.stringify({ [FIRST_USER.email]: [REPOSITORY] }),
  };
  return Object.assign(postern, { database, rivalEnv, rssAfterSignIns });
}

/** On SQLite, with one user. `database` is then the path of its file. */
export async function startPosternOnSqlite(t, { name, consent, ...added }) {
  progress(`setting up ${name}`);
  const postern = await install(t, name, {}, added);
  await postern.listen();
  await postern.signIn([FIRST_USER], consent);
  await postern.restart();
  const database = path.join(postern.gateway.env.POSTERN_DATA_DIR, "postern.db");
  return Object.assign(postern, { database });
}
